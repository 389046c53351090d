package sandbox

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Limits bound one run.
type Limits struct {
	// Memory is how much the process's heap may grow.
	Memory int64
	// Supervisor may be nil.
	Supervisor Supervisor
}

// Supervisor decides whether a long run goes on.
type Supervisor interface {
	// Check is called about every millisecond. An error stops the run, and no pcall catches it.
	Check(elapsed time.Duration) error
}

const (
	checkInterval = time.Millisecond
	// uncheckedBytes is how much may be reserved between two looks at the heap.
	uncheckedBytes = 1 << 20
)

// guard enforces Limits.
//
// gopher-lua counts no memory, so the guard watches the heap. That covers all that a run
// causes: tables, the compiler's work, and what its commands store or publish.
type guard struct {
	context.Context // only for gopher-lua, which calls Done before every instruction

	due   atomic.Bool // set by timer, which runs only after a step has found it set
	timer *time.Timer

	limits   Limits
	began    time.Time // zero until the run's first check
	baseline int64     // the heap at the run's first look; 0 until then
	grown    int64     // the most that a look has found above that
	reserved int64     // since the last look
	stopped  error
	samples  []metrics.Sample
}

// stop is the panic that ends a run.
type stop struct{ error }

func (g *guard) init() {
	g.Context = context.Background()
	g.timer = time.AfterFunc(checkInterval, func() { g.due.Store(true) })
	g.samples = []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
}

func (g *guard) begin(limits Limits) {
	g.limits, g.began, g.baseline, g.grown, g.reserved, g.stopped = limits, time.Time{}, 0, 0, 0, nil
	if g.due.Load() {
		g.rearm()
	}
}

func (g *guard) rearm() {
	g.due.Store(false)
	g.timer.Reset(checkInterval)
}

// Done implements context.Context. It never reports an end, and panics in its place.
func (g *guard) Done() <-chan struct{} {
	g.Step()
	return nil
}

// Step must be called in every loop whose length a program chooses. It may stop the run.
func (g *guard) Step() {
	if g.due.Load() {
		g.check()
	}
}

func (g *guard) check() {
	if g.stopped != nil {
		g.Stop(g.stopped)
	}
	if g.began.IsZero() {
		g.began = time.Now()
	} else if supervisor := g.limits.Supervisor; supervisor != nil {
		if err := supervisor.Check(time.Since(g.began)); err != nil {
			g.Stop(err)
		}
	}
	g.checkHeap(0)
	g.rearm()
}

// Stop ends the run. It does not return.
func (g *guard) Stop(cause error) {
	g.stopped = cause
	g.due.Store(true) // a coroutine catches every panic, so its caller has to stop again
	panic(stop{cause})
}

// Reserve must precede an allocation whose size a program chooses. It may stop the run.
func (g *guard) Reserve(bytes int64) {
	if bytes > g.limits.Memory {
		g.Stop(ErrMemory)
	}
	if g.reserved += bytes; g.reserved > uncheckedBytes {
		g.checkHeap(bytes)
	}
}

// checkHeap collects garbage before it blames the run. The slack keeps a run that
// stays just under its limit from causing a collection at every check.
func (g *guard) checkHeap(wanted int64) {
	heap, limit := g.heap(), g.limits.Memory
	if g.reserved = 0; g.baseline == 0 {
		g.baseline = heap
	}
	if g.grown = max(g.grown, heap-g.baseline); heap+wanted-g.baseline-limit <= limit/4 {
		return
	}
	runtime.GC()
	if g.heap()+wanted-g.baseline > limit {
		g.Stop(ErrMemory)
	}
}

func (g *guard) heap() int64 {
	metrics.Read(g.samples)
	return int64(g.samples[0].Value.Uint64() + g.samples[1].Value.Uint64())
}

// Text builds a string within a machine's limits.
type Text struct {
	machine *Machine
	Bytes   []byte
}

// NewText returns an empty text.
func (m *Machine) NewText() Text { return Text{machine: m} }

// Room prepares for n bytes to be appended to Bytes.
func (t *Text) Room(n int) {
	if cap(t.Bytes)-len(t.Bytes) < n {
		size := max(len(t.Bytes)+n, len(t.Bytes)+len(t.Bytes)/2, 64)
		t.machine.Reserve(int64(size))
		t.Bytes = append(make([]byte, 0, size), t.Bytes...)
	}
}

// Add appends a string.
func (t *Text) Add(s string) {
	t.Room(len(s))
	t.Bytes = append(t.Bytes, s...)
}

// AddByte appends one byte.
func (t *Text) AddByte(b byte) {
	t.Room(1)
	t.Bytes = append(t.Bytes, b)
}
