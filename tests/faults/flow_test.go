//go:build linux

package faults

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	// steadyRate is the load under which faults are measured, in messages a second.
	steadyRate = 2000
	unpaced    = 1e9
	maxBatch   = 64
	seqDigits  = 10
)

// load shapes a flow. The zero value is 128-byte messages at steadyRate until it is stopped.
type load struct {
	size, rate int
	count      int // messages after which to stop
	window     int // messages that the publisher may be ahead of the subscriber
	drainRate  int // messages a second that the subscriber reads at most
}

// flow is numbered messages from a publisher on one node to a subscriber on
// another. The subscriber also takes its node's events, which come in order
// with the messages, and accepts a missing number only after a gap.
type flow struct {
	load
	t        testing.TB
	channel  string
	origin   string
	padding  string
	stopping atomic.Bool
	stopped  chan struct{} // closed when the publisher has ended

	mu sync.Mutex
	flowCounts
}

// flowCounts is what a flow's clients have seen.
type flowCounts struct {
	acknowledged int           // PUBLISHes that got their reply
	held         time.Duration // the longest wait for a batch's replies
	publishErr   error

	next       int // the number that the subscriber expects
	lost, gaps int
	pause      time.Duration // the longest time between two deliveries
	receiveErr error
}

// noDeadlineConn has no read deadline, since a fault may outlast redistest.Patience.
type noDeadlineConn struct{ net.Conn }

func (noDeadlineConn) SetReadDeadline(time.Time) error { return nil }

var flows atomic.Int32

// startFlow returns once the first message has arrived.
func startFlow(from, to *node, shape load) *flow {
	from.t.Helper()
	f := newFlow(from, to, shape)
	f.begin(from)
	f.awaitDelivery(1)
	return f
}

// newFlow subscribes, and leaves publishing to begin.
func newFlow(from, to *node, shape load) *flow {
	from.t.Helper()
	shape.size, shape.rate = cmp.Or(shape.size, 128), cmp.Or(shape.rate, steadyRate)
	f := &flow{
		load: shape, t: from.t, origin: from.name, stopped: make(chan struct{}),
		channel: fmt.Sprintf("%s-to-%s-%d", from.name, to.name, flows.Add(1)),
		padding: strings.Repeat("x", shape.size-seqDigits),
	}
	subscriber := to.subscriber(f.channel, eventsChannel).Conn
	must(f.t, subscriber.Socket.SetReadDeadline(time.Time{}))
	subscriber.Socket = noDeadlineConn{subscriber.Socket}
	f.serve(subscriber, func() {
		err := f.receive(subscriber)
		f.update(func() { f.receiveErr = err })
	})
	return f
}

func (f *flow) begin(from *node) {
	publisher := from.dial().Conn
	f.serve(publisher, func() {
		defer close(f.stopped)
		err := f.publish(publisher)
		f.update(func() { f.publishErr = err })
	})
}

// serve runs a goroutine that is ended with the test, by closing its connection.
func (f *flow) serve(conn *redistest.Conn, run func()) {
	var running sync.WaitGroup
	running.Go(run)
	f.t.Cleanup(func() {
		f.stopping.Store(true)
		conn.Close()
		running.Wait()
	})
}

func (f *flow) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *flow) seen() flowCounts {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flowCounts
}

func (f *flow) publish(conn *redistest.Conn) error {
	var batch []byte
	for began, sent := time.Now(), 0; !f.stopping.Load() && (f.count == 0 || sent < f.count); {
		due := min(int(time.Since(began).Seconds()*float64(f.rate)), sent+maxBatch)
		if f.count > 0 {
			due = min(due, f.count)
		}
		if f.window > 0 {
			due = min(due, f.seen().next+f.window)
		}
		if due <= sent {
			time.Sleep(2 * time.Millisecond)
			continue
		}
		batch = batch[:0]
		for seq := sent; seq < due; seq++ {
			batch = append(batch, redistest.Encode("PUBLISH", f.channel, fmt.Sprintf("%0*d", seqDigits, seq)+f.padding)...)
		}
		asked := time.Now()
		if err := conn.Write(batch); err != nil {
			return err
		}
		for ; sent < due; sent++ {
			reply, err := conn.Read()
			if err != nil {
				return err
			}
			if reply.Type != ':' {
				return fmt.Errorf("PUBLISH answered %v", reply)
			}
			f.update(func() { f.acknowledged, f.held = sent+1, max(f.held, time.Since(asked)) })
		}
	}
	return nil
}

func (f *flow) receive(conn *redistest.Conn) error {
	var first, last time.Time
	for next, warned := 0, false; ; {
		frame, err := conn.Read()
		if err != nil {
			return err
		}
		payload := frame.Items[2].Text
		if frame.Items[1].Text == eventsChannel {
			if strings.HasPrefix(payload, fmt.Sprintf(`{"event":"gap","node":%q`, f.origin)) {
				warned = true
				f.update(func() { f.gaps++ })
			}
			continue
		}
		seq, err := strconv.Atoi(strings.TrimSuffix(payload, f.padding))
		switch {
		case err != nil || len(payload) != f.size:
			return fmt.Errorf("message %d is damaged: %.40q", next, payload)
		case seq < next:
			return fmt.Errorf("message %d came after %d", seq, next-1)
		case seq > next && !warned:
			return fmt.Errorf("messages %d to %d were lost in silence", next, seq-1)
		}
		now := time.Now()
		if first.IsZero() {
			first, last = now, now
		}
		f.update(func() { f.next, f.lost, f.pause = seq+1, f.lost+seq-next, max(f.pause, now.Sub(last)) })
		next, last, warned = seq+1, now, false
		if f.drainRate > 0 {
			time.Sleep(time.Until(first.Add(time.Duration(next) * time.Second / time.Duration(f.drainRate))))
		}
	}
}

// awaitDelivery waits until the subscriber is past so many messages.
func (f *flow) awaitDelivery(count int) {
	f.t.Helper()
	redistest.Eventually(f.t, fmt.Sprintf("%d messages on %s", count, f.channel), func() bool {
		seen := f.seen()
		if seen.next < count && seen.receiveErr != nil {
			f.t.Fatalf("the subscriber of %s, at %d of %d: %v", f.channel, seen.next, count, seen.receiveErr)
		}
		return seen.next >= count
	})
}

// advance waits for so many messages beyond those published by now.
func (f *flow) advance(count int) {
	f.t.Helper()
	f.awaitDelivery(f.seen().acknowledged + count)
}

// drain stops a publisher that has no count, and waits for the last message acknowledged.
func (f *flow) drain() flowCounts {
	f.t.Helper()
	f.stopping.Store(f.count == 0)
	<-f.stopped
	f.awaitDelivery(f.seen().acknowledged)
	return f.seen()
}

// expectWhole drains the flow, and checks that nothing was lost or said to be.
func (f *flow) expectWhole() flowCounts {
	f.t.Helper()
	seen := f.drain()
	if seen.lost > 0 || seen.gaps > 0 || seen.publishErr != nil || seen.receiveErr != nil {
		f.t.Errorf("%s is not whole: %d lost, %d gaps, publisher %v, subscriber %v",
			f.channel, seen.lost, seen.gaps, seen.publishErr, seen.receiveErr)
	}
	return seen
}

func (s flowCounts) String() string {
	return fmt.Sprintf("%d of %d lost, %d gaps", s.lost, s.acknowledged, s.gaps)
}
