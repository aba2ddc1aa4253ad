//go:build cluster

package e2e

import (
	"crypto/tls"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/cert"
	mcscrd "sigs.k8s.io/mcs-api/config/crd"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
)

// The definition is the whole Kubernetes cluster's, so no other test uses it.
func TestServicesAreExportedAndPruned(t *testing.T) {
	s := parallelScene(t, 3)
	s.spec.Engine, s.spec.Version, s.spec.ExportServices = v1alpha1.EngineMongoDB, "8.0", true
	plain := s.beside("plain")
	plain.spec.Engine, plain.spec.Version, plain.spec.Instances = v1alpha1.EnginePostgres, "17", 1
	_, err := s.client.Apply(s.ctx, s.manifest())
	require.ErrorContains(t, err, "spec.exportServices: this Kubernetes cluster has no ServiceExport")
	s.kubectlIn(string(mcscrd.ServiceExportCRD), "apply", "-f", "-")
	uninstall := func() { s.kubectlIn(string(mcscrd.ServiceExportCRD), "delete", "--ignore-not-found", "-f", "-") }
	t.Cleanup(uninstall)
	s.kubectlIn(string(mcscrd.ServiceExportCRD), "wait", "--for=condition=Established", "-f", "-")
	exports := func() string {
		return s.kubectlIn("", "get", "serviceexports", "-o", "jsonpath={.items[*].metadata.name}")
	}

	provision := plain.apply()
	s.succeeds(s.apply())
	s.succeeds(provision)
	assert.Equal(t, "db-1 db-2 db-3 db-ro db-rw plain-ro plain-rw", exports())
	server, _ := plain.served()
	assert.NoError(t, server.VerifyHostname(s.Host("plain-rw")+".clusterset.local"))
	login := s.secret(s.AppSecret())
	remote := regexp.MustCompile(`@[^/]+`).ReplaceAllString(string(login[engine.KeyVerifiedURI]), "@"+s.Host("db-2")+".clusterset.local")
	var told struct{ Primary string }
	trust := &tls.Config{RootCAs: must(cert.NewPoolFromBytes(login[engine.KeyAuthority]))(s)}
	require.NoError(t, s.mongo(remote, trust).Database("app").RunCommand(s.ctx, map[string]int{"hello": 1}).Decode(&told))
	assert.Contains(t, told.Primary, ".clusterset.local")

	// A scale-in keeps the primary. Here another has become that since the plan was made.
	writer := s.write()
	s.cli(0, "", "switchover", "db", "--to", "db-3")
	var elected atomic.Bool
	s.interceptOnly(func(request *admissionv1.AdmissionRequest, _ *admissionv1.AdmissionResponse) {
		if request.Name == s.Record() && elected.CompareAndSwap(false, true) {
			assert.Eventually(t, func() bool {
				return s.member("db-1").RunCommand(s.ctx, map[string]int{"replSetStepUp": 1}).Err() == nil
			}, 20*time.Second, 300*time.Millisecond)
		}
	}, "configmaps", registrationv1.Update)
	s.cli(0, "", "rotate", "db", "--ca")
	vanished := s.vanishing()
	plain.spec.ExportServices, s.spec.Instances = false, 1
	change := plain.apply()
	s.succeeds(s.apply())
	s.succeeds(change)
	assert.True(t, elected.Load())
	assert.Equal(t, "db-3 db-ro db-rw", exports())
	s.keeps(writer)
	assert.Empty(t, writer.Stop().Failures)
	s.cli(0, "", "rotate", "db", "--ca", "--revoke")
	s.succeeds(s.delete(purge))
	assert.Empty(t, s.leftovers())
	for _, object := range []string{"ServiceExport", s.OldCASecret(), s.NextCASecret()} {
		_, raced := vanished.Load(object)
		assert.True(t, raced, "no %s was deleted", object)
	}

	plain.spec.ExportServices = true
	plain.succeeds(plain.apply())
	uninstall()
	plain.succeeds(plain.delete(purge))
}
