package engine

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/holdfast-db/holdfast/internal/names"
)

func (m Member) template() string { return m.Set.Spec.Template.Annotations[names.AnnotationTemplate] }

// KeepPods leaves in the target each pod that an earlier release rendered, unless the spec's own change replaces it.
// So an edit that needs no restart never brings one along.
func KeepPods(e Engine, target, applied *Manifests) error {
	if target.Epoch != applied.Epoch {
		return nil
	}
	again, err := Render(e, applied.Blueprint)
	if err != nil {
		return err
	}
	for _, member := range target.Members() {
		was, existed := applied.Member(member.Set.Name)
		now, exists := again.Member(member.Set.Name)
		if !existed || !exists || now.template() != member.template() || now.template() == was.template() {
			continue
		}
		spec := was.Set.Spec.DeepCopy()
		spec.VolumeClaimTemplates = member.Set.Spec.VolumeClaimTemplates
		member.Set.Spec = *spec
		if err := stamp(&member.Set.ObjectMeta, names.AnnotationRendered, member); err != nil {
			return err
		}
	}
	return nil
}

// Compare says whether two renderings differ at all, and whether going from one to the other restarts a pod.
func Compare(a, b *Manifests) (differ, restarts bool, err error) {
	for _, member := range a.Members() {
		other, exists := b.Member(member.Set.Name)
		restarts = restarts || exists && other.template() != member.template()
	}
	first, firstErr := json.Marshal(a.All())
	second, secondErr := json.Marshal(b.All())
	return !bytes.Equal(first, second), restarts, errors.Join(firstErr, secondErr)
}
