//go:build linux

package shared

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// callsPerPair keeps each history short, since every unanswered call can double the time of its check.
const callsPerPair = 150

// traffic is clients on every node of a cluster, and all that they have seen. An error or
// a disconnect fails the test at once, unless the client's node is excused.
type traffic struct {
	*clustertest.Cluster
	t       testing.TB
	began   time.Time
	clients []*client
	// excuses is odd for a node whose clients may fail.
	excuses map[*clustertest.Node]*atomic.Int64

	running       sync.WaitGroup
	stopped       atomic.Bool
	calls, values atomic.Int64
	jobs          jobs

	mu        sync.Mutex
	histories map[int][]porcupine.Operation // by pair
	pause     time.Duration
}

// startTraffic gives each node two clients that read and write, and one that waits for jobs.
func startTraffic(t testing.TB, cluster *clustertest.Cluster) *traffic {
	t.Helper()
	tr := &traffic{
		Cluster: cluster, t: t, began: time.Now(), excuses: map[*clustertest.Node]*atomic.Int64{},
		histories: map[int][]porcupine.Operation{}, jobs: jobs{acknowledged: map[string]bool{}, taken: map[string]int{}},
	}
	for _, n := range cluster.Nodes {
		tr.excuses[n] = new(atomic.Int64)
	}
	for id := range 3 * len(cluster.Nodes) {
		c := &client{traffic: tr, id: id, node: cluster.Nodes[id/3], random: rand.New(rand.NewPCG(uint64(id), 0))}
		tr.clients = append(tr.clients, c)
		step := c.randomStep
		if id%3 == 2 {
			step = c.pop
		}
		tr.running.Go(func() { c.run(c.readAtOnce, step) })
	}
	t.Cleanup(tr.stop)
	tr.awaitProgress(cluster.Nodes...)
	return tr
}

func (tr *traffic) stop() {
	tr.stopped.Store(true)
	tr.running.Wait()
}

// awaitProgress waits until each client of the nodes has had some more answers.
func (tr *traffic) awaitProgress(nodes ...*clustertest.Node) {
	tr.t.Helper()
	due := map[*client]int64{}
	for _, c := range tr.clients {
		if len(clustertest.Without(nodes, c.node)) < len(nodes) {
			due[c] = c.answered.Load() + []int64{20, 20, 2}[c.id%3]
		}
	}
	for c, count := range due {
		redistest.Eventually(tr.t, "answers on "+c.node.Name, func() bool { return c.answered.Load() >= count })
	}
}

// during excuses some nodes while a fault strikes them and is mended, and until all nodes serve again.
func (tr *traffic) during(victims []*clustertest.Node, strike, mend func()) {
	tr.t.Helper()
	toggle := func() {
		for _, n := range victims {
			tr.excuses[n].Add(1)
		}
	}
	toggle()
	strike()
	tr.awaitProgress(clustertest.Without(tr.Nodes, victims...)...)
	mend()
	tr.awaitProgress(tr.Nodes...)
	toggle()
}

// finish stops the clients, reads all that they wrote, and checks it.
func (tr *traffic) finish() {
	tr.t.Helper()
	tr.awaitProgress(tr.Nodes...)
	tr.stop()
	for _, c := range tr.clients {
		c.observe(c.node.Do("GET", c.counterKey()), 0)
	}
	for _, job := range tr.Nodes[0].Do("LRANGE", jobsKey, "0", "-1").Items {
		tr.jobs.popped(job.Text)
	}
	tr.jobs.check(tr.t)
	calls := 0
	for number, history := range tr.histories {
		keys, began := pairKeys(number), tr.now()
		last := tr.Nodes[number%len(tr.Nodes)].Do("MGET", keys[0], keys[1]).Items
		calls += len(history)
		must(tr.t, checkHistory(append(history, porcupine.Operation{
			ClientId: len(tr.clients), Call: began, Return: tr.now(),
			Input: call{action: getBoth}, Output: outcome{saw: pair{integer(last[0]), integer(last[1])}},
		})))
	}
	tr.t.Logf("checked %d calls and %d jobs", calls, len(tr.jobs.acknowledged))
}

func (tr *traffic) now() int64 { return int64(time.Since(tr.began)) }

func (tr *traffic) nextPair() int { return int(tr.calls.Add(1) / callsPerPair) }

func (tr *traffic) uniqueValue() int64 { return tr.values.Add(1) }

func (tr *traffic) record(number int, op porcupine.Operation) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.histories[number] = append(tr.histories[number], op)
}

func (tr *traffic) notePause(pause time.Duration) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.pause = max(tr.pause, pause)
}

// takePause returns the longest that a client of a surviving node has waited since the last call.
func (tr *traffic) takePause() (pause time.Duration) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	pause, tr.pause = tr.pause, 0
	return pause
}

// integer reads a number of any type, and takes a null for 0. Anything else is a value that no call writes.
func integer(reply redistest.Frame) int64 {
	if reply.Null {
		return 0
	}
	value, err := strconv.ParseInt(reply.Text, 10, 64)
	if err != nil {
		return -1
	}
	return value
}

func pipeline(commands ...[]string) (raw []byte) {
	for _, command := range commands {
		raw = append(raw, redistest.Encode(command...)...)
	}
	return raw
}
