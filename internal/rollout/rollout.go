// Package rollout decides, from a Rollout and its clusters alone, which of them are updated next. The worker and a dry
// run share it.
package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
)

type cluster = v1alpha1.DatabaseCluster

// Ref names a Rollout to its workflow.
type Ref struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// RefOf names that very resource.
func RefOf(r *v1alpha1.Rollout) Ref { return Ref{r.Namespace, r.Name, r.UID} }

// Key is the resource's.
func (r Ref) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// WorkflowID is the ID of the workflow that serves the rollout.
func (r Ref) WorkflowID() string {
	return fmt.Sprintf("%s.%s.%.8s.rollout", r.Namespace, r.Name, r.UID)
}

// Requester is who a cluster's history says has asked for the rollout's Update.
func Requester(r *v1alpha1.Rollout) string { return "rollout " + r.Hold() }

// Selector parses the spec's.
func Selector(r *v1alpha1.Rollout) (labels.Selector, error) {
	selector, err := labels.Parse(r.Spec.Selector)
	if err != nil {
		return nil, fault.Final("the selector %q is not valid: %w", r.Spec.Selector, err)
	}
	return selector, nil
}

// Begin notes what a rollout has selected, or refuses it.
func Begin(r *v1alpha1.Rollout, selected []cluster) error {
	examples := map[string]string{}
	for _, c := range slices.Backward(selected) {
		if err := checkFree(r, &c); err != nil {
			return err
		}
		if c.Status.Epoch != "" && r.Spec.Image != "" && r.Spec.Image != v1alpha1.DefaultImage {
			examples[engineOf(&c)] = fmt.Sprintf("%s is %s", nameOf(&c), engineOf(&c))
			r.Status.Engine = engineOf(&c)
		}
	}
	if len(selected) == 0 {
		return fault.Final("no cluster%s matches the selector %q", where(r), r.Spec.Selector)
	}
	if len(examples) > 1 {
		return fault.Final("an image is for one engine and major version, but %s; narrow the selector", strings.Join(slices.Sorted(maps.Values(examples)), ", and "))
	}
	if err := checkCanary(r, selected); err != nil {
		return err
	}
	r.Status.Selected = int32(len(selected))
	return nil
}

// Hold marks a cluster as one that the rollout has yet to update, unless another has done so.
func Hold(r *v1alpha1.Rollout, c *cluster) error {
	err := checkFree(r, c)
	if err == nil {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, v1alpha1.AnnotationRollout, r.Hold())
	}
	return err
}

func checkFree(r *v1alpha1.Rollout, c *cluster) error {
	if holder := c.Annotations[v1alpha1.AnnotationRollout]; holder != "" && !r.Holds(c) {
		return fault.Final("cluster %s is held by rollout %s; let that end, cancel it, or take the cluster out: kubectl annotate databasecluster %s -n %s %s-",
			nameOf(c), holder, c.Name, c.Namespace, v1alpha1.AnnotationRollout)
	}
	return nil
}

// checkCanary keeps any other cluster from standing in for a canary that was chosen.
func checkCanary(r *v1alpha1.Rollout, clusters []cluster) error {
	if r.Spec.Canary == "" || r.Status.Updated+r.Status.UpToDate > 0 {
		return nil
	}
	i := slices.IndexFunc(clusters, func(c cluster) bool { return isCanary(r, &c) })
	if i < 0 {
		return fault.Final("the canary %s is not among the rollout's clusters", canaryOf(r))
	}
	if canary := Assess(r, &clusters[i]); canary.State == v1alpha1.StateSkipped {
		return fault.Final("the canary %s cannot be updated: %s", canary, canary.Message)
	}
	return nil
}

func canaryOf(r *v1alpha1.Rollout) string {
	if strings.Contains(r.Spec.Canary, "/") {
		return r.Spec.Canary
	}
	return r.Namespace + "/" + r.Spec.Canary
}

func isCanary(r *v1alpha1.Rollout, c *cluster) bool { return nameOf(c) == canaryOf(r) }

func where(r *v1alpha1.Rollout) string {
	if r.Spec.AllNamespaces {
		return ""
	}
	return " in namespace " + r.Namespace
}

func nameOf(c *cluster) string { return c.Namespace + "/" + c.Name }

// engineOf has the version that runs, which need not be the spec's.
func engineOf(c *cluster) string {
	spec := c.Spec.WithDefaults()
	return string(spec.Engine) + " " + cmp.Or(c.Status.Version, string(spec.Version))
}

func byName(a, b v1alpha1.RolloutCluster) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
