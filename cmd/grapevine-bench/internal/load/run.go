package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// dialers is how many subscribers connect at once: few enough for any
// server's accept queue.
const dialers = 32

// Target is a running system.
type Target struct {
	Protocol wire.Protocol
	// Addrs has a client address for each node: A, B and so on.
	Addrs []string
	// PIDs are the servers' processes on this machine. Without them there are
	// no figures for CPU or memory.
	PIDs []int
	// BrokerPIDs are processes that the servers pass messages through. Their CPU counts, and their memory does not.
	BrokerPIDs []int
	// TLS, if set, is what clients connect with.
	TLS *tls.Config
}

// Timing sets the length of a run.
type Timing struct {
	// Duration is how long the timed publishing, or the idling, lasts.
	Duration time.Duration
	// Patience is how long the run may make no progress before it fails.
	Patience time.Duration
}

// run is one workload on one target.
type run struct {
	target Target
	frames *frames
	// fail ends the run, and with it every connection. The first cause is kept.
	fail context.CancelCauseFunc
	// background has the readers and the watchdog, which end with the run.
	background sync.WaitGroup
	// progress is set by anything that moves, and cleared by the watchdog.
	progress atomic.Bool
	// stallCause says what it would mean if nothing moved now.
	stallCause atomic.Pointer[string]

	// These are fixed once connect has returned.
	publishers  []*publisher
	subscribers []*conn
	reconnected time.Duration
}

// Run measures one workload. Any message that is lost, repeated, reordered or
// damaged is an error.
func Run(ctx context.Context, target Target, w Workload, timing Timing) (sample Sample, err error) {
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		if w.Kind == Idle {
			sample, err = r.measureMemory(ctx, w, timing.Duration)
		} else if err = r.connect(ctx, w); err == nil {
			sample, err = r.measureTraffic(ctx, timing.Duration)
		}
		if err != nil {
			return err
		}
		if secure := r.publishers[0].conn.secure; secure != nil {
			sample.TLS = secure.negotiated()
		}
		// One more batch shows up any repeat of the last message measured, and
		// any idle subscriber that was dropped.
		return r.publish(ctx, 0)
	})
	return sample, err
}

// supervise does the work under a watchdog, then closes its connections. It
// returns the first thing that went wrong.
func supervise(ctx context.Context, target Target, patience time.Duration, work func(context.Context, *run) error) error {
	r := &run{target: target}
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.background.Wait()
	defer r.fail(nil)
	r.setStallCause("the servers did not answer")
	r.background.Go(func() { r.watch(ctx, patience) })
	if err := work(ctx, r); err != nil {
		r.fail(err)
	}
	return context.Cause(ctx)
}

// setStallCause tells the watchdog what a stall means from here on; "" allows one.
func (r *run) setStallCause(stallCause string) {
	r.progress.Store(true)
	r.stallCause.Store(&stallCause)
}

func (r *run) watch(ctx context.Context, patience time.Duration) {
	const checks = 8
	for quiet := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(patience / checks):
		}
		if stallCause := *r.stallCause.Load(); r.progress.Swap(false) || stallCause == "" {
			quiet = 0
		} else if quiet++; quiet == checks {
			r.fail(fmt.Errorf("%s (waited %s)", stallCause, patience))
		}
	}
}

// pause lets time pass, which is no stall.
func (r *run) pause(ctx context.Context, duration time.Duration) error {
	r.setStallCause("")
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// connect opens the workload's clients and returns when they are ready to be timed.
func (r *run) connect(ctx context.Context, w Workload) error {
	addrs := w.subscribers(r.target.Addrs)
	r.frames = newFrames(w, r.target.Protocol, len(addrs))
	r.subscribers = make([]*conn, len(addrs))
	if err := r.subscribe(ctx, addrs, dialers); err != nil {
		return err
	}
	if w.reconnects {
		start := time.Now()
		if err := r.subscribe(ctx, addrs, len(addrs)); err != nil {
			return err
		}
		r.reconnected = time.Since(start)
	}
	if err := r.connectPublishers(ctx, w.publishers(r.target.Addrs), len(addrs)); err != nil {
		return err
	}
	sources := r.sources()
	for number, c := range r.subscribers {
		deliveries := newChecker(r.frames, number, sources)
		r.background.Go(func() { r.fail(fmt.Errorf("subscriber on %w", c.receive(deliveries))) })
	}
	r.setStallCause("messages do not pass between all of the nodes; are they one cluster?")
	return awaitInterest(ctx, r.target)
}

// connectPublishers opens a publisher at each address.
func (r *run) connectPublishers(ctx context.Context, addrs []string, subscribers int) error {
	w := r.frames.Workload
	for number, addr := range addrs {
		c, err := dial(ctx, r.target, addr)
		if err != nil {
			return err
		}
		p := newPublisher(c, r.frames, number, newWindow(w.Window/w.Batch, r.frames.receivers(subscribers)), &r.progress)
		p.channel = r.frames.firstChannel(number, len(addrs))
		r.publishers = append(r.publishers, p)
		if w.Kind == Pipelined && w.reply == "" || w.Kind == Idle {
			r.background.Go(func() { r.fail(fmt.Errorf("publisher on %w", c.read(c.scan))) })
		}
	}
	return nil
}

func (r *run) sources() (sources []*source) {
	for _, p := range r.publishers {
		sources = append(sources, &p.source)
	}
	return sources
}

// subscribe gives each subscriber a new connection, in place of any that it has.
func (r *run) subscribe(ctx context.Context, addrs []string, atOnce int) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for number, addr := range addrs {
		group.Go(func() error {
			if old := r.subscribers[number]; old != nil {
				_ = old.socket.Close()
			}
			c, err := dial(ctx, r.target, addr)
			if err == nil {
				err = c.subscribe(r.frames.subscriptionsOf(number))
			}
			if err != nil {
				r.fail(fmt.Errorf("subscribing: %w", err))
			}
			r.subscribers[number] = c
			r.progress.Store(true)
			return err
		})
	}
	return group.Wait()
}

// publish runs the publishers for a while, and waits for every delivery.
func (r *run) publish(ctx context.Context, duration time.Duration) error {
	r.setStallCause("a message or its reply was lost: the rest never came")
	deadline := time.Now().Add(duration)
	var publishing sync.WaitGroup
	for _, p := range r.publishers {
		publishing.Go(func() {
			if err := p.publish(ctx, deadline); err != nil {
				// The context may be that of a run inside this one, whose failure is then the cause.
				r.fail(cmp.Or(context.Cause(ctx), fmt.Errorf("publishing: %w", err)))
			}
		})
	}
	publishing.Wait()
	return ctx.Err()
}
