//go:build cluster && chaos

package e2e

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/proxy"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/doctor"
)

// gathering lets one kill serve the steps of several clusters. It is well within the heartbeat's timeout.
const gathering = 2 * time.Second

// takenStep is an activity of a workflow's run, whichever attempt it is.
type takenStep struct{ run, id, workflow, activity string }

// killer stands between the worker and Temporal. The first result of each step never gets through, and the worker that sent it is killed.
type killer struct {
	workflowservice.WorkflowServiceServer
	address string
	due     chan struct{}

	mutex sync.Mutex
	armed bool
	// attempts and withheld are by task token.
	attempts map[string]takenStep
	withheld sets.Set[string]
	struck   sets.Set[takenStep]
}

func (s *scene) killerBefore(server *externalTemporal, run *chaosRun) *killer {
	listener := must(net.Listen("tcp", controlAddress+":0"))(s)
	k := &killer{
		WorkflowServiceServer: must(proxy.NewWorkflowServiceProxyServer(proxy.WorkflowServiceProxyOptions{Client: server.WorkflowService()}))(s),
		address:               listener.Addr().String(), due: make(chan struct{}, 1),
		attempts: map[string]takenStep{}, withheld: sets.New[string](), struck: sets.New[takenStep](),
	}
	front := grpc.NewServer()
	workflowservice.RegisterWorkflowServiceServer(front, k)
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(s.ctx)
	running.Go(func() { assert.NoError(s, front.Serve(listener)) })
	running.Go(func() { k.killWhenDue(ctx, s, run) })
	s.Cleanup(func() {
		stop()
		front.Stop()
		running.Wait()
	})
	return k
}

func (k *killer) locked(do func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	do()
}

func (k *killer) killWhenDue(ctx context.Context, s *scene, run *chaosRun) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.due:
		}
		time.Sleep(gathering)
		workers, _ := doctor.Workers(ctx, s.kube, rig.Worker.Namespace) // With none, the result is sent and withheld again.
		for _, pod := range workers {
			if rig.Local(ctx, "kill", pod.Namespace, pod.Name, "worker") == nil {
				run.note(func(r *chaosRun) { r.kills, r.lastKill = r.kills+1, time.Now() })
			}
		}
		select {
		case <-k.due: // That came from the worker that has just died.
		default:
		}
	}
}

func (k *killer) handedOut(tasks ...*workflowservice.PollActivityTaskQueueResponse) {
	k.locked(func() {
		for _, task := range tasks {
			k.attempts[string(task.GetTaskToken())] = takenStep{
				run: task.GetWorkflowExecution().GetRunId(), id: task.GetActivityId(), workflow: task.GetWorkflowType().GetName(), activity: task.GetActivityType().GetName(),
			}
		}
	})
}

func (k *killer) PollActivityTaskQueue(ctx context.Context, in *workflowservice.PollActivityTaskQueueRequest) (*workflowservice.PollActivityTaskQueueResponse, error) {
	task, err := k.WorkflowServiceServer.PollActivityTaskQueue(ctx, in)
	k.handedOut(task)
	return task, err
}

// RespondWorkflowTaskCompleted can hand the next step out at once.
func (k *killer) RespondWorkflowTaskCompleted(ctx context.Context, in *workflowservice.RespondWorkflowTaskCompletedRequest) (*workflowservice.RespondWorkflowTaskCompletedResponse, error) {
	out, err := k.WorkflowServiceServer.RespondWorkflowTaskCompleted(ctx, in)
	k.handedOut(out.GetActivityTasks()...)
	return out, err
}

func (k *killer) RespondActivityTaskCompleted(ctx context.Context, in *workflowservice.RespondActivityTaskCompletedRequest) (*workflowservice.RespondActivityTaskCompletedResponse, error) {
	token, withheld := string(in.GetTaskToken()), false
	k.locked(func() {
		if step := k.attempts[token]; k.armed && !k.struck.Has(step) {
			k.struck.Insert(step)
			k.withheld.Insert(token)
		}
		withheld = k.withheld.Has(token)
	})
	if !withheld {
		return k.WorkflowServiceServer.RespondActivityTaskCompleted(ctx, in)
	}
	select {
	case k.due <- struct{}{}:
	default:
	}
	<-ctx.Done()
	return nil, ctx.Err()
}
