package patroni

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// dynamic is the configuration that reaches every instance at once.
// See https://patroni.readthedocs.io/en/latest/dynamic_configuration.html.
type dynamic struct {
	TTL          int32  `json:"ttl"`
	LoopWait     int32  `json:"loop_wait"`
	RetryTimeout int32  `json:"retry_timeout"`
	Failsafe     bool   `json:"failsafe_mode"`
	Synchronous  string `json:"synchronous_mode"`
	Strict       bool   `json:"synchronous_mode_strict"`
	// MemberSlotsTTL is how long a slot outlives a member that is not in Slots.
	MemberSlotsTTL int             `json:"member_slots_ttl"`
	Slots          map[string]slot `json:"slots"`
	// IgnoreSlots are those that Patroni would otherwise drop as unknown.
	IgnoreSlots []slot          `json:"ignore_slots"`
	Postgres    dynamicPostgres `json:"postgresql"`
}

type slot struct {
	Type string `json:"type"`
}

type dynamicPostgres struct {
	UseRewind bool `json:"use_pg_rewind"`
	// CopyAfresh is for a rewind that a working primary cannot serve, as after one that was cut short. The data is then beyond use.
	CopyAfresh bool              `json:"remove_data_directory_on_rewind_failure"`
	Parameters map[string]string `json:"parameters"`
}

// Slot is the replication slot that holds an instance's WAL.
func Slot(instance string) string { return strings.ReplaceAll(names.Pod(instance), "-", "_") }

func newDynamic(b engine.Blueprint, parameters map[string]string) dynamic {
	options := b.Spec.Postgres
	config := dynamic{
		TTL: options.Patroni.TTL, LoopWait: options.Patroni.LoopWait, RetryTimeout: options.Patroni.RetryTimeout,
		Failsafe: true, Synchronous: "quorum", Strict: options.StrictSynchronous,
		Slots: map[string]slot{}, IgnoreSlots: []slot{{Type: "logical"}},
		Postgres: dynamicPostgres{UseRewind: true, CopyAfresh: true, Parameters: parameters},
	}
	// A permanent slot keeps an instance's WAL while its pod is away, on whichever instance is then the primary.
	for _, instance := range b.InstanceNames {
		config.Slots[Slot(instance)] = slot{Type: "physical"}
	}
	return config
}

// AddShared adds Patroni's ConfigMaps and its right to change them. They are made beforehand because the right to create
// cannot be limited to a name.
func AddShared(objects *engine.Objects, b engine.Blueprint, parameters map[string]string) error {
	encoded, err := json.Marshal(newDynamic(b, parameters))
	scope := b.Cluster.Scope(b.Epoch)
	var state []string
	for _, suffix := range []string{configSuffix, leaderSuffix, syncSuffix, failoverSuffix} {
		configMap := &corev1.ConfigMap{ObjectMeta: b.Cluster.Meta(scope+suffix, labels.Set{names.LabelScope: scope})}
		if suffix == configSuffix {
			configMap.Annotations = map[string]string{"config": string(encoded)}
		}
		objects.ConfigMaps, state = append(objects.ConfigMaps, configMap), append(state, configMap.Name)
	}
	objects.Grant(b.Cluster, b.Cluster.Meta(b.Cluster.Account()),
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps", "pods"}, Verbs: []string{"list", "watch"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: state, Verbs: []string{"get", "patch"}})
	return err
}
