package access

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
)

// keyPrevious has the password of the login before, during its grace period. A restore needs it.
const keyPrevious = "previous-password"

// publication is the value of names.AnnotationPublished. It is stored, so a field is never renamed.
type publication struct {
	// Secret tells the Secret from a copy of it.
	Secret string `json:"secret"`
	Login  string `json:"login"`
	v1alpha1.Rotated
	// Labels and Annotations are the keys that came from the spec.
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func publicationOf(secret metav1.Object) (p publication) {
	_ = json.Unmarshal([]byte(secret.GetAnnotations()[names.AnnotationPublished]), &p) // Then it is not Holdfast's.
	return p
}

func owns(user *v1alpha1.DatabaseUser, secret metav1.Object) bool {
	return secret.GetLabels()[names.LabelUser] == user.Name && publicationOf(secret).Secret == secret.GetName()
}

// published reads, under the lock, the Secret to write and the one that has the logins. They differ after a change of its name.
func (p *pass) published(ctx context.Context, user *v1alpha1.DatabaseUser) (secret, source *corev1.Secret, err error) {
	read := func(name string) *corev1.Secret {
		found := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: user.Namespace, Name: name}}
		if err == nil {
			_, err = p.Kube.Find(ctx, client.ObjectKeyFromObject(found), found)
		}
		return found
	}
	if secret = read(user.SecretName()); secret.UID != "" && !owns(user, secret) {
		return nil, nil, fault.Final("Secret %s exists, and Holdfast has not made it for this user; remove it, or choose another spec.secretName", secret.Name)
	}
	if secret.UID == "" && user.Status.SecretName != "" {
		if source = read(user.Status.SecretName); owns(user, source) {
			return secret, source, err
		}
	}
	return secret, secret, err
}

// loginsIn goes by the status for a Secret that has been deleted.
func loginsIn(user *v1alpha1.DatabaseUser, secret *corev1.Secret) logins {
	noted, both := publicationOf(secret), namesOf(user)
	if !slices.Contains(both[:], noted.Login) {
		noted.Login, noted.Rotated, secret = user.Status.Login, user.Status.Rotation, &corev1.Secret{}
	}
	return logins{
		Rotated: noted.Rotated, current: engine.Credential{User: noted.Login, Password: string(secret.Data[engine.KeyPassword])},
		previous: engine.Credential{User: other(user, noted.Login), Password: string(secret.Data[keyPrevious])},
	}
}

// publish leaves the labels and annotations that others have added, and removes the Secret that had an earlier name.
func (p *pass) publish(ctx context.Context, user *v1alpha1.DatabaseUser, secret *corev1.Secret, l logins, database string) error {
	before, extras, had := secret.DeepCopy(), user.Spec.Secret, publicationOf(secret)
	secret.Data = p.admin.Publish(l.current, database)
	secret.Data[keyPrevious] = []byte(l.previous.Password)
	own, errs := expand(user, secret.Data)
	maps.DeleteFunc(secret.Data, func(_ string, value []byte) bool { return len(value) == 0 })
	maps.Copy(secret.Data, own)
	noted, err := json.Marshal(publication{
		Secret: secret.Name, Login: l.current.User, Rotated: l.Rotated,
		Labels: slices.Sorted(maps.Keys(extras.Labels)), Annotations: slices.Sorted(maps.Keys(extras.Annotations)),
	})
	secret.Labels = replaced(secret.Labels, had.Labels, labels.Merge(extras.Labels, labels.Set{names.LabelUser: user.Name}))
	secret.Annotations = replaced(secret.Annotations, had.Annotations, labels.Merge(extras.Annotations, labels.Set{names.AnnotationPublished: string(noted)}))
	switch err = cmp.Or(err, fault.Invalid(errs)); {
	case err != nil || equality.Semantic.DeepEqual(before, secret):
	case secret.UID == "":
		err = p.Kube.Create(ctx, secret)
	default:
		err = p.Kube.Update(ctx, secret)
	}
	if err != nil || user.Status.SecretName == secret.Name {
		return err
	}
	return p.unpublish(ctx, user, user.Status.SecretName)
}

func replaced(all labels.Set, old []string, fresh labels.Set) labels.Set {
	maps.DeleteFunc(all, func(key, _ string) bool { return slices.Contains(old, key) })
	return labels.Merge(all, fresh)
}

func (p *pass) unpublish(ctx context.Context, user *v1alpha1.DatabaseUser, name string) error {
	var secret corev1.Secret
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil
	}
	if _, err := p.Kube.Find(ctx, client.ObjectKey{Namespace: user.Namespace, Name: name}, &secret); err != nil || !owns(user, &secret) {
		return err
	}
	return p.Kube.Remove(ctx, &secret)
}
