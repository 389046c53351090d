package history

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// The store changes between the holds of each read and wait, and its backlog is worked off only in part.
func TestReadsAndWaitsSurviveChangesBetweenHolds(t *testing.T) {
	redistest.Long(t)
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, seed)
				n := m.nodes[0]
				n.meter.stepsPerHold = 1 + m.random.IntN(8)
				many := &modelReader{cursor: m.readers[0].cursor, patterns: []string{"k4?"}, excused: map[place]bool{}}
				for i := range 40 {
					many.channels = append(many.channels, fmt.Sprint("k", 100+i))
				}
				many.selection = Select(many.channels, many.patterns)
				m.readers = append(m.readers, many)
				disturb := func() {
					switch m.random.IntN(12) {
					case 0:
						m.change(m.nodes[1+m.random.IntN(2)])
					case 1:
						m.change(n)
					case 2:
						n.locked(func() { n.processBacklog() })
					}
				}
				for round := range 200 {
					for range 12 {
						disturb()
					}
					m.readAmidChanges(m.readers[m.random.IntN(len(m.readers))], n, disturb)
					if round%10 == 0 {
						m.startAmidChanges(m.readers[m.random.IntN(len(m.readers))], n, disturb)
					}
				}
			})
		})
	}
}

// startAmidChanges checks the first page of a new reader with another's selection. Unless it
// is a gap, it has whole records, and of each channel and origin a run without a hole.
func (m *model) startAmidChanges(like *modelReader, n *testNode, disturb func()) {
	var from Cursor
	for search, done := n.BeginLast(like.selection, 1<<20), m.random.IntN(2) == 0; !done; disturb() {
		n.locked(func() { from, done = search.Step() })
	}
	page := n.readWhile(from, like.selection, 1+m.random.IntN(100), disturb)
	type run struct {
		origin  int
		channel string
	}
	given, records, first, last := map[place]bool{}, map[place]bool{}, map[run]place{}, map[run]place{}
	for _, message := range page.Messages {
		p := m.places[string(message.Payload)]
		r := run{p.origin, message.Channel}
		if given[p], records[place{p.origin, p.seq, 0}], last[r] = true, true, p; first[r] == (place{}) {
			first[r] = p
		}
	}
	for origin := range modelOrigins {
		for _, p := range m.owed(&modelReader{channels: like.channels, patterns: like.patterns}, origin, len(m.records[origin])) {
			r := run{origin, m.records[origin][p.seq-1][p.index].Channel}
			if !given[p] && (records[place{origin, p.seq, 0}] || first[r].before(p) && p.before(last[r])) {
				m.Fatalf("the first page from %v lacks %v", from, p)
			}
		}
	}
}

func (m *model) readAmidChanges(r *modelReader, n *testNode, disturb func()) {
	if r.waiter != nil && m.random.IntN(2) == 0 {
		m.endWait(r)
	} else if r.waiter != nil { // as on a timeout, when a wakeup may be on its way
		n.locked(func() { n.EndWait(r.waiter) })
		r.cursor, r.waiter = r.waiter.Cursor.String(), nil
	}
	from, err := ParseCursor(r.cursor)
	if err != nil {
		m.Fatal(err)
	}
	var completeBefore [modelOrigins]int
	for origin := range completeBefore {
		_, completeBefore[origin] = reach(n, origin)
	}
	limit := 1 + m.random.IntN(1<<m.random.IntN(7))
	stamp := n.lastStamp
	// Only what the last gap covered may be left out, and only if it is gone.
	excuse := func() {
		if r.covered != [modelOrigins]int{} {
			r.excuse(m.gone(r, n, r.covered))
		}
	}
	excuse()
	excusedAt := stamp
	page := n.readWhile(from, r.selection, limit, func() {
		if n.lastStamp != excusedAt { // a fetch may bring back what is gone now
			excusedAt = n.lastStamp
			excuse()
		}
		disturb()
	})
	excuse()
	if r.cursor = page.Next.String(); page.Gap {
		m.passGap(r, n)
		return
	}

	r.covered = [modelOrigins]int{}
	owed := func(origin, through int) []place { return m.owed(r, origin, through) }
	for i, message := range page.Messages {
		p := m.places[string(message.Payload)]
		if p.before(r.next[p.origin]) || !r.wants(message.Channel) || len(owed(p.origin, p.seq-1)) > 0 {
			m.Fatalf("got %v after %v, with %v owed", p, r.next[p.origin], owed(p.origin, p.seq-1))
		}
		r.next[p.origin] = place{p.origin, p.seq, 0}
		var got []place
		for _, other := range page.Messages {
			if q := m.places[string(other.Payload)]; q.origin == p.origin && q.seq == p.seq {
				got = append(got, q)
			}
		}
		if record := owed(p.origin, p.seq); slices.ContainsFunc(record, func(q place) bool { return !slices.Contains(got, q) }) {
			m.Fatalf("message %d is in a record of %v, of which the page has %v", i, record, got)
		}
		if r.next[p.origin].index = p.index + 1; p == got[len(got)-1] {
			r.next[p.origin] = place{p.origin, p.seq + 1, 0}
		}
	}
	for origin, through := range completeBefore {
		rest := owed(origin, through)
		if len(rest) > 0 && len(page.Messages) < limit && (page.Empty() || n.lastStamp == stamp) {
			m.Fatalf("a page of %d messages, with a limit of %d, stops before %v though nothing was dropped meanwhile", len(page.Messages), limit, rest[0])
		}
	}
	if page.Empty() {
		r.waitsOn, r.woken = n, false
		n.locked(func() { r.waiter = n.Wait(page.Next, r.selection, func() { r.woken = true }) })
	}
}

func TestLastDoesNotStartWithinARecordThatIsTornDuringItsSearch(t *testing.T) {
	for steps := range 12 {
		n := newTestNode(100, 8<<10)
		n.link(1, 0)
		n.deliver(1, Message{Channel: "k0", Payload: make([]byte, 5<<10)}, Message{Channel: "k1", Payload: []byte("second")})
		n.meter.stepsPerHold = 1
		selection := Select([]string{"k0", "k1"}, nil)
		var from Cursor
		for search, done, step := n.BeginLast(selection, 100), false, 0; !done; step++ {
			if n.locked(func() { from, done = search.Step() }); step == steps {
				n.deliver(1, Message{Channel: "k2", Payload: make([]byte, 3<<10)})
				n.finishBacklog()
			}
		}
		if page := n.read(t, from.String(), selection, 100); len(page.Messages) == 1 {
			t.Errorf("torn after %d steps: got only %q, and no gap", steps, page.Messages[0].Payload)
		}
	}
}

func TestLastDoesNotExcuseARecordThatCameAndWasTornDuringItsSearch(t *testing.T) {
	n := newTestNode(100, 8<<10)
	n.link(1, 0)
	n.deliver(1, Message{Channel: "k1", Payload: []byte("earlier")})
	n.meter.stepsPerHold = 1
	selection := Select([]string{"k0", "k1"}, nil)
	var from Cursor
	for search, done, step := n.BeginLast(selection, 100), false, 0; !done; step++ {
		if n.locked(func() { from, done = search.Step() }); step == 2 {
			n.deliver(1, Message{Channel: "k0", Payload: make([]byte, 9<<10)}, Message{Channel: "k1", Payload: []byte("second")})
			n.finishBacklog()
		}
	}
	if page := n.read(t, from.String(), selection, 100); !page.Gap {
		t.Errorf("got %d messages, and no gap", len(page.Messages))
	}
}
