package durability_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	queueRounds = 30
	// workersPerRole is how many clients produce, pop, move and read as a group.
	workersPerRole = 2

	// produceScript numbers a job and adds it to three queues. The padding spreads it over several writes to the log.
	produceScript = `local job = redis.call('INCR', 'jobs')
redis.call('RPUSH', 'to-pop', job)
redis.call('SET', 'padding', string.rep('x', job % 5 * 20000))
redis.call('RPUSH', 'to-move', job)
redis.call('XADD', 'stream', job .. '-0', 'job', job)
return job`
	finishScript = `redis.call('XACK', 'stream', 'group', ARGV[1] .. '-0')
redis.call('RPUSH', 'finished', ARGV[1])
return ARGV[1]`
)

// receipts is the jobs that clients were told of, by what happened to them.
type receipts struct {
	mu    sync.Mutex
	jobs  map[string][]string
	count atomic.Int64
}

// ask sends a command, and notes the job that its reply names. It returns "" if the connection broke.
func (r *receipts) ask(t *testing.T, c *redistest.Conn, what string, args ...string) (job string) {
	if c.Write(redistest.Encode(args...)) != nil {
		return ""
	}
	reply, err := c.Read()
	if err != nil {
		return ""
	}
	if reply.Type == '-' || reply.Null {
		t.Errorf("%s: %s", what, reply)
		return ""
	}
	for len(reply.Items) > 0 { // the job comes last in each of these replies
		reply = reply.Items[len(reply.Items)-1]
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs[what] = append(r.jobs[what], reply.Text)
	r.count.Add(1)
	return reply.Text
}

// roles returns one step of each kind of worker.
func (r *receipts) roles(t *testing.T) []func(*redistest.Conn) (job string) {
	return []func(*redistest.Conn) string{
		func(c *redistest.Conn) string { return r.ask(t, c, "produced", "EVAL", produceScript, "0") },
		func(c *redistest.Conn) string { return r.ask(t, c, "popped", "BLPOP", "to-pop", "0") },
		func(c *redistest.Conn) string {
			return r.ask(t, c, "moved", "BLMOVE", "to-move", "moved", "LEFT", "RIGHT", "0")
		},
		func(c *redistest.Conn) string {
			job := r.ask(t, c, "delivered", "XREADGROUP", "GROUP", "group", "worker", "COUNT", "1", "BLOCK", "0", "STREAMS", "stream", ">")
			if job == "" {
				return ""
			}
			return r.ask(t, c, "finished", "EVAL", finishScript, "0", job)
		},
	}
}

// numbers returns the jobs in a reply's elements, or in the first column of its rows.
func numbers(reply redistest.Frame) (jobs []int) {
	for _, item := range reply.Items {
		if len(item.Items) > 0 {
			item.Text = item.Items[0].Text[:len(item.Items[0].Text)-len("-0")]
		}
		job, _ := strconv.Atoi(item.Text)
		jobs = append(jobs, job)
	}
	return jobs
}

func span(first, last int) (jobs []int) {
	for job := first; job <= last; job++ {
		jobs = append(jobs, job)
	}
	return jobs
}

// check compares the receipts with what a node has after so many kills.
func (r *receipts) check(t *testing.T, c *redistest.Client, kills int) {
	list := func(key string) []int { return numbers(c.Do("LRANGE", key, "0", "-1")) }
	total, _ := strconv.Atoi(c.Do("GET", "jobs").Text)
	toPop, moved, finished := list("to-pop"), list("moved"), list("finished")
	delivered := slices.Sorted(slices.Values(append(numbers(c.Do("XPENDING", "stream", "group", "-", "+", "1000000")), finished...)))
	stored := map[string][]int{
		"produced": span(1, total), "popped": span(1, total-len(toPop)), "moved": moved, "delivered": delivered, "finished": finished,
	}

	for what, jobs := range map[string][]int{
		"the popped list":            slices.Concat(stored["popped"], toPop),
		"the moved lists":            slices.Concat(moved, list("to-move")),
		"the stream":                 numbers(c.Do("XRANGE", "stream", "-", "+")),
		"the group, and what's left": slices.Concat(delivered, span(len(delivered)+1, total)),
	} {
		if !slices.Equal(jobs, stored["produced"]) {
			t.Fatalf("after kill %d there are %d jobs, but in %s: %v", kills, total, what, jobs)
		}
	}
	if last := c.Do("XINFO", "GROUPS", "stream").Items[0].Field("last-delivered-id").Text; last != strconv.Itoa(len(delivered))+"-0" {
		t.Fatalf("after kill %d the group is at %s, with %d jobs pending or finished", kills, last, len(delivered))
	}
	for what, jobs := range stored {
		unclaimed := map[string]bool{}
		for _, job := range jobs {
			unclaimed[strconv.Itoa(job)] = true
		}
		for _, job := range r.jobs[what] {
			if !unclaimed[job] {
				t.Fatalf("after kill %d, job %s was %s twice, or the node has forgotten that it was", kills, job, what)
			}
			delete(unclaimed, job)
		}
		// A kill can take one reply from each worker.
		if len(unclaimed) > kills*workersPerRole {
			t.Fatalf("after kill %d, %d jobs were %s with no reply", kills, len(unclaimed), what)
		}
	}
}

func TestKillsLoseNoAcknowledgedJobAndTearNoScript(t *testing.T) {
	t.Parallel()
	dir, random, r := t.TempDir(), rand.New(rand.NewPCG(1, 1)), &receipts{jobs: map[string][]string{}}
	victim := start(t, dir, always...)
	run(t, victim.dial(), "XGROUP CREATE stream group 0 MKSTREAM")
	for round := range queueRounds {
		var load sync.WaitGroup
		target := r.count.Load() + 1 + random.Int64N(300)
		for _, work := range slices.Repeat(r.roles(t), workersPerRole) {
			c := victim.dial()
			load.Go(func() {
				for work(c.Conn) != "" {
				}
			})
		}
		if rewriter := victim.dial(); round%2 == 1 {
			load.Go(func() { rewriteUntilBroken(rewriter.Conn) })
		}
		redistest.Eventually(t, "some replies", func() bool { return r.count.Load() >= target || t.Failed() })
		victim.Crash()
		load.Wait()
		victim = start(t, dir, always...)
		r.check(t, victim.dial(), round+1)
	}
	for _, what := range []string{"produced", "popped", "moved", "delivered", "finished"} {
		if len(r.jobs[what]) < queueRounds {
			t.Errorf("only %d jobs were %s", len(r.jobs[what]), what)
		}
	}
}
