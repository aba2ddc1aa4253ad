package access

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// admits is what a server with these logins says to one.
func (l logins) admits(login engine.Credential, now time.Time) bool {
	return slices.ContainsFunc(l.working(), func(c engine.Credential) bool {
		return c.User == login.User && c.Password == login.Password && (c.Until.IsZero() || now.Before(c.Until))
	})
}

func TestLoginWorksThroughItsGracePeriodUnlessRevoked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		user, now := newUser(t, ""), noon
		user.Spec.Rotation = v1alpha1.Rotation{
			Schedule: rapid.SampledFrom([]string{"", "* * * * *", "0 * * * *"}).Draw(t, "schedule"), GracePeriodSeconds: rapid.Int32Range(1, 600).Draw(t, "grace"),
		}
		l, grace := logins{}.next(user, "", now), user.Spec.Rotation.Grace()
		promised := map[engine.Credential]time.Time{}
		for i, request := range rapid.SliceOfN(rapid.SampledFrom([]string{"", v1alpha1.AnnotationRotate, v1alpha1.AnnotationRevoke}), 1, 30).Draw(t, "requests") {
			now = now.Add(time.Duration(rapid.Int64Range(0, 2*grace.Milliseconds()).Draw(t, "milliseconds")) * time.Millisecond)
			if request != "" {
				user.Annotations[request] = fmt.Sprint(i)
			}
			before := l.current
			if l = l.next(user, "", now); l.current != before {
				promised[before] = now.Add(grace)
			}
			require.Equal(t, l, l.next(user, "", now), "a second pass changes the logins")
			require.NotEmpty(t, l.current.Password)
			require.NotEqual(t, l.current.User, l.previous.User)
			if due := l.dueAt(user); due != nil {
				require.True(t, due.After(now), "a pass leaves the user due")
			}
			if request == v1alpha1.AnnotationRevoke {
				require.NotEqual(t, before.Password, l.current.Password)
				require.Len(t, l.working(), 1)
				clear(promised)
			}
			for login, end := range promised {
				require.True(t, now.After(end) || l.admits(login, end), "%s is locked out early", login.User)
				require.False(t, l.admits(login, end.Add(time.Second)), "%s works too long", login.User)
			}
		}
	})
}

func TestRotationWaitsForTheGracePeriodBefore(t *testing.T) {
	user := newUser(t, "rotation: {gracePeriodSeconds: 60}")
	l := logins{}.next(user, "", noon)
	user.Annotations[v1alpha1.AnnotationRotate] = "1"
	l = l.next(user, "", noon)
	require.Equal(t, "app_alt", l.current.User)

	user.Annotations[v1alpha1.AnnotationRotate] = "2"
	require.Equal(t, l, l.next(user, "", noon.Add(time.Minute)))
	l = l.next(user, "", l.dueAt(user).Time)
	require.Equal(t, []string{"app", "2"}, []string{l.current.User, l.Rotate})
}

func TestScheduleRotatesOnTimeInItsZone(t *testing.T) {
	user := newUser(t, "rotation: {schedule: '0 14 * * *', timeZone: Europe/Berlin}")
	l, due := logins{}.next(user, "", noon), noon.Add(time.Hour)
	require.WithinDuration(t, due, l.dueAt(user).Time, 0)
	require.Equal(t, l, l.next(user, "", due.Add(-time.Millisecond)))
	require.Equal(t, "app_alt", l.next(user, "", due).current.User)
}

func TestOwnPasswordIsFollowedUnderTheUsersName(t *testing.T) {
	user := newUser(t, "passwordSecret: {name: own}")
	user.Annotations[v1alpha1.AnnotationRotate] = "1"
	var l logins
	// The password is empty while its Secret is missing.
	for _, c := range []struct{ own, want string }{{"one", "one"}, {"two", "two"}, {"", "two"}} {
		l = l.next(user, c.own, noon)
		require.Equal(t, []engine.Credential{{User: "app", Password: c.want}}, l.working())
	}
}

func TestRevokeThatComesWithAnOwnPasswordEndsUnderTheUsersName(t *testing.T) {
	user := newUser(t, "passwordSecret: {name: own}")
	user.Annotations[v1alpha1.AnnotationRevoke] = "1"
	l := logins{current: engine.Credential{User: "app_alt", Password: "generated"}}.next(user, "mine", noon)
	require.Equal(t, []engine.Credential{{User: "app", Password: "mine"}}, l.working())
	require.Equal(t, l, l.next(user, "mine", noon))
}
