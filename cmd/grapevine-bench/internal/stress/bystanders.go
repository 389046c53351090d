package stress

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	// pingLimit is the longest that a bystander may wait.
	pingLimit = 100 * time.Millisecond
	// pingInterval is a bystander's pause between a reply and its next PING.
	pingInterval = 2 * time.Millisecond
	// stopLimit is the time in which a node must exit after SIGTERM.
	stopLimit = 8 * time.Second
	// relinkLimit is how long the nodes have to be linked again after a case.
	relinkLimit = 10 * time.Second
)

// The figures that every stall has.
const (
	longestPing    = "longest PING"
	generatorDelay = "generator's delay"
	linksReopened  = "links reopened"
	stopTime       = "SIGTERM"
)

// StallColumns names the figures that every stall has.
func StallColumns() []string { return []string{longestPing, generatorDelay, linksReopened, stopTime} }

// watch is the bystanders of a case, and its count of links.
type watch struct {
	*run
	bystanders map[int]*repeater
	// control sends nothing, so its wait is what the machine alone adds.
	control *repeater
	longest time.Duration
	// limit is what longest may be. A case of a command that Redis runs whole sets it to 0, for none.
	limit time.Duration
	// opened is each node's mesh_links_opened, plus the links that the case
	// has since given it a reason to open.
	opened map[int]int
}

// repeater times a step over and over in a goroutine.
type repeater struct {
	stopping atomic.Bool
	longest  chan time.Duration
}

func (r *run) repeat(pause time.Duration, step func()) *repeater {
	p := &repeater{longest: make(chan time.Duration, 1)}
	r.background.Go(func() {
		var longest time.Duration
		for again := true; again; again = r.ok() && !p.stopping.Load() {
			time.Sleep(pause)
			start := time.Now()
			step()
			longest = max(longest, time.Since(start))
		}
		p.longest <- longest
	})
	return p
}

// stop waits for the step in progress, and returns the longest that one took.
func (p *repeater) stop() time.Duration {
	p.stopping.Store(true)
	return <-p.longest
}

// watched runs the step with a bystander on every node. Then it records their
// longest wait and the links that reopened, and stops the nodes.
func (r *run) watched(step func(*watch)) {
	w := &watch{run: r, limit: pingLimit, bystanders: map[int]*repeater{}, opened: map[int]int{}}
	for _, node := range r.Running() {
		w.opened[node] = r.info(node, "mesh_links_opened")
	}
	if !r.ok() {
		return
	}
	// A bystander must wait for its node only: not for this program's collector,
	// nor behind the goroutines that read a million replies.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 8))
	w.control = r.repeat(0, func() { time.Sleep(pingInterval) })
	for _, node := range r.Running() {
		w.addBystander(node)
	}
	step(w)
	// What a node puts off, such as freeing its tables, counts too.
	r.pause(time.Second)
	for node := range w.bystanders {
		w.removeBystander(node)
	}
	record(r, longestPing, report.Nanoseconds, w.longest, w.limit)
	record(r, generatorDelay, report.Nanoseconds, w.control.stop()-pingInterval, 0)
	w.countLinks()
	if running := r.Running(); r.Crash() == nil {
		record(r, stopTime, report.Nanoseconds, r.End(syscall.SIGTERM, 2*stopLimit, running...), stopLimit)
	}
}

// addBystander starts the PINGs to a node. The first is not timed, since a
// node that is starting holds its clients until it has its links.
func (w *watch) addBystander(node int) {
	c, ping := w.dial(node), command("PING")
	c.do("PING")
	w.bystanders[node] = w.repeat(pingInterval, func() { c.write(ping); c.read() })
}

func (w *watch) removeBystander(node int) {
	w.longest = max(w.longest, w.bystanders[node].stop())
	delete(w.bystanders, node)
}

// expectLinks allows for one more link between a node and each of the others.
func (w *watch) expectLinks(node int) {
	for _, other := range w.Running() {
		if other != node {
			w.opened[node]++
			w.opened[other]++
		}
	}
}

// join starts one more node, and returns when it is linked and has a bystander.
func (w *watch) join() {
	if !w.ok() || !w.check(w.Grow()) {
		return
	}
	node := len(w.Addrs) - 1
	w.expectLinks(node)
	w.await(func() bool {
		_, err := w.Ask(w.ctx, node, "PING")
		return err == nil || !w.check(w.Crash())
	})
	w.addBystander(node)
	w.check(w.AwaitLinks(w.ctx))
}

// countLinks records the links that opened without a reason.
func (w *watch) countLinks() {
	ctx, cancel := context.WithTimeout(w.interrupt, relinkLimit)
	defer cancel()
	// A link that is down has not been counted again yet.
	if err := w.AwaitLinks(ctx); err != nil {
		w.fail(fmt.Errorf("the nodes are not all linked: %w", err))
	}
	ctx, cancel = context.WithTimeout(w.interrupt, relinkLimit)
	defer cancel()
	ends := 0
	for _, node := range w.Running() {
		opened, err := w.Info(ctx, node, "mesh", "mesh_links_opened")
		if err != nil {
			w.fail(fmt.Errorf("counting links: %w", err))
			return
		}
		ends += max(0, opened-w.opened[node])
	}
	// A link that opened at only one of its ends counts too.
	record(w.run, linksReopened, report.Count, (ends+1)/2, 0)
}
