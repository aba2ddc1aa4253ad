package simulation

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Scope is one epoch of one cluster.
type Scope struct {
	names.Cluster
	Epoch string
}

// ScopeOf is that of an instance's pod or volume.
func ScopeOf(object client.Object) Scope {
	return Scope{clusterOf(object), object.GetLabels()[names.LabelEpoch]}
}

// Data is a database. An epoch's log is one line, so a position in it says which writes a copy has.
type Data struct {
	// Position is zero on an empty volume.
	Position int
	Password string
	// Version is as in engine.Manifests.DataVersion.
	Version string
	// Blocked refuses the clients' writes.
	Blocked bool
}

// Disk is what a volume holds.
type Disk struct {
	Data
	Backups []Backup
}

// Line is what is known of an epoch.
type Line struct {
	// Acknowledged is the position of the last write that a client was told of, and Archived the last in the repositories.
	Acknowledged, Archived int
	// Members are those of a replica set.
	Members []string

	primary types.UID
	// head is the position of the last commit.
	head int
	// successor is the member to which the primary is handing over.
	successor string
	// connected says that the client has a session, which outlasts the Service.
	connected bool
	origin    origin
}

// Lines has every epoch that has run.
func (w *World) Lines() map[Scope]Line {
	w.lock.Lock()
	defer w.lock.Unlock()
	return maps.Clone(w.lines)
}

// Disk is what is on a claim's volume.
func (w *World) Disk(claim *corev1.PersistentVolumeClaim) Disk {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.disks[claim.UID]
}

// servers are the instances of an epoch that run. They elect as Patroni does.
type servers struct {
	*World
	Scope
	Line
	pods []*corev1.Pod
	// replicaSet says that an instance has to be made a member, and that clients need no Service, as with MongoDB.
	replicaSet bool
}

// with stores what act does to the Line.
func (w *World) with(scope Scope, act func(*servers) error) error {
	s := &servers{World: w, Scope: scope, Line: w.lines[scope]}
	for pod := range all[*corev1.Pod](w) {
		if runs(pod) && names.ComponentInstance.Is(pod) && ScopeOf(pod) == scope {
			s.pods = append(s.pods, pod)
		}
	}
	if resource := find[*v1alpha1.DatabaseCluster](w, scope.Namespace, scope.Name); resource != nil {
		s.replicaSet = resource.Spec.Engine == v1alpha1.EngineMongoDB
	}
	err := act(s)
	w.lines[scope] = s.Line
	return err
}

func (w *World) runServers() {
	done := map[Scope]bool{}
	for pod := range all[*corev1.Pod](w) {
		if scope := ScopeOf(pod); runs(pod) && names.ComponentInstance.Is(pod) && !done[scope] {
			done[scope] = true
			_ = w.with(scope, func(s *servers) error { s.tick(); return nil })
		}
	}
}

func (s *servers) tick() {
	switch leader := s.leader(); {
	case leader == nil:
		s.elect()
	case s.successor != "" && s.soon():
		s.handOver(leader)
	default:
		s.replicate(leader)
		s.serve(leader)
	}
	for _, pod := range s.pods {
		s.publishRole(pod)
	}
}

// serve takes one write of the client's, if that can get in.
func (s *servers) serve(leader *corev1.Pod) {
	if s.connected = (s.connected || s.reachable(leader)) && !s.data(leader).Blocked; !s.connected {
		return
	}
	if lost := s.lines[s.origin.Scope].Acknowledged - s.origin.position; s.Acknowledged == 0 && lost > 0 {
		s.harm("epoch %s serves without %d acknowledged writes of the one that it has copied", s.Epoch, lost)
	}
	s.commit(leader, func(*Data) {})
	s.Acknowledged = s.head
}

func (s *servers) first(test func(*corev1.Pod) bool) *corev1.Pod {
	if i := slices.IndexFunc(s.pods, test); i >= 0 {
		return s.pods[i]
	}
	return nil
}

func (s *servers) leader() *corev1.Pod {
	return s.first(func(pod *corev1.Pod) bool { return pod.UID == s.primary })
}

func (s *servers) member(pod *corev1.Pod) bool {
	return !s.replicaSet || slices.Contains(s.Members, names.Member(pod))
}

func (s *servers) streams(pod *corev1.Pod) bool {
	return s.leader() != nil && pod.UID != s.primary && s.processes[pod.UID].follows == s.primary && s.member(pod)
}

func (s *servers) data(pod *corev1.Pod) Data {
	return s.disks[s.volume(pod, names.ComponentInstance)].Data
}

func (s *servers) store(pod *corev1.Pod, data Data) {
	s.disks[s.volume(pod, names.ComponentInstance)] = Disk{Data: data}
}

// election is the ConfigMap that holds it, or empty if that is missing.
func (s *servers) election() (uid types.UID) {
	for state := range all[*corev1.ConfigMap](s.World) {
		if state.Namespace == s.Namespace && state.Labels[names.LabelScope] == s.Cluster.Scope(s.Epoch) {
			uid = state.UID
		}
	}
	return uid
}

// elect needs an instance with every commit while the last election is known. Otherwise the one with the least wins.
func (s *servers) elect() {
	election := s.election()
	candidates := slices.DeleteFunc(slices.Clone(s.pods), func(pod *corev1.Pod) bool {
		return !s.member(pod) || s.awaitsData(pod) || s.leaders[election] != "" && s.data(pod).Position < s.head
	})
	if election != "" && len(candidates) > 0 && s.soon() {
		s.promote(slices.MinFunc(candidates, func(a, b *corev1.Pod) int { return s.data(a).Position - s.data(b).Position }))
	}
}

// awaitsData reports whether a pod's volume is one that a Job has yet to fill.
func (s *servers) awaitsData(pod *corev1.Pod) bool {
	unproven := func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Annotations[names.AnnotationUnproven] != ""
	}
	return s.data(pod).Position == 0 && slices.ContainsFunc(s.claims(pod), unproven)
}

func (s *servers) handOver(leader *corev1.Pod) {
	if next := s.first(func(pod *corev1.Pod) bool { return names.Member(pod) == s.successor }); next != nil {
		s.store(next, s.data(leader))
		s.promote(next)
	}
	s.successor = ""
}

func (s *servers) promote(pod *corev1.Pod) {
	if has := s.data(pod).Position; has < s.Acknowledged {
		s.harm("%s became the primary without %d acknowledged writes", pod.Name, s.Acknowledged-has)
	}
	s.primary, s.successor, s.connected, s.leaders[s.election()] = pod.UID, "", false, names.Member(pod)
	s.count(s.Cluster, "promotions")
	s.commit(pod, func(*Data) {})
}

// commit waits for one standby, if any streams. The others lag.
func (s *servers) commit(leader *corev1.Pod, change func(*Data)) {
	data := s.data(leader)
	change(&data)
	data.Position++
	s.head = data.Position
	s.store(leader, data)
	if standbys := slices.DeleteFunc(slices.Clone(s.pods), func(pod *corev1.Pod) bool { return !s.streams(pod) }); len(standbys) > 0 {
		s.store(standbys[s.chance.IntN(len(standbys))], data)
	}
}

func (s *servers) replicate(leader *corev1.Pod) {
	for _, pod := range s.pods {
		if pod != leader && s.member(pod) && !s.streams(pod) && s.soon() {
			process := s.processes[pod.UID]
			process.follows = leader.UID
			s.processes[pod.UID] = process
			s.store(pod, s.data(leader))
		}
	}
}

func (s *servers) publishRole(pod *corev1.Pod) {
	role := names.RoleReplica
	if pod.UID == s.primary {
		role = names.RolePrimary
	}
	if pod.Labels[names.LabelRole] != role && s.data(pod).Position > 0 && s.soon() {
		edit(s.World, pod, func(pod *corev1.Pod) { pod.Labels[names.LabelRole], pod.Status.Conditions = role, ready() })
	}
}

// reachable reports whether the published Secret and Service lead to the primary.
func (s *servers) reachable(leader *corev1.Pod) bool {
	login, service := find[*corev1.Secret](s.World, s.Namespace, s.AppSecret()), find[*corev1.Service](s.World, s.Namespace, s.ReadWrite())
	return login != nil && string(login.Data[engine.KeyPassword]) == s.data(leader).Password && k8s.PodReady(leader) && service != nil &&
		(s.replicaSet || labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(leader.Labels)))
}
