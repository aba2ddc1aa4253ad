package simulation

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// Install has every engine of this process talk to a World's servers. Its checks and its manifests stay its own.
func Install() {
	engines.Wrap(func(real engine.Engine) engine.Engine {
		if converter, converts := real.(engine.Converter); converts {
			return struct {
				simulated
				engine.Converter
			}{simulated{real}, converter}
		}
		return simulated{real}
	})
}

type simulated struct{ engine.Engine }

func (e simulated) Open(kube *k8s.Client, cluster names.Cluster, epoch string) engine.Database {
	world := kube.Status().(statusAPI).api.World // The client itself may be wrapped.
	return database{real: e.Engine.Open(kube, cluster, epoch), world: world, scope: Scope{cluster, epoch}}
}

func (simulated) Administer(context.Context, engine.Server) (engine.Admin, error) {
	return admin{}, nil
}

// admin serves a cluster that has no Databases or DatabaseUsers.
type admin struct{ engine.Admin }

func (admin) LockOut(context.Context, []string) error { return nil }
func (admin) Close()                                  {}

// database panics at a verb that it does not have.
type database struct {
	engine.Database
	// real is for the verb that needs only Kubernetes.
	real  engine.Database
	world *World
	scope Scope
}

func (d database) ask(ctx context.Context, question func(*servers) error) error {
	return d.world.read(ctx, func() error { return d.world.with(d.scope, question) })
}

func (d database) order(ctx context.Context, act func(*servers) error) error {
	return d.world.write(ctx, &corev1.Pod{}, func() error { return d.world.with(d.scope, act) })
}

func onPrimary(act func(s *servers, leader *corev1.Pod) error) func(*servers) error {
	return func(s *servers) error {
		if leader := s.leader(); leader != nil {
			return act(s, leader)
		}
		return k8s.Waiting("no primary has been elected")
	}
}

// alter commits a change, unless the data has it.
func (d database) alter(ctx context.Context, change func(*servers, *Data)) error {
	return d.order(ctx, onPrimary(func(s *servers, leader *corev1.Pod) error {
		want := s.data(leader)
		if change(s, &want); want != s.data(leader) {
			s.commit(leader, func(data *Data) { *data = want })
		}
		return nil
	}))
}

func (s *servers) health(member string) error {
	pod := find[*corev1.Pod](s.World, s.Namespace, names.Pod(member))
	switch {
	case !k8s.PodReady(pod):
		return k8s.Waiting("pod %s is not ready yet", names.Pod(member))
	case !names.ComponentInstance.Is(pod):
	case pod.UID == s.primary && pod.Labels[names.LabelRole] == names.RolePrimary:
	case !s.streams(pod) || pod.Labels[names.LabelRole] != names.RoleReplica:
		return k8s.Waiting("pod %s is not streaming from the primary yet", pod.Name)
	}
	return nil
}

func (d database) Health(ctx context.Context, member string) error {
	return d.ask(ctx, func(s *servers) error { return s.health(member) })
}

func (d database) Pulse(ctx context.Context, _ []corev1.Pod) (pulse engine.Pulse, err error) {
	err = d.ask(ctx, onPrimary(func(s *servers, leader *corev1.Pod) error {
		pulse = engine.Pulse{Primary: names.Member(leader), Standbys: map[string]engine.Standby{}}
		for _, pod := range s.pods {
			if s.streams(pod) {
				pulse.Standbys[names.Member(pod)] = engine.Standby{Confirms: true}
			}
		}
		return nil
	}))
	return pulse, err
}

func (d database) DataSize(ctx context.Context) (int64, error) {
	return 8 << 20, d.ask(ctx, onPrimary(func(*servers, *corev1.Pod) error { return nil }))
}

func (d database) LastPrimary(ctx context.Context) (member string, err error) {
	err = d.ask(ctx, func(s *servers) error { member = s.leaders[s.election()]; return nil })
	return member, err
}

func (d database) ForgetElection(ctx context.Context) error { return d.real.ForgetElection(ctx) }

func (d database) Switchover(ctx context.Context, candidates []string) error {
	var next string
	err := d.ask(ctx, onPrimary(func(s *servers, leader *corev1.Pod) error {
		if slices.Contains(candidates, names.Member(leader)) {
			return s.health(names.Member(leader))
		}
		if i := slices.IndexFunc(candidates, func(name string) bool { return s.health(name) == nil }); i >= 0 && s.successor == "" {
			next = candidates[i]
		}
		return k8s.Waiting("pod %s is still the primary", leader.Name)
	}))
	if next != "" {
		_ = d.order(ctx, func(s *servers) error { s.successor = next; return nil }) // The next check shows what has come of it.
	}
	return err
}

// reconfigure changes the members of a replica set. Patroni's are whichever pods run.
func (d database) reconfigure(ctx context.Context, needsPrimary bool, change func(members []string) []string) error {
	changed := func(s *servers) []string {
		return slices.Compact(slices.Sorted(slices.Values(change(slices.Clone(s.Members)))))
	}
	var due bool
	err := d.ask(ctx, func(s *servers) error { due = s.replicaSet && !slices.Equal(s.Members, changed(s)); return nil })
	if !due {
		return err
	}
	return d.order(ctx, func(s *servers) error {
		if needsPrimary && s.leader() == nil {
			return k8s.Waiting("no primary has been elected")
		}
		s.Members = changed(s)
		return nil
	})
}

func (d database) Found(ctx context.Context, _ engine.Blueprint, members []string) error {
	return d.reconfigure(ctx, false, func([]string) []string { return members })
}

func (database) CutShort(context.Context) (bool, error) { return false, nil }

func (d database) Join(ctx context.Context, _ engine.Blueprint, joining []string) error {
	return d.reconfigure(ctx, true, func(members []string) []string { return append(members, joining...) })
}

func (d database) Leave(ctx context.Context, leaving string) error {
	return d.reconfigure(ctx, true, func(members []string) []string {
		return slices.DeleteFunc(members, func(name string) bool { return name == leaving })
	})
}

func (d database) RaiseData(ctx context.Context, version string) error {
	return d.alter(ctx, func(_ *servers, data *Data) { data.Version = max(data.Version, version) })
}

func (d database) PutUsers(ctx context.Context, _ *v1alpha1.ClusterSpec) error {
	return d.alter(ctx, func(s *servers, data *Data) {
		if login := find[*corev1.Secret](s.World, s.Namespace, s.AppSecret()); login != nil {
			data.Password = string(login.Data[engine.KeyPassword])
		}
	})
}

func (d database) Login(ctx context.Context) error {
	return d.ask(ctx, onPrimary(func(s *servers, leader *corev1.Pod) error {
		if !s.reachable(leader) || s.data(leader).Blocked {
			return k8s.Waiting("the login in Secret %s does not work", s.AppSecret())
		}
		return nil
	}))
}

func (d database) TryLogin(ctx context.Context, _, _ string) error { return d.Login(ctx) }

func (d database) Disconnect(ctx context.Context) error {
	return d.alter(ctx, func(s *servers, data *Data) { s.connected, data.Blocked = false, s.replicaSet })
}

func (d database) Admit(ctx context.Context) error {
	var replicaSet bool
	if err := d.ask(ctx, func(s *servers) error { replicaSet = s.replicaSet; return nil }); !replicaSet {
		return err
	}
	return d.alter(ctx, func(_ *servers, data *Data) { data.Blocked = false })
}

// ArchiveLog is the only way in which the log reaches a repository, as if the archiver lagged as far as it may.
func (d database) ArchiveLog(ctx context.Context) error {
	return d.order(ctx, onPrimary(func(s *servers, _ *corev1.Pod) error {
		if !s.replicaSet {
			s.Archived = s.head
		}
		return nil
	}))
}

func (d database) Flush(ctx context.Context) (string, error) { return "the end", d.ArchiveLog(ctx) }

func (d database) Serves(ctx context.Context, pod *corev1.Pod, want engine.Certificates) error {
	return d.world.read(ctx, func() error {
		if loaded := d.world.processes[pod.UID].tls; loaded == nil || !certs.First(loaded.Data[corev1.TLSCertKey]).Equal(want.Own) {
			return engine.Stale("the server", pod)
		}
		return nil
	})
}

// Chores are those of a replica set.
func (d database) Chores(ctx context.Context, _ []corev1.Pod) (chores []engine.Chore, err error) {
	err = d.ask(ctx, onPrimary(func(s *servers, leader *corev1.Pod) error {
		if outsider := s.first(func(pod *corev1.Pod) bool { return !s.member(pod) }); outsider != nil {
			join := func(ctx context.Context) error {
				return d.Join(ctx, engine.Blueprint{}, []string{names.Member(outsider)})
			}
			chores = append(chores, engine.Chore{Cause: outsider.Name + " is not in the set", Do: join})
		}
		if s.data(leader).Blocked {
			chores = append(chores, engine.Chore{Cause: "writes are blocked", Do: d.Admit})
		}
		return nil
	}))
	return chores, err
}

// The model has no limits and no clients of a pooler, and a process loads its certificates unasked.

func (database) LowerLimits(context.Context, string, engine.Limits) error { return nil }
func (database) Reload(context.Context, *corev1.Pod) error                { return nil }
func (database) Close()                                                   {}
func (database) Hold(context.Context)                                     {}
func (database) Release(context.Context)                                  {}
func (database) Trouble(context.Context, *corev1.Pod) (string, bool)      { return "", false }
func (database) Usage(context.Context, *corev1.Pod) (engine.Usage, error) { return engine.Usage{}, nil }
