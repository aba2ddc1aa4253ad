package monitor

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/health"
	"github.com/holdfast-db/holdfast/internal/names"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("holdfast_"+name, help, append([]string{"namespace", "cluster"}, labels...), nil)
}

var (
	created        = gauge("cluster_created_timestamp_seconds", "When the resource was created.")
	condition      = gauge("cluster_condition", "Whether a condition is true.", "type")
	hibernated     = gauge("cluster_hibernated", "Whether the cluster is hibernated.")
	operationStart = gauge("operation_start_timestamp_seconds", "When the running operation took the turn.", "type")
	databaseUp     = gauge("database_up", "Whether the published login leads to a primary that can commit.")
	unarchived     = gauge("archive_pending_files", "Log files that wait to be archived.")
	lastBackup     = gauge("last_backup_timestamp_seconds", "When the last good backup ended, in the repository where that is longest ago, or 0.")
	lastDrill      = gauge("last_drill_timestamp_seconds", "When a repository's last drill ended, if it passed.", "repository")
	restoreTime    = gauge("last_drill_restore_seconds", "How long that drill took to restore.", "repository")
	expiry         = gauge("certificate_expiry_timestamp_seconds", "When the first of the certificates in use expires.")
	memberUp       = gauge("member_up", "Whether an instance serves as the primary, or replicates.", "member", "role")
	lagBytes       = gauge("member_lag_bytes", "Log that a standby has yet to replay.", "member")
	lagSeconds     = gauge("member_lag_seconds", "How far a standby's replay is behind.", "member")
	connections    = gauge("member_connections", "Clients' connections.", "member")
	maxConnections = gauge("member_max_connections", "The limit of clients' connections.", "member")
	diskUsed       = gauge("member_disk_used_bytes", "Space used on the data volume's file system.", "member")
	diskSize       = gauge("member_disk_size_bytes", "Usable size of the data volume's file system.", "member")
)

// Describe implements prometheus.Collector. The series come and go with the clusters, so it promises none.
func (*Fleet) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. It asks nothing: it has what the monitors saw last.
func (f *Fleet) Collect(out chan<- prometheus.Metric) {
	for _, m := range f.in("") {
		c := m.resource.Load()
		emit := emitter(func(desc *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{c.Namespace, c.Name}, labels...)...)
		})
		emit.resource(c)
		if dates := m.dates.Load(); dates != nil {
			emit(expiry, float64(dates.Expiry.Unix()))
		}
		if report := m.report.Load(); report != nil {
			emit.report(c, report)
		}
	}
}

type emitter func(desc *prometheus.Desc, value float64, labels ...string)

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func (emit emitter) resource(c *v1alpha1.DatabaseCluster) {
	emit(created, float64(c.CreationTimestamp.Unix()))
	for _, kind := range v1alpha1.ConditionTypes {
		// One that the spec does not ask for, or that is not known yet, is neither good nor bad.
		found := c.Condition(kind)
		seen := slices.Contains([]string{v1alpha1.ConditionAvailable, v1alpha1.ConditionReplicating, v1alpha1.ConditionArchiving, v1alpha1.ConditionBackedUp,
			v1alpha1.ConditionRestorable, v1alpha1.ConditionPooling}, kind)
		if v1alpha1.Applies(found) && (found.Reason != "" || !seen) {
			emit(condition, bit(found.Status == metav1.ConditionTrue), kind)
		}
	}
	emit(hibernated, bit(c.Status.Hibernated))
	for _, drill := range c.Status.Drills {
		if drill.Result == v1alpha1.Succeeded && drill.FinishedAt != nil {
			emit(lastDrill, float64(drill.FinishedAt.Unix()), drill.Repository)
			emit(restoreTime, float64(drill.RestoreMilliseconds)/1000, drill.Repository)
		}
	}
	if op := c.Status.Operation; op != nil {
		emit(operationStart, float64(op.StartedAt.Unix()), string(op.Type))
	}
}

func (emit emitter) report(c *v1alpha1.DatabaseCluster, r *health.Report) {
	emit(databaseUp, bit(r.Available.True))
	if r.Archiving.Reason != v1alpha1.ReasonNoRepository {
		emit(lastBackup, float64(c.BackedUpAt()))
		if r.Pulse.Primary != "" && r.Archiving.Reason != v1alpha1.ReasonNoLog {
			emit(unarchived, float64(r.Pulse.Unarchived))
		}
	}
	for _, name := range r.Instances {
		usage, works := r.Usage[name]
		role := names.RoleReplica
		if name == r.Primary {
			role = names.RolePrimary
		}
		emit(memberUp, bit(works), name, role)
		if standby, streams := r.Pulse.Standbys[name]; streams {
			emit(lagBytes, float64(standby.LagBytes), name)
			emit(lagSeconds, standby.LagSeconds, name)
		}
		if works {
			emit(connections, float64(usage.Connections), name)
			emit(maxConnections, float64(usage.MaxConnections), name)
		}
		if usage.DiskSize > 0 {
			emit(diskUsed, float64(usage.DiskUsed), name)
			emit(diskSize, float64(usage.DiskSize), name)
		}
	}
}
