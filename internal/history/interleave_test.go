package history

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

// The store changes between the holds of each read and wait, and its backlog is worked off only in part.
func TestReadsAndWaitsSurviveChangesBetweenHolds(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, seed)
				n := m.nodes[0]
				n.meter.stepsPerHold = 1 + m.random.IntN(8)
				many := &modelReader{cursor: m.readers[0].cursor, patterns: []string{"k4?"}}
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
				for range 200 {
					for range 12 {
						disturb()
					}
					m.readAmidChanges(m.readers[m.random.IntN(len(m.readers))], n, disturb)
				}
			})
		})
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
	var completeBefore, highestFloor [modelOrigins]int
	noteFloors := func() {
		for origin := range highestFloor {
			floor, _ := span(n, origin)
			highestFloor[origin] = max(highestFloor[origin], floor)
		}
	}
	for origin := range completeBefore {
		_, completeBefore[origin] = span(n, origin)
	}
	limit := 1 + m.random.IntN(1<<m.random.IntN(7))
	page := n.readWhile(from, r.selection, limit, func() { noteFloors(); disturb() })
	noteFloors()
	if r.cursor = page.Next.String(); page.Gap {
		m.passGap(r, n)
		return
	}

	// Only what the last gap covered may be left out, and only if it is gone.
	owed := func(origin, through int) []place {
		return slices.DeleteFunc(m.owed(r, origin, through), func(p place) bool { return p.seq <= r.excused[origin] })
	}
	for origin, floor := range highestFloor {
		r.excused[origin] = max(r.excused[origin], min(floor, r.covered[origin]))
	}
	r.covered = [modelOrigins]int{}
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
		if record := m.owed(r, p.origin, p.seq); !slices.Equal(got, record) {
			m.Fatalf("message %d is in a record of %v, of which the page has %v", i, record, got)
		}
		if r.next[p.origin].index = p.index + 1; p == got[len(got)-1] {
			r.next[p.origin] = place{p.origin, p.seq + 1, 0}
		}
	}
	for origin, through := range completeBefore {
		rest := owed(origin, through)
		if len(rest) > 0 && len(page.Messages) < limit && (page.Empty() || !n.read(m, r.cursor, r.selection, 1).Gap) {
			m.Fatalf("a page of %d messages, with a limit of %d, stops before %v and no gap follows", len(page.Messages), limit, rest[0])
		}
	}
	if page.Empty() {
		for origin, seq := range r.excused {
			if first := (place{origin, seq + 1, 0}); r.next[origin].before(first) && len(m.owed(r, origin, seq)) > 0 {
				r.next[origin] = first
			}
		}
		r.waitsOn, r.woken = n, false
		n.locked(func() { r.waiter = n.Wait(page.Next, r.selection, func() { r.woken = true }) })
	}
}
