package main

import (
	"bufio"
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
)

// routes have every command and every operation between them.
var routes = []route{{"interfaces", (*tour).interfaces}, {"upkeep", (*tour).upkeep}, {"data", (*tour).data}, {"mongodb", (*tour).mongoDB}}

// interfaces does the same through each, on three instances.
func (t *tour) interfaces() {
	name := t.cluster.Name
	for _, via := range []way{viaGo, viaKubectl, viaCLI} {
		one := func(operation string, actions map[way]action) { t.time(operation, via, actions[via]) }
		apply := map[way]action{viaGo: t.provision, viaKubectl: t.applying(t.cluster), viaCLI: t.withSpec("apply")}
		t.cluster.Spec.Parameters = nil
		one("Provision", apply)
		one("Status", map[way]action{
			viaGo:      func(ctx context.Context) error { _, err := t.client.Get(ctx, t.namespace, name); return err },
			viaKubectl: t.kubectl("get", "databasecluster", name), viaCLI: t.cli("status", name),
		})
		t.cluster.Spec.Parameters = map[string]v1alpha1.Scalar{"work_mem": "9MB"}
		one("Change a parameter", apply)
		one("Switchover", map[way]action{viaGo: t.switchover, viaKubectl: t.switchoverByAnnotation, viaCLI: t.cli("switchover", name)})
		user, database := t.userOf(strings.ToLower(string(via[:1])), strings.ToLower(string(via[:1])), v1alpha1.Owner)
		one("A database and its user", map[way]action{
			viaGo:      func(ctx context.Context) error { return t.grant(ctx, database, user) },
			viaKubectl: t.applying(database, user), viaCLI: t.program(viaCLI, []client.Object{database, user}, "apply", "-f", "-"),
		})
		if via == viaCLI {
			t.timeCLI("Rotate a login", "rotate", user.Name)
			t.commands()
		}
		t.do(t.program(viaKubectl, []client.Object{user, database}, "delete", "-f", "-"))
		one("Teardown", map[way]action{viaGo: t.teardown, viaKubectl: t.kubectl("delete", "databasecluster", name), viaCLI: t.cli("delete", name, "--yes")})
	}
}

func (t *tour) switchoverByAnnotation(ctx context.Context) error {
	cluster, err := t.client.Get(ctx, t.namespace, t.cluster.Name)
	if err != nil {
		return err
	}
	request := cluster.Ask(v1alpha1.Action{Type: v1alpha1.OperationSwitchover})
	err = t.kubectl("annotate", "--overwrite", "databasecluster", cluster.Name, v1alpha1.AnnotationAction+"="+cluster.Annotations[v1alpha1.AnnotationAction])(ctx)
	if err = cmp.Or(err, t.awaiting("settled.action", request.Action)(ctx)); err != nil {
		return err
	}
	return t.follow(ctx)(request, nil) // An action that has failed is settled too.
}

// commands are those that start no operation.
func (t *tour) commands() {
	for _, line := range []string{
		"version", "help", "completion bash", "list", "history NAME", "database list", "user list", "rollout list",
		"logs NAME", "connect NAME -- -c SELECT", "doctor", "pause NAME", "resume NAME",
	} {
		command, _, _ := strings.Cut(line, " NAME")
		t.timeCLI(command, strings.Fields(strings.Replace(line, "NAME", t.cluster.Name, 1))...)
	}
	t.cluster.Spec.Parameters = nil
	t.time("plan", viaCLI, t.withSpec("plan"))
	t.time("ui", viaCLI, t.uiServes)
}

// uiServes returns once the command has printed its address.
func (t *tour) uiServes(ctx context.Context) error {
	command := t.command(ctx, string(viaCLI), "ui")
	out, err := command.StdoutPipe()
	if err = cmp.Or(err, command.Start()); err != nil {
		return err
	}
	_, err = bufio.NewReader(out).ReadString('\n')
	_, _ = command.Process.Kill(), command.Wait() // It would run for ever.
	return err
}

// upkeep has the changes and the controls, on two instances.
func (t *tour) upkeep() {
	name, spec := t.cluster.Name, &t.cluster.Spec
	spec.Instances, spec.Storage.AutoGrow = 1, &v1alpha1.AutoGrow{Limit: resource.MustParse("10Gi")}
	t.do(t.provision)
	spec.Instances = 2
	t.time("Add an instance", viaCLI, t.withSpec("apply"))
	t.timeCLI("Restart", "restart", name)
	spec.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(newMemory)}
	t.do(t.withSpec("apply", "--wait=false"), t.restarting)
	t.timeNow("Cancel a rolling change", viaCLI, t.cli("cancel", name))
	t.timeCLI("Retry a rolling change", "retry", name)
	t.rollouts()
	t.timeCLI("Update, with none pending", "update", name)
	t.time("Repair, with no fault", viaGo, t.acting(v1alpha1.OperationRepair))
	t.time("Grow the volumes", viaGo, t.acting(v1alpha1.OperationGrow))
	t.timeCLI("Renew the certificates", "rotate", name, "--tls")
	t.timeCLI("Replace the authority", "rotate", name, "--ca")
	t.timeCLI("Hibernate", "hibernate", name)
	t.timeCLI("Wake", "wake", name)
	t.emergency()
	spec.Instances = 1
	t.time("Remove an instance", viaCLI, t.withSpec("apply"))
	t.do(t.teardown)
}

// restarting waits until an operation has taken an instance down.
func (t *tour) restarting(ctx context.Context) error {
	return until(ctx, func(ctx context.Context) (bool, error) {
		_, standbys, err := t.pods(ctx)
		return len(standbys) == 0, err
	})
}

// rollouts steers some that start paused, and so have no wave to wait for.
func (t *tour) rollouts() {
	t.timeCLI("Rollout of an image", "rollout", "--all", "--name", "image", "--image", "localhost/holdfast-postgres:17-next")
	t.timeCLI("rollout status", "rollout", "status", "image")
	for _, verbs := range [][]string{{"pause", "resume"}, {"cancel"}} {
		r := &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: verbs[0], Annotations: map[string]string{v1alpha1.AnnotationPaused: "true"}}}
		t.do(func(ctx context.Context) error { return t.client.StartRollout(ctx, r) })
		for _, verb := range verbs {
			t.timeCLI("rollout "+verb, "rollout", verb, r.Name)
		}
	}
}

// emergency leaves only a standby that has missed a write, which Patroni does not promote by itself.
func (t *tour) emergency() {
	name := t.cluster.Name
	primary, standby := t.roles()
	t.timeCLI("Fence", "fence", name, standby)
	t.do(t.cli("connect", name, "--", "-c", "CREATE TABLE missed ()"), t.cli("pause", name), t.cli("fence", name, primary))
	t.timeCLI("Unfence", "unfence", name, standby)
	t.timeCLI("Failover", "failover", name, standby, "--yes")
	t.timeCLI("Rebuild", "rebuild", name, primary, "--yes")
	t.do(t.cli("resume", name))
}

// data has what copies it, on two instances with a bucket.
func (t *tour) data() {
	name, spec := t.cluster.Name, &t.cluster.Spec
	spec.Instances = 2
	t.do(t.addBucket)
	t.time("Provision, with a bucket", viaCLI, t.withSpec("apply"))
	backup := &v1alpha1.Backup{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: "spare"}, Spec: v1alpha1.BackupSpec{Cluster: name}}
	t.time("Backup", viaKubectl, t.applying(backup))
	t.time("Backup", viaGo, t.backUp)
	t.timeCLI("Backup", "backup", "create", name)
	t.timeCLI("backup list", "backup", "list", name)
	t.timeCLI("Drill", "backup", "verify", name)
	t.timeCLI("Delete a backup's data", "backup", "delete", backup.Name, "--purge")
	t.do(t.cli("backup", "create", name, "--wait=false"), t.kubectl("wait", "databasecluster", name, "--for=jsonpath={.status.backups[0]}"))
	t.timeNow("Cancel a backup", viaCLI, t.cli("backup", "cancel", name))
	t.timeCLI("Clone, to one instance", "clone", name, "copy", "--instances=1")
	t.do(t.cli("delete", "copy", "--purge", "--yes"))
	t.timeCLI("Restore in place", "restore", name, "--yes")
	t.do(t.cancelBackups)
	t.timeCLI("Rollback", "rollback", name, "--yes")
	t.do(t.cancelBackups)
	t.timeCLI("Discard", "discard", name, "--yes")
	spec.Storage.Class = "fixed"
	t.time("Storage move", viaCLI, t.withSpec("apply"))
	spec.Version = "18"
	t.do(func(ctx context.Context) error { return rig.FitFor18(ctx, t.kube, names.Of(t.cluster)) })
	t.time("Major upgrade: rehearsal", viaCLI, t.withSpec("apply", "--wait=false"), t.awaiting("deferred.for", v1alpha1.AwaitingApproval))
	t.timeCLI("Major upgrade: approve", "approve", name)
	t.do(t.awaiting("version", spec.Version), t.cancelBackups)
	t.timeCLI("Teardown, with a bucket", "delete", name, "--yes")
}

// mongoDB has what its engine does in a way of its own, on three members with a bucket.
func (t *tour) mongoDB() {
	t.cluster.Spec.Engine, t.cluster.Spec.Version = v1alpha1.EngineMongoDB, "8.0"
	t.do(t.addBucket)
	t.time("MongoDB: provision", viaCLI, t.withSpec("apply"))
	for _, command := range []string{"switchover NAME", "backup create NAME", "restore NAME --yes", "delete NAME --yes"} {
		t.timeCLI("MongoDB: "+strings.Fields(command)[0], strings.Fields(strings.Replace(command, "NAME", t.cluster.Name, 1))...)
	}
}
