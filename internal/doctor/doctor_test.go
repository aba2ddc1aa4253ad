package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-db/holdfast/internal/version"
	"github.com/holdfast-db/holdfast/k8s"
)

// site is a sound installation for namespaces a and b, until a test spoils it.
type site struct {
	crds       []*unstructured.Unstructured
	bindings   []*admissionv1.ValidatingAdmissionPolicyBinding
	classes    []*storagev1.StorageClass
	workload   *appsv1.Deployment
	pod        *corev1.Pod
	version    string
	unready    string
	denies     func(right) bool
	forwardErr error
}

func newSite(t *testing.T) *site {
	crds, err := chartCRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		require.NoError(t, yaml.Unmarshal([]byte(`{kind: CustomResourceDefinition, status: {conditions: [{type: Established, status: "True"}]}}`), &crd.Object))
	}
	meta := metav1.ObjectMeta{Namespace: "home", Name: "holdfast", Labels: labels.Set{"app.kubernetes.io/name": "holdfast"}}
	s := &site{
		crds: crds, version: version.Version, denies: func(right) bool { return false },
		classes: []*storagev1.StorageClass{{
			ObjectMeta: metav1.ObjectMeta{Name: "fast", Annotations: labels.Set{k8s.AnnotationDefaultClass: "true"}}, AllowVolumeExpansion: new(true),
		}},
		workload: &appsv1.Deployment{ObjectMeta: meta},
		pod: &corev1.Pod{ObjectMeta: meta, Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
		}},
	}
	s.workload.Spec.Template.Spec.Containers = []corev1.Container{{Name: "worker", Env: []corev1.EnvVar{{Name: "HOLDFAST_NAMESPACES", Value: "a,b"}}}}
	for _, name := range policyNames(true) {
		s.bindings = append(s.bindings, &admissionv1.ValidatingAdmissionPolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
		})
	}
	return s
}

func (s *site) examine(t *testing.T) []Finding {
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			fmt.Fprintf(w, "holdfast_build_info{version=%q} 1\n", s.version)
		} else if s.unready != "" {
			http.Error(w, s.unready, http.StatusServiceUnavailable)
		}
	}))
	defer worker.Close()
	kube := fake.NewClientBuilder().WithObjects(s.workload, s.pod).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			review := object.(*authorizationv1.SubjectAccessReview)
			review.Status.Allowed = !s.denies(right(*review.Spec.ResourceAttributes))
			return nil
		},
	})
	for _, crd := range s.crds {
		kube.WithObjects(crd)
	}
	for _, class := range s.classes {
		kube.WithObjects(class)
	}
	for _, binding := range s.bindings {
		kube.WithObjects(binding, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: binding.ObjectMeta})
	}
	return Doctor{Kube: kube.Build(), Namespace: "home", Forward: func(context.Context, *corev1.Pod, uint16, uint16) (uint16, error) {
		return worker.Listener.Addr().(*net.TCPAddr).AddrPort().Port(), s.forwardErr
	}}.Examine(t.Context())
}

func TestEachFaultIsFoundByItsCheckAlone(t *testing.T) {
	noWorkers := []string{"Version Unchecked", "Temporal Unchecked"}
	for name, c := range map[string]struct {
		spoil func(*site)
		want  []string
	}{
		"nothing":           {func(*site) {}, nil},
		"no CRD":            {func(s *site) { s.crds = s.crds[1:] }, []string{"CRDs Failed: backups.holdfast.dev does not exist"}},
		"not established":   {func(s *site) { delete(s.crds[0].Object, "status") }, []string{"CRDs Failed: .* is not established"}},
		"another schema":    {func(s *site) { delete(s.crds[1].Object, "spec") }, []string{"CRDs Failed: the schema of databaseclusters"}},
		"no class":          {func(s *site) { s.classes = nil }, []string{"Storage classes Failed"}},
		"no default":        {func(s *site) { s.classes[0].Annotations = nil }, []string{"Storage classes Warning: .*available: fast"}},
		"no expansion":      {func(s *site) { s.classes[0].AllowVolumeExpansion = nil }, []string{"Storage classes Warning: .*fast cannot grow"}},
		"no policy":         {func(s *site) { s.bindings = s.bindings[:len(policyNames(false))] }, []string{"Admission policies Failed: .*holdfast-keep-rights"}},
		"a toothless one":   {func(s *site) { s.bindings[0].Spec.ValidationActions = nil }, []string{"Admission policies Failed: .*does not enforce"}},
		"too few pods":      {func(s *site) { s.workload.Spec.Replicas = new(int32(2)) }, []string{"Workers Failed: only 1 of 2"}},
		"scaled to zero":    {func(s *site) { s.workload.Spec.Replicas = new(int32(0)) }, []string{"Workers Failed: .*scaled to zero"}},
		"a pod that waits":  {func(s *site) { s.pod.Status = corev1.PodStatus{} }, append([]string{"Workers Failed: pod holdfast is not ready"}, noWorkers...)},
		"another namespace": {func(s *site) { s.workload.Namespace = "other" }, slices.Concat([]string{"Workers Failed: .*has no Holdfast"}, noWorkers, []string{"RBAC Unchecked"})},
		"another version":   {func(s *site) { s.version = "v9" }, []string{"Version Warning: pod holdfast runs v9"}},
		"no Temporal":       {func(s *site) { s.unready = "Temporal does not answer" }, []string{"Temporal Failed: pod holdfast: Temporal does not answer"}},
		"another trouble":   {func(s *site) { s.unready = "not listed" }, []string{"Temporal Unchecked: .*not listed"}},
		"one right": {
			func(s *site) {
				s.denies = func(r right) bool { return r.Namespace == "b" && r.Subresource == "log" }
			},
			[]string{"RBAC Failed: the workers may not get pods/log in b$"},
		},
		"a whole namespace": {func(s *site) { s.denies = func(r right) bool { return r.Namespace == "a" } }, []string{`RBAC Failed: .* in a, and \d+ more$`}},
		"a caller with too few rights": {
			func(s *site) {
				s.forwardErr = apierrors.NewForbidden(corev1.Resource("pods"), "holdfast", errors.New("no"))
			},
			[]string{"Version Unchecked: you may not check this", "Temporal Unchecked: you may not check this"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			c.spoil(s)
			troubles := slices.DeleteFunc(s.examine(t), func(f Finding) bool { return f.Result == OK })
			require.Len(t, troubles, len(c.want))
			for i, f := range troubles {
				assert.Regexp(t, "^"+c.want[i], fmt.Sprintf("%s %s: %s", f.Check, f.Result, f.Message))
				assert.True(t, f.Result == Unchecked || f.Remedy != "", "%s names no remedy", f.Check)
			}
		})
	}
}

func TestEveryPolicyOfTheDefaultInstallationIsChecked(t *testing.T) {
	manifest, err := os.ReadFile("../../deploy/holdfast.yaml")
	require.NoError(t, err)
	var installed []string
	for _, match := range regexp.MustCompile(`policyName: (.*)`).FindAllSubmatch(manifest, -1) {
		installed = append(installed, string(match[1]))
	}
	assert.ElementsMatch(t, installed, policyNames(false))
}
