// Package sim runs the real consensus core and its storage on a simulated clock, network and disk, all in one
// goroutine, so that a seed replays exactly.
package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// World is a clock, a network and the nodes on it.
type World struct {
	// Rand is the only source of chance. A test that draws from it, and ranges over no map, replays exactly.
	Rand *rand.Rand
	// Loss is the share of messages between voters that are lost. A quarter as many come up to a second late.
	Loss float64
	// MaxLatency bounds the usual delay of a message. It starts at 2 ms.
	MaxLatency time.Duration

	now    time.Duration
	serial uint64
	events events
	nodes  []*Node
	cuts   map[route]bool
}

type route struct{ from, to string }

// New returns an empty world.
func New(seed uint64) *World {
	return &World{Rand: rand.New(rand.NewPCG(seed, 0)), MaxLatency: 2 * time.Millisecond, cuts: map[route]bool{}}
}

// Now is the time since the world began.
func (w *World) Now() time.Duration { return w.now }

// After runs do when delay has passed. Events of one instant run in the order in which they were added.
func (w *World) After(delay time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, event{w.now + delay, w.serial, do})
}

// Run lets span pass.
func (w *World) Run(span time.Duration) { w.RunUntil(span, func() bool { return false }) }

// RunUntil lets time pass until done reports true, which it is asked after each event, or until limit has passed.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	end := w.now + limit
	for !done() {
		if len(w.events) == 0 || w.events[0].at > end {
			w.now = end
			return false
		}
		next := heap.Pop(&w.events).(event)
		w.now = next.at
		next.do()
	}
	return true
}

// Between draws a duration from low to high.
func (w *World) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(w.Rand.Int64N(int64(high-low)+1))
}

// Latency draws the delay of one message.
func (w *World) Latency() time.Duration { return w.Between(w.MaxLatency/20, w.MaxLatency) }

// Cut loses everything that from sends to to, in that direction only.
func (w *World) Cut(from, to string) { w.cuts[route{from, to}] = true }

// Isolate cuts the named nodes off from all others, in both directions.
func (w *World) Isolate(names ...string) {
	inside := map[string]bool{}
	for _, name := range names {
		inside[name] = true
	}
	for _, name := range names {
		for _, other := range w.nodes {
			if !inside[other.Name] {
				w.Cut(name, other.Name)
				w.Cut(other.Name, name)
			}
		}
	}
}

// Heal ends every cut.
func (w *World) Heal() { clear(w.cuts) }

// Connected reports whether what from sends can reach to.
func (w *World) Connected(from, to string) bool { return !w.cuts[route{from, to}] }

// Nodes lists the nodes in the order in which they were added.
func (w *World) Nodes() []*Node { return w.nodes }

// Node returns the named node, or nil.
func (w *World) Node(name string) *Node {
	for _, node := range w.nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

type event struct {
	at     time.Duration
	serial uint64
	do     func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)   { *e = append(*e, x.(event)) }

func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
