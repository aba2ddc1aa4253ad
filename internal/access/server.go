package access

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

// open connects to the server of a Sight that was read from the API server.
func (k Keeper) open(ctx context.Context, s Sight) (_ engine.Admin, err error) {
	if obstacle := s.obstacle(); obstacle != "" {
		return nil, waiting{v1alpha1.ReasonWaiting, obstacle}
	}
	e, server := engines.Existing(), engine.Server{}
	if s.Cluster != nil {
		if e, err = engines.For(s.Cluster.Spec.WithDefaults()); err != nil {
			return nil, err
		}
		if server, err = (secrets.Store{Kube: k.Kube, Cluster: names.Of(s.Cluster)}).Server(ctx); err != nil {
			return nil, waiting{v1alpha1.ReasonUnreachable, err.Error()}
		}
	}
	if s.Cluster != nil {
		server.Evict = e.Open(k.Kube, names.Of(s.Cluster), s.epoch()).Evict
	}
	server.Login = s.secret(serverSecret(s.Resource)).Data
	admin, err := e.Administer(ctx, server)
	if pending, ok := errors.AsType[*k8s.Pending](err); ok {
		return nil, waiting{v1alpha1.ReasonUnreachable, s.Resource.Server().String() + " accepts no connection: " + pending.Reason}
	}
	return admin, err
}

// connect also takes the resource's lock, since two attempts of a pass can overlap.
func (p *pass) connect(ctx context.Context) (err error) {
	if p.admin, err = p.open(ctx, p.Sight); err != nil {
		return err
	}
	p.Resource.State().Digest = cmp.Or(p.Resource.State().Digest, "unknown") // From here on, a delete has to look at the server.
	return p.admin.Lock(ctx, markOf(p.Resource))
}

// markOf has a namespace only where resources of several can meet, so that a cluster's backups can be restored into another.
// It has no UID, so a resource that is applied again finds what it has left.
func markOf(resource v1alpha1.Access) string {
	start := engine.MarkUser
	if resource.ResourceKind() == aDatabase {
		start = engine.MarkDatabase
	}
	if resource.Server().Cluster == "" {
		start += resource.GetNamespace() + "/"
	}
	return start + resource.GetName()
}

// claim takes over only what no other resource has. Several Databases may adopt one database, and the first keeps it.
func (p *pass) claim(ctx context.Context, adopt bool) engine.Claim {
	return engine.Claim{Mark: markOf(p.Resource), Take: func(thing, mark string) (bool, error) {
		rival, err := p.rival(ctx, mark)
		switch {
		case err != nil:
			return false, err
		case rival != "" && (!adopt || p.Resource.ResourceKind() != aDatabase):
			return false, fault.Final("%s %s %s; choose another name", thing, belongsTo, rival)
		case !adopt:
			return false, fault.Final("%s exists, and this resource has not made it; to take it over, set spec.adopt", thing)
		}
		return rival == "", nil
	}}
}

const belongsTo = "belongs to"

var markForm = regexp.MustCompile(`^Holdfast (Database|DatabaseUser) (?:([-a-z0-9]+)/)?([-.a-z0-9]+)$`)

// rival describes the resource that has a mark, if that exists or cannot be looked for. One of the cluster that this is a clone of is none.
func (p *pass) rival(ctx context.Context, mark string) (string, error) {
	parts := markForm.FindStringSubmatch(mark)
	if parts == nil {
		return "", nil
	}
	ref := Ref{Kind: parts[1], Namespace: cmp.Or(parts[2], p.Resource.GetNamespace()), Name: parts[3]}
	rival := ref.Empty()
	exists, err := p.Kube.Find(ctx, ref.key(), rival)
	if exists && rival.Server().Cluster == p.Resource.Server().Cluster || apierrors.IsForbidden(err) {
		return ref.Kind + " " + ref.key().String(), nil
	}
	return "", err
}

func (p *pass) digest(ctx context.Context) error {
	digests, err := p.admin.Digests(ctx, markOf(p.Resource))
	if err == nil { // An empty one would let a delete skip a server that is down.
		p.Resource.State().Digest = digests[markOf(p.Resource)]
	}
	return err
}
