package mongodb

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// database implements engine.Database. It is for one goroutine.
type database struct {
	secrets.Keyring
	members map[types.UID]member
	// asked is when an election was last asked for.
	asked time.Time
	// founding is the term that Found waits for.
	founding int64
}

// Open implements engine.Engine.
func (Engine) Open(kube *k8s.Client, cluster names.Cluster, epoch string) engine.Database {
	return &database{Keyring: secrets.Keyring{Store: secrets.Store{Kube: kube, Cluster: cluster, Epoch: epoch}}, members: map[types.UID]member{}}
}

func (d *database) Close() {
	for _, m := range d.members {
		m.close()
	}
	clear(d.members)
}

// with runs work on a pod. Whatever fails is something to wait for, since a member's state changes by itself.
func (d *database) with(ctx context.Context, pod *corev1.Pod, work func(member) error) error {
	m, known := d.members[pod.UID]
	if !known {
		if len(d.members) > v1alpha1.MaxInstances { // Those of pods that are gone.
			d.Close()
		}
		own, err := d.Own(ctx)
		if err != nil {
			return err
		}
		if m, err = connect(hostPort(own.TLS.ServerName), &tls.Config{RootCAs: own.TLS.RootCAs}, system(own.Key), func(ctx context.Context) (net.Conn, error) { return d.Kube.Dial(ctx, pod, Port) }); err != nil {
			return err
		}
		d.members[pod.UID] = m
	}
	err := work(m)
	if _, pending := errors.AsType[*k8s.Pending](err); err == nil || pending || fault.IsFinal(err) {
		return err
	}
	if _, refused := errors.AsType[mongo.CommandError](err); !refused || mongo.IsNetworkError(err) { // The next has the present authorities.
		m.close()
		delete(d.members, pod.UID)
	}
	return &k8s.Pending{Reason: "MongoDB in pod " + pod.Name + ": " + cause(err), Cause: err}
}

func (d *database) withMember(ctx context.Context, name string, work func(member) error) error {
	pod, err := d.Kube.Running(ctx, d.Cluster.Key(name))
	if err != nil {
		return err
	}
	return d.with(ctx, pod, work)
}

func (d *database) RaiseData(ctx context.Context, version string) error {
	return d.withPrimary(ctx, func(m member) error {
		has, err := ask[struct {
			Compatibility struct{ Version string } `bson:"featureCompatibilityVersion"`
		}](ctx, m, "getParameter", 1, "featureCompatibilityVersion", 1)
		if err != nil || has.Compatibility.Version >= version {
			return err
		}
		return m.run(ctx, "setFeatureCompatibilityVersion", version, "confirm", true)
	})
}

// Disconnect blocks writes, since drivers go straight to the members. That is stored with the data.
func (d *database) Disconnect(ctx context.Context) error { return d.blockWrites(ctx, true) }

func (d *database) Admit(ctx context.Context) error { return d.blockWrites(ctx, false) }

func (d *database) blockWrites(ctx context.Context, blocked bool) error {
	return d.withPrimary(ctx, func(m member) error { return m.run(ctx, "setUserWriteBlockMode", 1, "global", blocked) })
}

// There is no pooler, no archive, and no limit that has to fall on the primary first. The supervisor watches the certificates.

func (*database) Hold(context.Context)                                     {}
func (*database) Release(context.Context)                                  {}
func (*database) Evict(context.Context, []string)                          {}
func (*database) Flush(context.Context) (string, error)                    { return "", nil }
func (*database) ArchiveLog(context.Context) error                         { return nil }
func (*database) LowerLimits(context.Context, string, engine.Limits) error { return nil }
func (*database) Reload(context.Context, *corev1.Pod) error                { return nil }
