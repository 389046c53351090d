package load

import (
	"context"
	"time"
)

// Session is a workload's connected clients, for a caller that has other things
// to do between bursts of publishing. One goroutine at a time may use it.
type Session struct{ run *run }

// Hold connects a workload's clients, calls use, and disconnects them. The
// context that use gets ends at the first faulty delivery.
func Hold(ctx context.Context, target Target, w Workload, patience time.Duration, use func(context.Context, Session) error) error {
	return supervise(ctx, target, patience, func(ctx context.Context, r *run) error {
		if err := r.connect(ctx, w); err != nil {
			return err
		}
		r.setStallCause("")
		if err := use(ctx, Session{r}); err != nil {
			return err
		}
		return r.publish(ctx, 0) // As in Run, this shows up a last repeat.
	})
}

// Measure warms up, then publishes flat out for the duration.
func (s Session) Measure(ctx context.Context, duration time.Duration) (Sample, error) {
	defer s.run.setStallCause("")
	return s.run.measureTraffic(ctx, duration)
}

// Step delivers one batch from each publisher, and returns how many messages that was.
func (s Session) Step(ctx context.Context) (int, error) {
	defer s.run.setStallCause("")
	return len(s.run.publishers) * s.run.frames.Batch, s.run.publish(ctx, 0)
}
