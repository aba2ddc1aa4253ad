package access

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

type calls struct {
	Workflows
	wakes, starts int
}

func (c *calls) Wake(context.Context, v1alpha1.Access) error  { c.wakes++; return nil }
func (c *calls) Start(context.Context, v1alpha1.Access) error { c.starts++; return nil }

func TestABacklogIsWokenWholeAndStartedAgainInParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const backlog = 3 * startsPerResync
		made := &calls{}
		w := &Watcher{workflows: made, starts: newStarts(), informers: map[string]cache.SharedIndexInformer{}}
		for _, kind := range []string{aCluster, aDatabase, aUser, aSecret} {
			w.informers[kind] = cache.NewSharedIndexInformer(&cache.ListWatch{}, nil, 0, nil)
		}
		users := w.informers[aUser].GetStore()
		for i := range backlog {
			user := newUser(t, "")
			user.Name = strconv.Itoa(i)
			require.NoError(t, users.Add(user))
		}
		for round := range 3 {
			for _, user := range users.List() {
				require.NoError(t, w.look(t.Context(), RefOf(user.(v1alpha1.Access))))
			}
			require.Equal(t, calls{wakes: backlog, starts: round * startsPerResync}, *made)
			time.Sleep(resync + time.Second)
		}
	})
}
