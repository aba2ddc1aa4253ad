//go:build cluster

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

var slowAnswer = regexp.MustCompile(`does not answer|i/o timeout|deadline exceeded`)

// Its five minutes begin before the parallel tests do, and pass beside them. So its file sorts after those of the tests
// that stop a node or the worker.
func TestAnIdleClusterCausesNoWritesAndNoWorkflows(t *testing.T) {
	s := newScene(t, 2)
	s.withVolume()
	s.succeeds(s.apply())
	s.backupsSucceed()
	s.shows(v1alpha1.ConditionBackedUp, "True")
	s.shows(v1alpha1.ConditionReplicating, "True")
	s.calm()
	s.announced("Normal BackupSucceeded")
	var (
		lock     sync.Mutex
		writes   []string
		renewals int
	)
	s.interceptOnly(func(request *admissionv1.AdmissionRequest, _ *admissionv1.AdmissionResponse) {
		lock.Lock()
		defer lock.Unlock()
		if request.UserInfo.Username == workerAccount {
			writes = append(writes, fmt.Sprintf("%s %s %s: %s", request.Operation, request.Kind.Kind, request.Name, request.Object.Raw))
		} else if strings.HasSuffix(request.Name, "-leader") {
			renewals++
		}
	}, "*/*", registrationv1.OperationAll)
	workflows := len(s.histories())
	idle := time.After(5 * time.Minute)
	t.Parallel()
	<-idle
	assert.Len(t, s.histories(), workflows)
	lock.Lock()
	defer lock.Unlock()
	if slices.ContainsFunc(writes, slowAnswer.MatchString) { // The other tests can starve it, and the status then has to say so.
		writes = slices.DeleteFunc(writes, regexp.MustCompile(`^\w+ (DatabaseCluster|Event) `).MatchString)
	}
	assert.Empty(t, writes)
	assert.NotZero(t, renewals, "the webhook heard nothing, not even Patroni renew its lock")
}
