package history

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const modelOrigins = 3

var seeds = flag.Uint64("seeds", 60, "how many seeds the model tests run")

// model is everything that was published, three stores that get it at their own
// pace, and readers whose every page is checked against a plain scan.
type model struct {
	*testing.T
	random  *rand.Rand
	records [modelOrigins][][]Message // an origin's boot is its index plus one
	places  map[string]place          // by payload
	nodes   []*testNode
	readers []*modelReader
}

// place is a message's origin, and its order there.
type place struct {
	origin     int
	seq, index int
}

func (p place) before(q place) bool { return p.seq < q.seq || p.seq == q.seq && p.index < q.index }

type modelReader struct {
	channels, patterns []string
	selection          *Selection
	cursor             string
	next               [modelOrigins]place // all that is selected before it was read, or reported as a gap
	covered            [modelOrigins]int   // the records that had arrived when the last read gave a gap; 0 if it gave none
	excused            [modelOrigins]int   // the records that a gap covered and that were gone by the end of the next read

	waitsOn *testNode
	waiter  *Waiter
	woken   bool
}

func (r *modelReader) wants(channel string) bool {
	return channel[0] == 'k' && (slices.Contains(r.channels, channel) || slices.ContainsFunc(r.patterns, func(p string) bool {
		matched, _ := path.Match(p, channel)
		return matched
	}))
}

func TestReadsAgreeWithAScan(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, seed)
				for range 600 {
					m.step()
				}
			})
		})
	}
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), places: map[string]place{}}
	for i := range uint64(3) {
		m.nodes = append(m.nodes, newTestNode(100+i, 8<<10<<m.random.IntN(9)))
		m.nodes[i].meter.stepsPerHold = []int{0, 1, 20}[seed%3]
		for origin := range uint64(modelOrigins) {
			m.nodes[i].link(origin+1, 0)
		}
	}
	m.readers = []*modelReader{
		{patterns: []string{"*"}}, {channels: []string{"k7"}}, {channels: []string{"k0", "k11"}},
		{patterns: []string{"k1*", "k1?", "*3"}}, {channels: []string{"k21", "k5"}, patterns: []string{"k2?"}},
	}
	for _, r := range m.readers {
		r.selection = Select(r.channels, r.patterns)
		r.cursor = m.nodes[0].read(t, "$", r.selection, 1).Next.String()
	}
	return m
}

func (m *model) step() {
	n := m.nodes[m.random.IntN(len(m.nodes))]
	if m.random.IntN(100) < 65 {
		m.change(n)
	} else {
		m.read(m.readers[m.random.IntN(len(m.readers))], n)
	}
	n.finishBacklog()
	if _, size := n.Size(); size > n.options.MaxBytes {
		m.Fatalf("%d bytes are kept, over the bound of %d", size, n.options.MaxBytes)
	}
}

// change publishes, or lets a node receive, meet a hole, fetch or age.
func (m *model) change(n *testNode) {
	origin := m.random.IntN(modelOrigins)
	boot, records := uint64(origin+1), m.records[origin]
	switch roll := m.random.IntN(65); {
	case roll < 20:
		for range 1 + m.random.IntN(1<<m.random.IntN(7)) {
			m.publish(origin)
		}
	case roll < 55:
		for left := m.random.IntN(100); left > 0 && int(n.received[boot]) < len(records); left-- {
			n.deliver(boot, records[n.received[boot]]...)
		}
	case roll < 57:
		n.link(boot, uint64(m.random.IntN(len(records)+1)))
	case roll < 62:
		other := (slices.Index(m.nodes, n) + 1 + m.random.IntN(len(m.nodes)-1)) % len(m.nodes)
		n.peers = map[uint64]*testNode{1: m.nodes[other]}
		n.fetch(m.Context())
	default:
		time.Sleep(time.Duration(m.random.IntN(40_000)) * time.Millisecond)
	}
}

func (m *model) publish(origin int) {
	record := make([]Message, max(1, m.random.IntN(12)-7))
	for i := range record {
		p := place{origin, len(m.records[origin]) + 1, i}
		payload := fmt.Appendf(nil, "%v", p)
		if m.random.IntN(50) == 0 {
			payload = append(payload, bytes.Repeat(payload, m.random.IntN(800))...)
		}
		record[i] = Message{Channel: fmt.Sprintf("%c%d", "kkkx"[m.random.IntN(4)], m.random.IntN(1<<m.random.IntN(9))), Payload: payload}
		m.places[string(payload)] = p
	}
	m.records[origin] = append(m.records[origin], record)
}

// span returns the records of an origin that a node has: those above floor and up to reach.
func span(n *testNode, origin int) (floor, reach int) {
	o := n.origin(uint64(origin + 1))
	return int(o.floor), int(n.completeUpTo(o))
}

// owed scans for the messages that a reader has yet to get, up to a record.
func (m *model) owed(r *modelReader, origin, through int) (places []place) {
	for seq := max(r.next[origin].seq, 1); seq <= through; seq++ {
		for i, message := range m.records[origin][seq-1] {
			if p := (place{origin, seq, i}); !p.before(r.next[origin]) && r.wants(message.Channel) {
				places = append(places, p)
			}
		}
	}
	return places
}

func (m *model) endWait(r *modelReader) {
	r.waitsOn.finishBacklog()
	for origin := range modelOrigins {
		if _, complete := span(r.waitsOn, origin); !r.woken && len(m.owed(r, origin, complete)) > 0 {
			m.Fatalf("a waiter slept through %v", m.owed(r, origin, complete))
		}
	}
	r.waitsOn.locked(func() { r.waitsOn.EndWait(r.waiter) })
	r.cursor, r.waiter = r.waiter.Cursor.String(), nil
}

func (m *model) read(r *modelReader, n *testNode) {
	if r.waiter != nil {
		m.endWait(r)
	}
	n.runInSteps(n.evict)
	limit := 1 + m.random.IntN(1<<m.random.IntN(9))
	page := n.read(m, r.cursor, r.selection, limit)
	if page.Gap {
		m.passGap(r, n)
		r.cursor = page.Next.String()
		return
	}
	var owed [modelOrigins][]place
	for origin := range owed {
		floor, complete := span(n, origin)
		if first := (place{origin, min(floor, r.covered[origin]) + 1, 0}); r.next[origin].before(first) {
			r.next[origin] = first // dropped since the gap, which covered it
		}
		owed[origin] = m.owed(r, origin, complete)
	}
	r.covered = [modelOrigins]int{}
	// A reader of Steps may stop after any message, even within a record.
	stopAt, taken := m.random.IntN(4*len(page.Messages)+1), 0
	r.cursor = page.Next.String()
	var last place
	for message, cursor := range page.Steps() {
		p := m.places[string(message.Payload)]
		if len(owed[p.origin]) == 0 || owed[p.origin][0] != p || message.Channel != m.records[p.origin][p.seq-1][p.index].Channel {
			m.Fatalf("got %v on %s, want the first of %v", p, message.Channel, owed[p.origin])
		}
		if taken >= limit && (p.origin != last.origin || p.seq != last.seq) {
			m.Fatalf("a record begins after %d messages, with a limit of %d", taken, limit)
		}
		owed[p.origin], r.next[p.origin], last = owed[p.origin][1:], place{p.origin, p.seq, p.index + 1}, p
		if taken++; taken == stopAt {
			r.cursor = cursor.String()
			return
		}
	}
	for origin, rest := range owed {
		if len(rest) > 0 && (taken < limit || origin == last.origin && rest[0].seq == last.seq) {
			m.Fatalf("a page of %d messages, with a limit of %d, stops before %v", taken, limit, rest[0])
		}
	}
	if page.Empty() {
		r.waitsOn, r.woken = n, false
		n.locked(func() { r.waiter = n.Wait(page.Next, r.selection, func() { r.woken = true }) })
	}
}

// passGap checks that a gap has a cause, and excuses only what the node has dropped.
func (m *model) passGap(r *modelReader, n *testNode) {
	caused := false
	for origin := range modelOrigins {
		floor, complete := span(n, origin)
		r.covered[origin] = max(r.covered[origin], complete)
		if first := (place{origin, floor + 1, 0}); floor > 0 && r.next[origin].before(first) {
			r.next[origin], caused = first, true
		}
	}
	if !caused {
		m.Fatalf("a gap, though nothing after %v was dropped", r.next)
	}
}
