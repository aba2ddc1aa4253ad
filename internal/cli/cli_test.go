package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// runAgainst runs a command line whose only way to Kubernetes leads to the handler.
func runAgainst(t *testing.T, serve http.HandlerFunc, line, input string) (code int, stdout, stderr string) {
	t.Helper()
	useKubernetes(t, serve)
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(input)
	code = Run(t.Context(), append([]string{}, strings.Fields(line)...), streams)
	return code, out.String(), errOut.String()
}

func useKubernetes(t *testing.T, serve http.HandlerFunc) {
	t.Helper()
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	config := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"{current-context: test, contexts: [{name: test, context: {cluster: test}}], clusters: [{name: test, cluster: {server: %q}}]}", server.URL), 0o600))
	t.Setenv("KUBECONFIG", config)
}

func noRequest(t *testing.T) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected request: %s %s", r.Method, r.URL) }
}

const validManifest = `
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseCluster
metadata: {name: db, namespace: shop}
spec: {engine: postgres, version: 17, instances: 1, storage: {size: 1Gi}}
`

func TestBadCommandLineIsRefusedBeforeAnyRequest(t *testing.T) {
	for _, c := range []struct{ line, input, want string }{
		{line: "aply", want: `unknown command "aply"`},
		{line: "--bogus", want: "unknown flag: --bogus; see: holdfast --help"},
		{line: "backup bogus", want: "see: holdfast backup --help"},
		{line: "backup create", want: "accepts 1 arg(s), received 0; see: holdfast backup create --help"},
		{line: "delete a b", want: "accepts 1 arg(s), received 2"},
		{line: "connect -- -c", want: "accepts 1 arg(s), received 0"},
		{line: "list db", want: "see: holdfast list --help"},
		{line: "list -o xml", want: "must be json or yaml"},
		{line: "restart db --timeout soon", want: `invalid argument "soon"`},
		{line: "restore db --to 2026-12-30T09:15:00", want: "is ambiguous"},
		{line: "restore db --to now --backup nightly", want: "[backup to] were all set"},
		{line: "apply", want: `required flag(s) "filename" not set; see: holdfast apply --help`},
		{line: "apply -f absent.yaml", want: "error: absent.yaml: no such file or directory"},
		{line: "apply -f -", want: "there is no DatabaseCluster, Database or DatabaseUser in it"},
		{line: "apply -f - -n other", input: validManifest, want: "db: metadata.namespace is shop, but --namespace is other"},
		{line: "apply -f -", input: validManifest + "---" + validManifest, want: "db: it is given twice"},
		{line: "apply -f -", input: validManifest + "---" + strings.Replace(validManifest, "name: db", "name: DB", 1), want: "DB: metadata.name"},
		{line: "apply -f -", input: validManifest + "---\n{apiVersion: holdfast.dev/v1alpha1, kind: Database, metadata: {name: a}}", want: "Database a: spec.cluster"},
		{line: "plan -f -", input: strings.Replace(validManifest, "instances: 1", "instances: 0", 1), want: "db: spec.instances: Invalid value: 0"},
	} {
		t.Run(c.line, func(t *testing.T) {
			code, stdout, stderr := runAgainst(t, noRequest(t), c.line, c.input)
			require.Contains(t, stderr, c.want)
			require.Equal(t, 2, code)
			require.Empty(t, stdout)
		})
	}
}

func TestCtrlCEndsTheWaitForAManifest(t *testing.T) {
	useKubernetes(t, noRequest(t))
	streams, _, _, errOut := genericiooptions.NewTestIOStreams()
	silent, writer := io.Pipe()
	defer writer.Close()
	streams.In = silent
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	require.Equal(t, 2, Run(ctx, []string{"apply", "-f", "-"}, streams))
	require.Contains(t, errOut.String(), "interrupted, so nothing was changed")
}

func TestHelpAndVersionNeedNoKubernetes(t *testing.T) {
	for line, want := range map[string]string{"": "Exit codes:", "backup": "Available Commands:", "delete --help": "--purge", "version": "holdfast "} {
		code, stdout, stderr := runAgainst(t, noRequest(t), line, "")
		require.Zero(t, code, stderr)
		require.Contains(t, stdout, want)
	}
}

func TestTroubleWithKubernetesIsAFailureAndNoRefusal(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusNotFound:            "this Kubernetes cluster does not have Holdfast; install its Helm chart",
		http.StatusInternalServerError: "error: ",
	} {
		code, _, stderr := runAgainst(t, func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("Content-Type", "application/json"); r.URL.Path != "/api" && r.URL.Path != "/apis" {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, "{}")
		}, "list", "")
		require.Contains(t, stderr, want)
		require.NotContains(t, stderr, "--help")
		require.Equal(t, 1, code)
	}
}

func TestEachResultHasItsExitCode(t *testing.T) {
	for result, want := range map[v1alpha1.Result]int{
		v1alpha1.Failed: 1, v1alpha1.Refused: 2, v1alpha1.Undone: 3, v1alpha1.Cancelled: 4, v1alpha1.Superseded: 4,
	} {
		require.Equal(t, want, exitCode(exitFor(result, v1alpha1.Succeeded)), result)
	}
	require.NoError(t, exitFor(v1alpha1.Succeeded, v1alpha1.Succeeded))
	require.NoError(t, exitFor(v1alpha1.Cancelled, v1alpha1.Cancelled))
	require.Equal(t, 1, exitCode(exitFor(v1alpha1.Succeeded, v1alpha1.Cancelled)), "a cancel that came too late")
}
