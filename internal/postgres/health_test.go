package postgres

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/k8s"
)

func TestAFailedStartIsGivenUpOnlyWithItsCause(t *testing.T) {
	const cause = `could not access file "absent"`
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-1-0", Annotations: map[string]string{"status": `{"state": "start failed"}`}}}
	nextTry := "ERROR: postmaster is not running\nINFO: pg_controldata:\n" + strings.Repeat("  Latest checkpoint's NextOID: 24576\n", 55)
	for log, named := range map[string]bool{"FATAL:  " + cause + "\n" + nextTry: true, nextTry: false} {
		d := &database{}
		d.Kube = &k8s.Client{Tail: func(_ context.Context, _ *corev1.Pod, _ string, count int64) ([]byte, error) {
			lines := strings.Split(log, "\n")
			return []byte(strings.Join(lines[max(len(lines)-int(count), 0):], "\n")), nil
		}}
		var pending *k8s.Pending
		require.ErrorAs(t, d.started(t.Context(), pod), &pending)
		require.Equal(t, named, strings.HasSuffix(pending.Reason, cause), pending.Reason)
		require.Equal(t, named, pending.Broken)
	}
}
