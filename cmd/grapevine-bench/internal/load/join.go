package load

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// Joiners is how many members enter at once while rooms fill.
const Joiners = 256

// Joined is the result of RunJoin.
type Joined struct {
	// Fill runs from the first connection until every member knew of all.
	Fill time.Duration
	// Spread runs from the newcomer's connecting until every member knew of it.
	Spread time.Duration
	// Frames and Bytes are the most that any member got for that, headers included.
	Frames, Bytes int
}

// watcher is a member that notes what it is sent once its room is full.
type watcher struct {
	member
	full, told bool
	// atFull has the connection's counts when the room became full, and latest those after its last read.
	atFull, latest received
}

type received struct {
	frames, bytes int
}

// RunJoin fills one room of a Grapevine with members, who all watch its
// presence, and has one more join. It goes on counting frames for timing.Duration.
func RunJoin(ctx context.Context, target Target, members int, timing Timing) (result Joined, err error) {
	const room = "bench.room"
	watchers, newcomer := make([]watcher, members), newUser()
	full, told := make(milestone, members), make(milestone, members)
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		start := time.Now()
		err := r.admit(ctx, members, Joiners, func(number int, entered func()) error {
			w := &watchers[number]
			w.member = member{run: r, user: newUser(), room: room, changed: func() error {
				if ctx.Err() != nil {
					return ctx.Err() // The leaves at the end of the run do not count.
				}
				if w.listed {
					entered()
				}
				return w.note(members, newcomer, full, told)
			}}
			return w.enter(ctx, target.Addrs[number%len(target.Addrs)], false)
		})
		if err != nil {
			return err
		}
		if err := r.await(ctx, full, "some members never learned of all the others"); err != nil {
			return err
		}
		result.Fill, start = time.Since(start), time.Now()
		last := member{run: r, user: newcomer, room: room, changed: func() error { return nil }}
		r.background.Go(func() { r.fail(last.attend(ctx, target.Addrs[0], false)) })
		if err := r.await(ctx, told, "some members never learned of the newcomer"); err != nil {
			return err
		}
		result.Spread = time.Since(start)
		return r.pause(ctx, timing.Duration)
	})
	if err != nil {
		return Joined{}, err
	}
	for i := range watchers {
		w := &watchers[i]
		result.Frames = max(result.Frames, w.latest.frames-w.atFull.frames)
		result.Bytes = max(result.Bytes, w.latest.bytes-w.atFull.bytes)
	}
	return result, nil
}

func (w *watcher) note(members int, newcomer string, full, told milestone) error {
	if !w.run.progress.Load() {
		w.run.progress.Store(true)
	}
	w.latest = received{w.conn.web.Frames, w.conn.web.Bytes}
	switch {
	case w.leaves.Load() > 0:
		return fmt.Errorf("%s was told of a leave, though nobody left", w.user)
	case w.present > members && !bytes.Contains(w.lastJoin, []byte(newcomer)):
		return fmt.Errorf("%s was told of too many members, at last by %.100q", w.user, w.lastJoin)
	case w.present == members && !w.full:
		w.full, w.atFull = true, w.latest
		full.reach()
	case w.present > members && !w.told:
		w.told = true
		told.reach()
	}
	return nil
}
