package load

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A step costs mostly system calls and wake-ups, so few large steps keep a soak's use of the processor low.
const (
	soakPace  = 200 * time.Millisecond
	churnPace = 40 * time.Millisecond
)

// SoakTargets are three ways into one Grapevine cluster that shares its keys.
type SoakTargets struct{ Plain, TLS, Browsers Target }

// Activity is one kind of a soak's traffic.
type Activity struct {
	// Name says what Done counts.
	Name string
	done atomic.Int64

	// pace is the time from one step to the next.
	pace time.Duration
	// step does a little of the traffic, checks all that comes back, and returns
	// how much it did. The connections that it opens end with ctx at the latest.
	step func(ctx context.Context) (int, error)
}

// Done returns how much has been done and checked so far.
func (a *Activity) Done() int64 { return a.done.Load() }

// Soak keeps up mixed traffic at a modest pace until watch returns. By the time
// that watch is called, there are as many connections as there will be later. A
// wrong or missing reply or delivery ends its context, and is returned.
func Soak(ctx context.Context, targets SoakTargets, churners int, patience time.Duration, watch func(context.Context, []*Activity) error) error {
	return Hold(ctx, targets.Plain, smallRooms(), patience, func(ctx context.Context, rooms Session) error {
		return Hold(ctx, targets.Browsers, browserRooms(), patience, func(ctx context.Context, browsers Session) error {
			return supervise(ctx, targets.Plain, patience, func(ctx context.Context, r *run) error {
				activities, err := r.openActivities(ctx, targets, churners)
				if err != nil {
					return err
				}
				activities = append([]*Activity{
					{Name: "messages", pace: soakPace, step: rooms.Step},
					{Name: "WebSocket messages", pace: soakPace, step: browsers.Step},
				}, activities...)

				r.setStallCause("") // Each activity times its own steps.
				stop := make(chan struct{})
				var running sync.WaitGroup
				defer running.Wait()
				defer close(stop)
				for _, a := range activities {
					running.Go(func() { a.repeat(ctx, stop, patience, r.fail) })
				}
				return watch(ctx, activities)
			})
		})
	})
}

// openActivities connects the clients of the activities that are no Workload.
func (r *run) openActivities(ctx context.Context, targets SoakTargets, churners int) ([]*Activity, error) {
	plain, err := r.openChurn(ctx, targets.Plain, churners)
	if err != nil {
		return nil, fmt.Errorf("subscribers: %w", err)
	}
	secure, err := r.openChurn(ctx, targets.TLS, churners/10+1)
	if err != nil {
		return nil, fmt.Errorf("TLS subscribers: %w", err)
	}
	visits, err := r.openVisits(ctx, targets.Browsers)
	if err != nil {
		return nil, fmt.Errorf("WebSocket visits: %w", err)
	}
	scripts, err := r.openScripts(ctx)
	if err != nil {
		return nil, fmt.Errorf("scripts: %w", err)
	}
	keys, err := r.openSharedKeys(ctx)
	if err != nil {
		return nil, fmt.Errorf("commands on keys: %w", err)
	}
	return []*Activity{
		{Name: "subscribers", pace: churnPace, step: plain.step},
		{Name: "TLS subscribers", pace: soakPace, step: secure.step},
		{Name: "WebSocket visits", pace: soakPace, step: visits.step},
		{Name: "scripts", pace: soakPace, step: scripts.step},
		{Name: "commands on keys", pace: soakPace, step: keys.step},
	}, nil
}

// repeat takes steps until stop is closed or one fails. Calling fail must end ctx.
func (a *Activity) repeat(ctx context.Context, stop <-chan struct{}, patience time.Duration, fail context.CancelCauseFunc) {
	ticks := time.NewTicker(a.pace)
	defer ticks.Stop()
	for {
		stall := time.AfterFunc(patience, func() {
			fail(fmt.Errorf("%s: a reply or a delivery never came (waited %s)", a.Name, patience))
		})
		done, err := a.step(ctx)
		if stall.Stop(); err != nil {
			fail(fmt.Errorf("%s: %w", a.Name, err))
			return
		}
		a.done.Add(int64(done))
		select {
		case <-stop:
			return
		case <-ticks.C:
		}
	}
}

// smallRooms is a small rooms workload, for publishing a batch at a time.
func smallRooms() Workload {
	return Workload{
		Payload: 128, Batch: 600, Window: 600,
		publishers: onePerNode, subscribers: spread(30), channels: 300, reply: integerReply(1),
	}
}

// browserRooms is a smaller one, on other channels.
func browserRooms() Workload {
	return Workload{
		Payload: 128, Batch: 60, Window: 60,
		publishers: onePerNode, subscribers: spread(15), channels: 30, names: apart, reply: `{"id":1,"receivers":1}` + "\n",
	}
}
