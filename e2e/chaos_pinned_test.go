//go:build cluster && chaos

package e2e

import (
	"context"
	"net/url"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/engine"
)

var uriHosts = regexp.MustCompile(`@[^/]+/`)

// pinnedTables log in to one pod with the published URI, and never look for another primary.
var pinnedTables = map[v1alpha1.Engine]func(s *scene, uri string, pod *corev1.Pod) rig.Table{
	v1alpha1.EnginePostgres: func(s *scene, uri string, pod *corev1.Pod) rig.Table {
		config := must(pgx.ParseConfig(uri))(s)
		config.Host = pod.Status.PodIP
		return rig.Dial(func(ctx context.Context) (*pgx.Conn, error) { return pgx.ConnectConfig(ctx, config) }).Table()
	},
	v1alpha1.EngineMongoDB: func(s *scene, uri string, pod *corev1.Pod) rig.Table {
		direct := must(url.Parse(uriHosts.ReplaceAllLiteralString(uri, "@"+pod.Name+"."+s.Host(s.Pods())+"/")))(s)
		direct.RawQuery += "&directConnection=true"
		return rig.Documents{Client: s.mongo(direct.String(), nil)}
	},
}

// writeToThisPrimary is a client that stays with a primary that has been cut off, so it is the one that a wrong acknowledgement reaches.
// It is nil if no primary takes a row at once.
func (s *scene) writeToThisPrimary() *rig.Writer {
	live := s.live()
	if live.Primary() == "" {
		return nil
	}
	table := pinnedTables[s.spec.Engine](s, string(s.secret(s.AppSecret())[engine.KeyURI]), live.Pod(live.Primary()))
	ctx, cancel := context.WithCancel(s.ctx)
	s.Cleanup(cancel)
	defer time.AfterFunc(2*time.Second, cancel).Stop()
	writer, _ := rig.Write(ctx, negatedTable{table}) // One that was too slow has stopped, and still knows its rows.
	return writer
}

// negatedTable stores n as -n, so that another writer's rows cannot stand in for lost ones.
type negatedTable struct{ rig.Table }

func (t negatedTable) Insert(ctx context.Context, n int64) error { return t.Table.Insert(ctx, -n) }

func (t negatedTable) Numbers(ctx context.Context) ([]int64, error) {
	numbers, err := t.Table.Numbers(ctx)
	for i := range numbers {
		numbers[i] = -numbers[i]
	}
	return numbers, err
}
