package k8s

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/fault"
)

// Reference is an object that a pod cannot start without.
type Reference struct {
	// Object is an empty object of the right kind.
	Object client.Object
	Name   string
	// Keys are those that the pod names.
	Keys []string
}

type references []Reference

func (r *references) add(object client.Object, name string, optional *bool, keys ...string) {
	if !ptr.Deref(optional, false) {
		*r = append(*r, Reference{Object: object, Name: name, Keys: keys})
	}
}

func keysOf(items []corev1.KeyToPath) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return keys
}

// References lists the ConfigMaps, Secrets and claims that a pod needs.
func References(pod *corev1.PodSpec) []Reference {
	var found references
	for _, secret := range pod.ImagePullSecrets {
		found.add(&corev1.Secret{}, secret.Name, nil)
	}
	for _, volume := range pod.Volumes {
		found.addVolume(volume)
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for _, container := range containers {
			found.addEnvironment(container)
		}
	}
	return found
}

func (r *references) addVolume(volume corev1.Volume) {
	if v := volume.ConfigMap; v != nil {
		r.add(&corev1.ConfigMap{}, v.Name, v.Optional, keysOf(v.Items)...)
	}
	if v := volume.Secret; v != nil {
		r.add(&corev1.Secret{}, v.SecretName, v.Optional, keysOf(v.Items)...)
	}
	if v := volume.PersistentVolumeClaim; v != nil {
		r.add(&corev1.PersistentVolumeClaim{}, v.ClaimName, nil)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if v := source.ConfigMap; v != nil {
			r.add(&corev1.ConfigMap{}, v.Name, v.Optional, keysOf(v.Items)...)
		}
		if v := source.Secret; v != nil {
			r.add(&corev1.Secret{}, v.Name, v.Optional, keysOf(v.Items)...)
		}
	}
}

func (r *references) addEnvironment(container corev1.Container) {
	for _, source := range container.EnvFrom {
		if v := source.ConfigMapRef; v != nil {
			r.add(&corev1.ConfigMap{}, v.Name, v.Optional)
		}
		if v := source.SecretRef; v != nil {
			r.add(&corev1.Secret{}, v.Name, v.Optional)
		}
	}
	for _, variable := range container.Env {
		source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if v := source.ConfigMapKeyRef; v != nil {
			r.add(&corev1.ConfigMap{}, v.Name, v.Optional, v.Key)
		}
		if v := source.SecretKeyRef; v != nil {
			r.add(&corev1.Secret{}, v.Name, v.Optional, v.Key)
		}
	}
}

// Resolve reads the referenced object into reference.Object. A missing object or key is a final error.
func (c *Client) Resolve(ctx context.Context, namespace string, reference Reference) error {
	object := reference.Object
	exists, err := c.Find(ctx, client.ObjectKey{Namespace: namespace, Name: reference.Name}, object)
	if err != nil {
		return err
	}
	if !exists {
		object.SetName(reference.Name)
		return fault.Final("%s does not exist in namespace %s; create it first", Describe(object), namespace)
	}
	for _, key := range reference.Keys {
		if !hasKey(object, key) {
			return fault.Final("%s has no key %s; add it first", Describe(object), key)
		}
	}
	return nil
}

func hasKey(object client.Object, key string) bool {
	var text, binary bool
	switch o := object.(type) {
	case *corev1.Secret:
		_, binary = o.Data[key]
	case *corev1.ConfigMap:
		_, text = o.Data[key]
		_, binary = o.BinaryData[key]
	}
	return text || binary
}
