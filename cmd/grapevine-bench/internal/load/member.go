package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// cursorField comes last in the messages of a kept channel, and in the reply to a subscribe to one.
const cursorField = `,"cursor":"`

const (
	// FirstBackoff is the longest wait before a first reconnect.
	FirstBackoff = 500 * time.Millisecond
	maxAttempts  = 5
)

// backOff waits as grapevine.js does after that many failed reconnects.
func backOff(ctx context.Context, failures int) error {
	longest := FirstBackoff << failures
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(longest - rand.N(longest*4/5)):
		return nil
	}
}

// member is a Grapevine user who is subscribed to one room with presence, on
// one connection after another. One goroutine owns it.
type member struct {
	run        *run
	user, room string
	// deliveries is nil in a room without messages.
	deliveries *checker
	// changed is called after each read.
	changed func() error

	conn   *conn
	cursor []byte
	// leaves counts the events on all of its connections.
	leaves atomic.Int64
	// lastJoin is the latest such event.
	lastJoin []byte
	visit
}

// visit is what a member has had on its current connection.
type visit struct {
	// confirmed is set by the reply to the subscribe, and listed by the list of members.
	confirmed, listed bool
	delivered         bool
	// present is how many members it knows of.
	present int
}

// enter is a member's first attend. It tries again if it cannot connect: while
// rooms fill, a busy generator can miss a node's deadline for the handshake.
func (m *member) enter(ctx context.Context, addr string, seesEnd bool) error {
	for attempt := 0; ; attempt++ {
		err := m.attend(ctx, addr, seesEnd)
		if m.conn != nil || attempt == maxAttempts || backOff(ctx, attempt) != nil {
			return err
		}
	}
}

// attend connects, subscribes from the member's cursor, and reads until the
// connection fails. Wrong input also fails the run. With seesEnd, a
// connection's end is noticed even if it comes together with data.
func (m *member) attend(ctx context.Context, addr string, seesEnd bool) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	c, err := dialAs(ctx, m.run.target, addr, m.user)
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	c.readsUntilEmpty, m.conn, m.visit = seesEnd, c, visit{}
	if err := c.write(wire.GrapevineWS{}.Enter(m.room, m.cursor)); err != nil {
		return err
	}
	return c.read(func(data []byte) (int, error) {
		whole := data[:bytes.LastIndexByte(data, '\n')+1]
		for line := range bytes.Lines(whole) {
			if err := m.take(line); err != nil {
				if !bytes.Contains(line, []byte(`"code":"unavailable"`)) {
					m.run.fail(fmt.Errorf("member of %s on %s: %w", m.room, addr, err))
				}
				return 0, err
			}
		}
		return len(whole), m.changed()
	})
}

func (m *member) take(line []byte) error {
	starts := func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }
	switch {
	case starts(`{"event":"join",`) && m.listed:
		m.present++
		m.lastJoin = append(m.lastJoin[:0], line...)
	case starts(`{"event":"leave",`) && m.listed:
		m.present--
		m.leaves.Add(1)
	case starts(`{"event":"presence",`):
		m.listed, m.present = true, bytes.Count(line, []byte(`"user":`))
		m.conn.leftover = nil // Every member would otherwise keep room for a whole list.
	case starts(`{"channel":`) && m.deliveries != nil:
		return m.takeMessage(line)
	case string(line) == `{"event":"gap"}`+"\n":
		// This concerns only channels that are not kept.
	default:
		if found, err := m.conn.protocol.Scan(line); err != nil || found.Replies == 0 {
			return fmt.Errorf("the server said %.200q", line)
		}
		// A message that overtook the reply has the later cursor.
		if m.confirmed = true; !m.delivered {
			m.cutCursor(line)
		}
	}
	return nil
}

func (m *member) takeMessage(line []byte) error {
	m.delivered = true
	bare, found := m.cutCursor(line)
	if !found {
		return errors.New("a message had no cursor")
	}
	used, err := m.deliveries.check(bare)
	if err == nil && used != len(bare) {
		return damaged(bare)
	}
	return err
}

// cutCursor keeps a line's cursor, and rewrites the line as it would be without one.
func (m *member) cutCursor(line []byte) (bare []byte, found bool) {
	before, after, found := bytes.Cut(line, []byte(cursorField))
	if !found {
		return line, false
	}
	m.cursor = append(m.cursor[:0], bytes.TrimSuffix(after, []byte("\"}\n"))...)
	return append(before, "}\n"...), true
}

// admit starts a goroutine for each of some members, with at most atOnce of
// them yet to call entered, which they may call repeatedly. It returns when all have.
func (r *run) admit(ctx context.Context, members, atOnce int, attend func(number int, entered func()) error) error {
	entering := make(chan struct{}, atOnce)
	for number := range members + atOnce {
		select {
		case entering <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		if r.progress.Store(true); number < members {
			r.background.Go(func() { r.fail(attend(number, sync.OnceFunc(func() { <-entering }))) })
		}
	}
	return nil
}

// milestone is something that each member of a run reaches once. It has room for them all.
type milestone chan struct{}

func (m milestone) reach() { m <- struct{}{} }

// await returns when every member has reached the milestone.
func (r *run) await(ctx context.Context, m milestone, stallCause string) error {
	r.setStallCause(stallCause)
	for range cap(m) {
		select {
		case <-m:
			r.progress.Store(true)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
