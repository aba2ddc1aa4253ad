// Package access keeps Databases and DatabaseUsers. Its watcher sees that one has something to do, and its Keeper does that.
// Both decide from a Sight, the one from caches and the other from the API server.
package access

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/names"
)

// Sight is a resource, and all that it depends on. What does not exist is nil.
type Sight struct {
	Resource  v1alpha1.Access
	Cluster   *v1alpha1.DatabaseCluster
	Databases map[string]*v1alpha1.Database
	Secrets   map[string]metav1.Object
}

// need is an object in a resource's namespace.
type need struct{ kind, name string }

// The kinds of need.
const (
	aCluster  = "DatabaseCluster"
	aDatabase = "Database"
	aUser     = "DatabaseUser"
	aSecret   = "Secret"
)

// serverSecret says how the server is reached.
func serverSecret(resource v1alpha1.Access) string {
	return cmp.Or(resource.Server().AdminSecret, clusterOf(resource).AppSecret())
}

func clusterOf(resource v1alpha1.Access) names.Cluster {
	return names.Cluster{Namespace: resource.GetNamespace(), Name: resource.Server().Cluster}
}

func needs(resource v1alpha1.Access) []need {
	all := []need{{aSecret, serverSecret(resource)}}
	if cluster := resource.Server().Cluster; cluster != "" {
		all = append(all, need{aCluster, cluster})
	}
	if user, ok := resource.(*v1alpha1.DatabaseUser); ok {
		if all = append(all, need{aSecret, user.SecretName()}); user.Spec.PasswordSecret != nil {
			all = append(all, need{aSecret, user.Spec.PasswordSecret.Name})
		}
		for _, grant := range user.Spec.Grants {
			all = append(all, need{aDatabase, grant.Database})
		}
	}
	return all
}

// see looks each need up. Find returns nil for one that does not exist.
func see(resource v1alpha1.Access, find func(need) metav1.Object) Sight {
	s := Sight{Resource: resource, Databases: map[string]*v1alpha1.Database{}, Secrets: map[string]metav1.Object{}}
	for _, n := range needs(resource) {
		switch found := find(n).(type) {
		case nil:
		case *v1alpha1.DatabaseCluster:
			s.Cluster = found
		case *v1alpha1.Database:
			s.Databases[n.name] = found
		default:
			s.Secrets[n.name] = found
		}
	}
	return s
}

func (s Sight) epoch() string { return cmp.Or(s.Cluster, &v1alpha1.DatabaseCluster{}).Status.Epoch }

// obstacle says what keeps the server from being changed now.
func (s Sight) obstacle() string {
	server := s.Resource.Server()
	if server.Cluster != "" {
		switch c := s.Cluster; {
		case c == nil:
			return server.String() + " does not exist"
		case c.DeletionTimestamp != nil:
			return server.String() + " is being deleted"
		case c.Paused() && !s.urgent():
			return server.String() + " is paused"
		case c.Status.Epoch == "" || c.Condition(v1alpha1.ConditionAvailable).Status == metav1.ConditionFalse:
			return server.String() + " is not ready"
		}
	}
	if name := serverSecret(s.Resource); s.Secrets[name] == nil {
		return "Secret " + name + " does not exist"
	}
	return ""
}

// urgent reports whether a login is to end, which a pause does not hold up.
func (s Sight) urgent() bool {
	user, ok := s.Resource.(*v1alpha1.DatabaseUser)
	return ok && (user.DeletionTimestamp != nil || cmp.Or(user.Annotations[v1alpha1.AnnotationRevoke], user.Status.Rotation.Revoke) != user.Status.Rotation.Revoke)
}

// grants looks a user's up, and says what it still lacks. In a database that it waits for, it keeps what it had and still asks for.
func (s Sight) grants(user *v1alpha1.DatabaseUser) (granted []v1alpha1.Granted, lack string) {
	for _, grant := range user.Spec.Grants {
		grant.Access = grant.Access.Usual()
		trouble := s.trouble(s.Databases[grant.Database])
		if trouble == "" {
			database := s.Databases[grant.Database]
			granted = append(granted, v1alpha1.Granted{Grant: grant, Name: database.NameOnServer(), Roles: database.Status.Roles})
			continue
		}
		lack = cmp.Or(lack, "Database "+grant.Database+" "+trouble)
		for _, had := range user.Status.Grants {
			if had.Access, had.Kept = had.Access.Lower(grant.Access), true; had.Database == grant.Database {
				granted = append(granted, had)
			}
		}
	}
	if own := user.Spec.PasswordSecret; own != nil && s.Secrets[own.Name] == nil {
		lack = cmp.Or(lack, "Secret "+own.Name+" does not exist")
	}
	return granted, lack
}

// trouble is empty for a Database that has been made, whatever has become of a later change to it.
func (s Sight) trouble(database *v1alpha1.Database) string {
	switch {
	case database == nil || database.DeletionTimestamp != nil:
		return "does not exist"
	case database.Server() != s.Resource.Server():
		return "is on " + database.Server().String()
	case database.Status.Roles.Read == "" || database.Status.Epoch != s.epoch():
		return "is not ready"
	}
	return ""
}

func version(object metav1.Object) string {
	if object == nil {
		return ""
	}
	return object.GetResourceVersion()
}

// inputs is a hash of all that decides what the server and the Secret are to have. A cluster's health does not.
func (s Sight) inputs() string {
	r, asked := s.Resource, s.Resource.GetAnnotations()
	text := fmt.Appendln(nil, r.GetUID(), r.GetGeneration(), r.GetDeletionTimestamp() != nil, version(s.Secrets[serverSecret(r)]), s.epoch(),
		[]string{asked[v1alpha1.AnnotationAttempt], asked[v1alpha1.AnnotationRotate], asked[v1alpha1.AnnotationRevoke], asked[v1alpha1.AnnotationAbandon]})
	if s.Cluster != nil {
		text = fmt.Appendln(text, s.Cluster.UID, s.Cluster.DeletionTimestamp != nil)
	}
	if user, ok := r.(*v1alpha1.DatabaseUser); ok {
		for _, grant := range user.Spec.Grants {
			database := s.Databases[grant.Database]
			if text = fmt.Appendln(text, s.trouble(database)); s.trouble(database) == "" {
				text = fmt.Appendln(text, database.UID, database.Status.Roles)
			}
		}
		if own := user.Spec.PasswordSecret; own != nil {
			text = fmt.Appendln(text, version(s.Secrets[own.Name]))
		}
		published := s.Secrets[user.SecretName()]
		text = fmt.Appendln(text, published != nil && !owns(user, published))
	}
	return names.Hash(text)
}

// circumstances adds what may let a try succeed that has not, such as a cluster's new image.
func (s Sight) circumstances() string {
	return names.Hash(fmt.Appendln(nil, s.inputs(), s.obstacle(), cmp.Or(s.Cluster, &v1alpha1.DatabaseCluster{}).Status.Settled.Generation))
}

// Due names what there is to do, and is empty if there is nothing. The name stays the same until something changes.
func (s Sight) Due(now time.Time) string {
	switch seen := s.Resource.State().Seen; seen {
	case s.circumstances():
		return ""
	case s.inputs():
		user, ok := s.Resource.(*v1alpha1.DatabaseUser)
		if !ok || user.Status.Login == "" {
			return ""
		}
		timed, published := user.Status.DueAt != nil && !now.Before(user.Status.DueAt.Time), version(s.Secrets[user.SecretName()])
		if !timed && published == user.Status.SecretVersion {
			return ""
		}
		return fmt.Sprint(seen, " ", timed, " ", published)
	}
	return s.circumstances()
}
