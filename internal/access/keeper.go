package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// passTimeout ends a pass whose server hangs.
const passTimeout = 2 * time.Minute

// Keeper makes servers agree with their Databases and DatabaseUsers.
type Keeper struct{ Kube *k8s.Client }

// Outcome is where a pass has left a resource.
type Outcome struct {
	// Reason is that of its conditions.
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// pass is one look at a resource, and what is done about it. It writes what it finds to the resource's status.
type pass struct {
	Keeper
	Sight
	admin engine.Admin
}

// Keep does whatever is due, and waits for nothing. An error is one to try again after.
func (k Keeper) Keep(ctx context.Context, ref Ref) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	resource := ref.Empty()
	err := k.Kube.Change(ctx, ref.key(), resource, func() error {
		if resource.GetDeletionTimestamp() == nil {
			controllerutil.AddFinalizer(resource, v1alpha1.Finalizer)
		}
		return nil
	})
	if err != nil || resource.GetUID() != ref.UID || !controllerutil.ContainsFinalizer(resource, v1alpha1.Finalizer) {
		return Outcome{Reason: v1alpha1.ReasonRemoved}, client.IgnoreNotFound(err)
	}
	p := &pass{Keeper: k}
	if p.Sight, err = k.see(ctx, resource); err != nil {
		return Outcome{}, err
	}
	if p.Due(time.Now()) != "" {
		err = p.run(ctx)
	}
	verdict := resource.State().Verdict()
	if err == nil && verdict.Reason == v1alpha1.ReasonRemoved {
		err = p.release(ctx)
	}
	return Outcome{Reason: verdict.Reason, Message: verdict.Message}, err
}

// see reads from the API server. It also keeps an admin's Secret, which is often deleted along with what needs it.
func (k Keeper) see(ctx context.Context, resource v1alpha1.Access) (Sight, error) {
	var failure error
	sight := see(resource, func(n need) metav1.Object {
		object := map[string]client.Object{aCluster: &v1alpha1.DatabaseCluster{}, aDatabase: &v1alpha1.Database{}, aSecret: &corev1.Secret{}}[n.kind]
		if len(validation.IsDNS1123Subdomain(n.name)) > 0 { // Validate says so.
			return nil
		}
		err := k.Kube.Change(ctx, client.ObjectKey{Namespace: resource.GetNamespace(), Name: n.name}, object, func() error {
			if n == (need{aSecret, resource.Server().AdminSecret}) && object.GetDeletionTimestamp() == nil && resource.GetDeletionTimestamp() == nil {
				controllerutil.AddFinalizer(object, names.FinalizerInUse)
			}
			return nil
		})
		if failure = cmp.Or(failure, client.IgnoreNotFound(err)); err != nil {
			return nil
		}
		return object
	})
	return sight, failure
}

func (s Sight) secret(name string) *corev1.Secret {
	secret, _ := s.Secrets[name].(*corev1.Secret)
	return secret
}

// waiting is the error of a pass that can do nothing until something else changes.
type waiting struct{ reason, cause string }

func (w waiting) Error() string { return w.cause }

func (p *pass) run(ctx context.Context) error {
	before := p.Resource.DeepCopyObject().(v1alpha1.Access)
	inputs, circumstances, status := p.inputs(), p.circumstances(), p.Resource.State()
	outcome, err := p.act(ctx)
	if p.admin != nil {
		defer p.admin.Close() // The lock lasts until the status is written.
	}
	if err != nil {
		outcome, inputs = p.explain(err), circumstances
	}
	if outcome.Reason == v1alpha1.ReasonRetrying {
		inputs = ""
	} else {
		err = nil
	}
	status.SetVerdict(p.Resource, outcome.Reason, outcome.Message)
	if status.Seen = inputs; equality.Semantic.DeepEqual(before, p.Resource) {
		return err
	}
	if outcome.Reason == v1alpha1.ReasonRefused {
		p.Kube.Announce(ctx, p.Resource, false, outcome.Reason, outcome.Message)
	}
	// It says what was seen, so it is right whatever has changed since.
	return cmp.Or(client.IgnoreNotFound(p.Kube.PutStatus(ctx, p.Resource)), err)
}

func (p *pass) explain(err error) Outcome {
	outcome := Outcome{v1alpha1.ReasonRetrying, "Trying again after: " + err.Error()}
	if w, ok := errors.AsType[waiting](err); ok {
		outcome = Outcome{w.reason, "Waiting: " + w.cause}
	} else if fault.IsFinal(err) {
		outcome = Outcome{v1alpha1.ReasonRefused, err.Error()}
	}
	if r := p.Resource; r.GetDeletionTimestamp() != nil {
		outcome.Message += fmt.Sprintf(". To leave the server as it is: kubectl annotate %s %s -n %s %s=true",
			strings.ToLower(r.ResourceKind()), r.GetName(), r.GetNamespace(), v1alpha1.AnnotationAbandon)
	}
	return outcome
}

func (p *pass) act(ctx context.Context) (Outcome, error) {
	if p.Resource.GetDeletionTimestamp() != nil {
		return p.remove(ctx)
	}
	if err := Validate(p.Resource); err != nil {
		return Outcome{}, err
	}
	if user, ok := p.Resource.(*v1alpha1.DatabaseUser); ok {
		return p.putUser(ctx, user)
	}
	return p.putDatabase(ctx, p.Resource.(*v1alpha1.Database))
}

// Validate checks all that needs no look at Kubernetes or the server.
func Validate(resource v1alpha1.Access) error {
	errs := resource.Validate()
	if user, ok := resource.(*v1alpha1.DatabaseUser); ok {
		_, cronErrs := cronOf(user)
		_, templateErrs := expand(user, nil)
		errs = slices.Concat(errs, cronErrs, templateErrs)
	}
	return fault.Invalid(errs)
}
