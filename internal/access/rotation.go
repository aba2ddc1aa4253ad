package access

import (
	"cmp"
	"crypto/rand"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/schedule"
)

// logins are a user's. The one before has no name outside a grace period, and no password if its Secret was lost.
type logins struct {
	current, previous engine.Credential
	v1alpha1.Rotated
}

func namesOf(user *v1alpha1.DatabaseUser) [2]string {
	return [2]string{user.NameOnServer(), names.Role(user.NameOnServer(), "alt")}
}

func other(user *v1alpha1.DatabaseUser, name string) string {
	both := namesOf(user)
	if name == both[0] {
		return both[1]
	}
	return both[0]
}

// next is what the logins are to be now. Own is the user's own password, if they have one.
func (l logins) next(user *v1alpha1.DatabaseUser, own string, now time.Time) logins {
	now = now.Truncate(time.Second)
	rotate, revoke := user.Annotations[v1alpha1.AnnotationRotate], user.Annotations[v1alpha1.AnnotationRevoke]
	if l.GraceEndsAt == nil || !now.Before(l.GraceEndsAt.Time) {
		l.previous, l.GraceEndsAt = engine.Credential{}, nil
	}
	due := l.dueAt(user)
	switch generated := user.Spec.PasswordSecret == nil; {
	case l.current.User == "":
		l.current, l.At = engine.Credential{User: user.NameOnServer(), Password: cmp.Or(own, rand.Text())}, metav1.NewTime(now)
	case revoke != "" && revoke != l.Revoke:
		if generated {
			l.replace(user, rand.Text(), now)
		} else if own != "" {
			l.current.User = user.NameOnServer()
		}
		l.previous, l.GraceEndsAt, l.current.Password = engine.Credential{}, nil, cmp.Or(own, l.current.Password, rand.Text())
	case own != "" && l.current.User == user.NameOnServer(): // Applications may read it from the user's own Secret, so the name stays.
		l.current.Password = own
	case own != "" || l.current.Password == "":
		l.replace(user, cmp.Or(own, rand.Text()), now)
	case !generated:
	case l.GraceEndsAt != nil: // The other name is still in use.
		return l
	case rotate != "" && rotate != l.Rotate || due != nil && !now.Before(due.Time):
		l.replace(user, rand.Text(), now)
	}
	l.Rotate, l.Revoke = cmp.Or(rotate, l.Rotate), cmp.Or(revoke, l.Revoke)
	return l
}

func (l *logins) replace(user *v1alpha1.DatabaseUser, password string, now time.Time) {
	l.previous, l.current = l.current, engine.Credential{User: other(user, l.current.User), Password: password}
	l.At, l.GraceEndsAt = metav1.NewTime(now), new(metav1.NewTime(now.Add(user.Spec.Rotation.Grace()+time.Second)))
}

// working lists the current login, then any that is in its grace period.
func (l logins) working() []engine.Credential {
	if l.previous.User == "" {
		return []engine.Credential{l.current}
	}
	l.previous.Until = l.GraceEndsAt.Time
	return []engine.Credential{l.current, l.previous}
}

func (l logins) dueAt(user *v1alpha1.DatabaseUser) *metav1.Time {
	if line, _ := cronOf(user); line != nil && l.GraceEndsAt == nil { // It has been validated.
		return new(metav1.NewTime(line.Next(l.At.Time)))
	}
	return l.GraceEndsAt
}

// cronOf is nil without a schedule.
func cronOf(user *v1alpha1.DatabaseUser) (*schedule.Cron, field.ErrorList) {
	rotation, path := user.Spec.Rotation, field.NewPath("spec", "rotation")
	zone, err := schedule.Zone(rotation.TimeZone)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(path.Child("timeZone"), rotation.TimeZone, err.Error())}
	}
	if rotation.Schedule == "" {
		return nil, nil
	}
	line, err := schedule.Parse(rotation.Schedule, zone)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(path.Child("schedule"), rotation.Schedule, err.Error())}
	}
	return &line, nil
}
