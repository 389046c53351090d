package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// RoomSize is how many members share a room in RunResume, and SteadyRate
	// how many messages a second go to all rooms together.
	RoomSize, SteadyRate = 100, 150
)

// Resumed is the result of RunResume.
type Resumed struct {
	// Clients is how many were on the node that was killed.
	Clients int
	// Elapsed runs from the kill until the last of them had caught up.
	Elapsed time.Duration
	// Recovered is how many deliveries they lacked on reconnecting, and Retries how many of their attempts failed.
	Recovered, Retries int
	// Leaves is how many such events all members got.
	Leaves int
}

// outage is a RunResume in progress.
type outage struct {
	*run
	// survivors are the addresses of all nodes but the last.
	survivors []string
	killed    atomic.Bool
	// written counts each publisher's messages.
	written            []atomic.Int64
	caughtUp           milestone
	recovered, retries atomic.Int64
}

// RunResume spreads members of rooms over a Grapevine that keeps their
// channels, publishes steadily on all nodes but the last, and has kill end that
// one. Its members reconnect to the others with their cursors. The publishing
// lasts timing.Duration before the kill, and as long after they have caught up.
// Any member's missing or repeating a message is an error.
func RunResume(ctx context.Context, target Target, members int, timing Timing, kill func()) (result Resumed, err error) {
	rooms, nodes := (members+RoomSize-1)/RoomSize, len(target.Addrs)
	// Members take the rooms in turn, and a room's members the nodes.
	nodeOf := func(number int) int { return (number/rooms + number%rooms) % nodes }
	for number := range members {
		if nodeOf(number) == nodes-1 {
			result.Clients++
		}
	}
	o := &outage{survivors: target.Addrs[:nodes-1], written: make([]atomic.Int64, nodes-1), caughtUp: make(milestone, result.Clients)}
	// The window is minutes long, so that absent members do not hold up the publishers.
	w := Workload{Payload: 128, Batch: rooms, Window: rooms * (1 + 120*SteadyRate/rooms), channels: rooms}
	all := make([]atomic.Pointer[member], members)
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		o.run, r.frames = r, newFrames(w, target.Protocol, members)
		if err := r.connectPublishers(ctx, o.survivors, members); err != nil {
			return err
		}
		err := r.admit(ctx, members, Joiners, func(number int, entered func()) error {
			m := &member{run: r, user: newUser(), room: r.frames.subscriptionsOf(number)[0].Name, deliveries: newChecker(r.frames, number, r.sources())}
			all[number].Store(m)
			return o.attend(ctx, m, nodeOf(number), entered)
		})
		if err != nil {
			return err
		}
		stop := o.publishSteadily(ctx)
		defer stop()
		if err := r.pause(ctx, timing.Duration); err != nil {
			return err
		}
		o.killed.Store(true)
		start := time.Now()
		kill()
		if err := r.await(ctx, o.caughtUp, "some of the killed node's clients never caught up"); err != nil {
			return err
		}
		result.Elapsed = time.Since(start)
		if err := r.pause(ctx, timing.Duration); err != nil {
			return err
		}
		r.setStallCause("the publishers are held up")
		stop()
		err = r.publish(ctx, 0) // This waits until everybody has everything.
		for i := range all {    // The leaves at the end of the run do not count.
			result.Leaves += int(all[i].Load().leaves.Load())
		}
		return err
	})
	result.Recovered, result.Retries = int(o.recovered.Load()), int(o.retries.Load())
	return result, err
}

// publishSteadily has the publishers trickle until stop is called, which waits for them.
func (o *outage) publishSteadily(ctx context.Context) (stop func()) {
	var stopping atomic.Bool
	var publishing sync.WaitGroup
	for number, p := range o.publishers {
		publishing.Go(func() {
			pace := time.NewTicker(time.Duration(len(o.publishers)) * time.Second / SteadyRate)
			defer pace.Stop()
			for !stopping.Load() {
				if err := p.trickle(ctx, pace.C, &o.written[number]); err != nil {
					o.fail(fmt.Errorf("publishing: %w", err))
					return
				}
			}
		})
	}
	return func() {
		stopping.Store(true)
		publishing.Wait()
	}
}

// attend keeps a member in its room until the run ends.
func (o *outage) attend(ctx context.Context, m *member, node int, entered func()) error {
	m.changed = func() error {
		if m.listed {
			entered()
		}
		return nil
	}
	doomed := node == len(o.survivors)
	err := m.enter(ctx, o.target.Addrs[node], doomed)
	if !doomed || !o.killed.Load() {
		return fmt.Errorf("a member of a running node: %w", err)
	}
	for attempt := range maxAttempts {
		if err := backOff(ctx, attempt); err != nil {
			return err
		}
		var back bool
		if back, err = o.resume(ctx, m); back {
			return fmt.Errorf("a member that had resumed: %w", err)
		}
		o.retries.Add(1)
	}
	return errors.Join(fmt.Errorf("a member failed to resume %d times", maxAttempts), err)
}

// resume attends on a surviving node. The member has caught up once it has the list
// of members, and every message that was published before its subscribe was confirmed.
func (o *outage) resume(ctx context.Context, m *member) (caughtUp bool, err error) {
	lacked := m.deliveries.lacks(o.published())
	var goal []int
	m.changed = func() error {
		if m.confirmed && goal == nil {
			goal = o.published()
		}
		if !caughtUp && goal != nil && m.listed && m.deliveries.lacks(goal) == 0 {
			caughtUp = true
			o.recovered.Add(int64(lacked))
			o.caughtUp.reach()
		}
		return nil
	}
	err = m.attend(ctx, o.survivors[rand.N(len(o.survivors))], false)
	return caughtUp, err
}

func (o *outage) published() []int {
	counts := make([]int, len(o.written))
	for i := range counts {
		counts[i] = int(o.written[i].Load())
	}
	return counts
}
