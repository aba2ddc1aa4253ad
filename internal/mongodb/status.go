package mongodb

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// The states of a member. See https://www.mongodb.com/docs/manual/reference/replica-states/.
const (
	statePrimary   = "PRIMARY"
	stateSecondary = "SECONDARY"
	stateCopying   = "STARTUP2"
)

// status is the set as one member sees it.
type status struct {
	Term     int64 `bson:"term"`
	Majority int   `bson:"writeMajorityCount"`
	TooStale bool  `bson:"tooStale"`
	Copy     struct {
		Bytes int64 `bson:"approxTotalBytesCopied"`
	} `bson:"initialSyncStatus"`
	Members []peer `bson:"members"`
}

type peer struct {
	Host    string    `bson:"name"`
	State   string    `bson:"stateStr"`
	Self    bool      `bson:"self"`
	Applied time.Time `bson:"optimeDate"`
}

func memberOf(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

func (s status) peer(name string) peer {
	i := slices.IndexFunc(s.Members, func(p peer) bool { return memberOf(p.Host) == name })
	if i < 0 {
		return peer{State: "not in the set"}
	}
	return s.Members[i]
}

// lag is how far a member is behind the primary.
func (s status) lag(of peer, primary *corev1.Pod) time.Duration {
	return max(s.peer(names.Member(primary)).Applied.Sub(of.Applied), 0)
}

func (d *database) status(ctx context.Context, pod *corev1.Pod) (s status, err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	err = d.with(ctx, pod, func(m member) (err error) {
		s, err = ask[status](ctx, m, "replSetGetStatus", 1)
		return err
	})
	return s, err
}

// leader asks the pods that are labelled as the primary. One that is cut off keeps its label, so that one is asked last.
func (d *database) leader(ctx context.Context, pods []corev1.Pod) (*corev1.Pod, status, error) {
	terms := map[string]int64{}
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.Labels[names.LabelRole] != names.RolePrimary })
	if len(pods) > 1 {
		terms, _ = d.terms(ctx) // It only decides the order.
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(terms[names.Member(&b)], terms[names.Member(&a)]) })
	var trouble error
	for _, pod := range pods {
		s, err := d.status(ctx, &pod)
		if err == nil && s.peer(names.Member(&pod)).State == statePrimary {
			return &pod, s, nil
		}
		trouble = cmp.Or(trouble, err)
	}
	return nil, status{}, cmp.Or(trouble, error(k8s.Waiting("no primary has been elected")))
}

func (d *database) primary(ctx context.Context) (*corev1.Pod, status, error) {
	var pods corev1.PodList
	own := labels.Merge(d.Cluster.Component(names.ComponentInstance), labels.Set{names.LabelEpoch: d.Epoch})
	if err := d.Kube.List(ctx, &pods, k8s.Labelled(d.Cluster.Namespace, own)); err != nil {
		return nil, status{}, err
	}
	return d.leader(ctx, pods.Items)
}

func (d *database) withPrimary(ctx context.Context, work func(member) error) error {
	pod, _, err := d.primary(ctx)
	if err != nil {
		return err
	}
	return d.with(ctx, pod, work)
}
