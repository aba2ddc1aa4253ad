package mongodb

import (
	"cmp"
	"context"
	"crypto/tls"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	// maxLag is how far behind a secondary may be and still count as caught up. An idle primary writes every ten seconds.
	maxLag = 5 * time.Second
	// stalledLag is where it no longer counts as one that confirms writes.
	stalledLag = time.Minute
)

func (d *database) Health(ctx context.Context, name string) error {
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(name))
	if err != nil {
		return err
	}
	primary, s, err := d.primary(ctx)
	if err != nil {
		return err
	}
	own := s.peer(name)
	switch lag := s.lag(own, primary); {
	case own.State != statePrimary && own.State != stateSecondary:
		reason, copied, _ := d.trouble(ctx, pod)
		return &k8s.Pending{Reason: reason, Progress: copied}
	case lag > maxLag:
		return &k8s.Pending{Reason: "pod " + pod.Name + " is catching up with the primary", Progress: -int64(lag)}
	case !k8s.PodReady(pod) || pod.Labels[names.LabelRole] == "":
		return k8s.Waiting("pod %s is not ready yet", pod.Name)
	}
	return nil
}

func (d *database) trouble(ctx context.Context, pod *corev1.Pod) (reason string, copied int64, stranded bool) {
	s, err := d.status(ctx, pod)
	switch state := s.peer(names.Member(pod)).State; {
	case is(err, notYetInitialized) || is(err, invalidSetConfig):
		return "pod " + pod.Name + " has not joined the set yet", 0, false
	case err != nil:
		return err.Error(), 0, false
	case state == stateCopying:
		return "pod " + pod.Name + " is copying the primary's data", s.Copy.Bytes, false
	default:
		return "pod " + pod.Name + " does not replicate from the primary (" + state + ")", 0, s.TooStale
	}
}

func (d *database) Trouble(ctx context.Context, pod *corev1.Pod) (string, bool) {
	reason, _, stranded := d.trouble(ctx, pod)
	return reason, stranded
}

func (d *database) Pulse(ctx context.Context, pods []corev1.Pod) (engine.Pulse, error) {
	primary, s, err := d.leader(ctx, pods)
	if err != nil {
		return engine.Pulse{}, err
	}
	pulse := engine.Pulse{Primary: names.Member(primary), Standbys: map[string]engine.Standby{}, InstancesToCommit: s.Majority}
	for _, p := range s.Members {
		if lag := s.lag(p, primary); p.State == stateSecondary {
			pulse.Standbys[memberOf(p.Host)] = engine.Standby{Confirms: lag < stalledLag, LagSeconds: lag.Seconds()}
		}
	}
	return pulse, nil
}

func (d *database) Usage(ctx context.Context, pod *corev1.Pod) (usage engine.Usage, err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	err = d.with(ctx, pod, func(m member) error {
		server, serverErr := ask[struct {
			Connections struct{ Current, Available int64 }
		}](ctx, m, "serverStatus", 1, "metrics", 0, "wiredTiger", 0)
		disk, err := ask[struct {
			Used float64 `bson:"fsUsedSize"`
			Size float64 `bson:"fsTotalSize"`
		}](ctx, m, "dbStats", 1)
		open := server.Connections
		usage = engine.Usage{Connections: open.Current, MaxConnections: open.Current + open.Available, DiskUsed: int64(disk.Used), DiskSize: int64(disk.Size)}
		return cmp.Or(serverErr, err)
	})
	return usage, err
}

func (d *database) DataSize(ctx context.Context) (size int64, err error) {
	err = d.withPrimary(ctx, func(m member) error {
		all, err := m.ListDatabases(ctx, doc("name", doc("$ne", "local")))
		size = all.TotalSize
		return err
	})
	return size, err
}

func (d *database) Serves(ctx context.Context, pod *corev1.Pod, want engine.Certificates) error {
	own, err := d.Own(ctx)
	if err != nil || !names.ComponentInstance.Is(pod) {
		return err
	}
	if err := (engine.Listener{Process: "MongoDB", Port: Port}).Shows(ctx, d.Kube, pod, &tls.Config{}, want.Server); err != nil {
		return err
	}
	return supervisor.API{Pod: pod, TLS: own.TLS}.Trusts(ctx, "MongoDB", want)
}
