//go:build cluster

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	prometheus "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const (
	rulesFile     = "../deploy/chart/files/monitoring/rules.yaml"
	dashboardFile = "../deploy/chart/files/monitoring/dashboard.json"
	scrapeEvery   = 250 * time.Millisecond
)

func text(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// unpacked is a program that deploy/local/tools took from a Debian package.
func unpacked(program string) string {
	return filepath.Join(os.Getenv("HOLDFAST_LOCAL_HOME"), "deb/usr/bin", program)
}

func TestEachAlertFiresOnlyWhenItShouldAndIsInTheManual(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), unpacked("promtool"), "test", "rules", "testdata/alerts.yaml").CombinedOutput()
	require.NoError(t, err, "%s", output)
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(text(t, rulesFile), -1)
	require.NotEmpty(t, alerts)
	for _, alert := range alerts {
		assert.Contains(t, text(t, "testdata/alerts.yaml"), `alertname="`+alert[1]+`"`)
		assert.Contains(t, text(t, "../docs/monitoring.md"), "`"+alert[1]+"`")
	}
}

func TestTheChartCarriesTheRulesAndTheDashboardUnchanged(t *testing.T) {
	t.Parallel()
	render := func(value string) []byte {
		output, err := exec.CommandContext(t.Context(), "helm", "template", "../deploy/chart", "--show-only", "templates/monitoring.yaml",
			"--set", "monitoring.labels.team=data,monitoring."+value+"=true").CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), "team: data")
		return output
	}
	var rule struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal(render("rules"), &rule))
	assert.YAMLEq(t, text(t, rulesFile), string(rule.Spec))
	var dashboard corev1.ConfigMap
	require.NoError(t, yaml.UnmarshalStrict(render("dashboard"), &dashboard))
	assert.JSONEq(t, text(t, dashboardFile), dashboard.Data["holdfast.json"])
	assert.Contains(t, string(render("podMonitor")), "honorLabels: true")
}

func TestARealScrapeAnswersEveryQueryOfTheDashboardAndTheRules(t *testing.T) {
	extended(t)
	s := parallelScene(t, 2)
	api, began := s.prometheus(), time.Now()
	s.withVolume()
	s.succeeds(s.apply())
	s.backupsSucceed()
	s.cli(0, "", "backup", "verify", "db")
	s.spec.Storage.Class = "absent" // This is refused, so that the cluster is Stalled.
	require.NoError(t, s.kube.Put(s.ctx, s.manifest(), nil))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(text(t, dashboardFile)), &dashboard))
	variables, ours := strings.NewReplacer("$namespace", s.Namespace, "$cluster", s.Name), fmt.Sprintf(`{namespace=%q, cluster=%q}`, s.Namespace, s.Name)
	queries := regexp.MustCompile(`holdfast_\w+(\{.*?\})?`).FindAllString(text(t, rulesFile), -1)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	require.Greater(t, len(queries), len(dashboard.Panels))
	// The rules divide one metric by another, and the dashboard's variables come from this one.
	queries = append(queries, "holdfast_member_connections / holdfast_member_max_connections"+ours, "holdfast_cluster_created_timestamp_seconds"+ours)
	s.eventually("every query has had data", func(t assert.TestingT) {
		for _, query := range queries {
			series, _, err := api.QueryRange(s.ctx, query, promv1.Range{Start: began, End: time.Now(), Step: scrapeEvery})
			if assert.NoError(t, err, query) {
				assert.NotEmpty(t, series, query)
			}
		}
	})

	metadata, manual := must(api.Metadata(s.ctx, "", ""))(s), text(t, "../docs/monitoring.md")
	require.Contains(t, metadata, "holdfast_database_up")
	for name := range metadata {
		assert.True(t, !strings.HasPrefix(name, "holdfast_") || strings.Contains(manual, "`"+name+"`"), "the manual lacks %s", name)
	}

	s.eventually("the only alert on its way is the true one", func(t assert.TestingT) {
		var pending []string
		result, err := api.Alerts(s.ctx)
		assert.NoError(t, err)
		for _, alert := range result.Alerts {
			// A local volume is as full as the host's disk.
			if name, namespace := string(alert.Labels["alertname"]), string(alert.Labels["namespace"]); !strings.HasPrefix(name, "HoldfastDisk") &&
				(namespace == s.Namespace || namespace == "") {
				pending = append(pending, string(alert.Annotations["summary"]))
			}
		}
		assert.Equal(t, []string{"The spec of " + s.Namespace + "/db could not be carried out."}, pending)
	})
}

// prometheus runs a server with the chart's rules until the test ends, and returns once it has scraped the worker.
func (s *scene) prometheus() promv1.API {
	dir, free := s.TempDir(), must(net.Listen("tcp", "127.0.0.1:0"))(s)
	require.NoError(s, free.Close())
	require.NoError(s, os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, `
global: {scrape_interval: %s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: holdfast, honor_labels: true, static_configs: [{targets: ["%s:8081"], labels: {namespace: %s}}]}]`,
		scrapeEvery, must(filepath.Abs(rulesFile))(s), s.worker().Status.PodIP, s.worker().Namespace), 0o600))
	server := exec.CommandContext(s.Context(), unpacked("prometheus"), "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", dir, "--web.listen-address", free.Addr().String(), "--log.level", "warn")
	server.Stderr = s.Output()
	require.NoError(s, server.Start())
	s.Cleanup(func() { _ = server.Wait() }) // It is killed when the test ends.
	api := promv1.NewAPI(must(prometheus.NewClient(prometheus.Config{Address: "http://" + free.Addr().String()}))(s))
	s.eventually("Prometheus scrapes the worker", func(t assert.TestingT) {
		series, _, err := api.Query(s.ctx, "holdfast_build_info", time.Now())
		assert.NoError(t, err)
		assert.NotEmpty(t, series)
	})
	return api
}
