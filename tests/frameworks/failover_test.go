//go:build unix

package frameworks

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// The balancer leaves out the node that will be killed. Celery takes a task with BRPOP and only
// then notes that it has it, so any server that dies with that reply unsent costs it the task.
func TestCeleryLosesNoTaskWhenTheLeaderIsKilled(t *testing.T) {
	needPython(t, "celery", "python3-celery")
	cluster := clustertest.Start(t, 3, 1)
	leader, gateway := cluster.Leader(), cluster.Gateways()[0]
	app := newApp(t, watchErrors(t, startBalancer(t, clustertest.Without(cluster.Nodes, leader))))
	app.start(python, "-m", "celery", "--app", "celery_tasks", "worker")
	producer := proctest.Start(t, app.env, python, filepath.Join(app.folder, "celery_failover.py"))
	awaitTasks := func() {
		done := func() int {
			count, err := strconv.Atoi(gateway.Do("LLEN", "done").Text)
			must(t, err)
			return count
		}
		before := done()
		redistest.Eventually(t, "more tasks to be done", func() bool { return done() >= before+50 })
	}
	awaitTasks()
	leader.Crash()
	awaitTasks()
	gateway.Do("SET", "enough", "")
	if producer.Wait() != 0 {
		t.Error("the check of the tasks failed")
	}
}
