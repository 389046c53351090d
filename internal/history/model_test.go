package history

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const modelOrigins = 3

var seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds the model tests run")

// model is everything that was published, three stores that get it at their own
// pace, and readers whose every page is checked against a plain scan.
type model struct {
	*testing.T
	random      *rand.Rand
	records     [modelOrigins][][]Message // an origin's boot is its index plus one
	places      map[string]place          // by payload
	nodes       []*testNode
	readers     []*modelReader
	vague       [modelOrigins]int // the last record for which a gap may be needless
	channelBits int               // with few channels a store forgets none, and its gaps must be exact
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
	next               [modelOrigins]place // all that is selected before it was read or excused
	covered            [modelOrigins]int   // the records that had arrived when the last read gave a gap; 0 if it gave none
	excused            map[place]bool      // gone when the reader had a gap that covered them, or asked only for what was kept
	excusedOn          *testNode           // has given every page since then
	goneThere          map[place]bool      // at that time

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
	m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), places: map[string]place{}, channelBits: []int{9, 4}[seed%2]}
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
		r.selection, r.excused = Select(r.channels, r.patterns), map[place]bool{}
		r.cursor = m.nodes[0].read(t, "$", r.selection, 1).Next.String()
	}
	return m
}

func (m *model) step() {
	n := m.nodes[m.random.IntN(len(m.nodes))]
	switch roll, r := m.random.IntN(100), m.readers[m.random.IntN(len(m.readers))]; {
	case roll < 65:
		m.change(n)
	case roll < 68:
		m.startAgain(r, n)
	case roll < 84 && r.excusedOn != nil:
		m.read(r, r.excusedOn)
	default:
		m.read(r, n)
	}
	n.finishBacklog()
	if _, size := n.Size(); size > n.options.MaxBytes {
		m.Fatalf("%d bytes are kept, over the bound of %d", size, n.options.MaxBytes)
	}
	if m.random.IntN(20) == 0 {
		checkAccounts(m.T, n.Store)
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
		m.noteVagueness(n)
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
		record[i] = Message{Channel: fmt.Sprintf("%c%d", "kkkx"[m.random.IntN(4)], m.random.IntN(1<<m.random.IntN(m.channelBits))), Payload: payload}
		m.places[string(payload)] = p
	}
	m.records[origin] = append(m.records[origin], record)
}

// reach returns the records of an origin that a node has: those above floor and up to complete.
func reach(n *testNode, origin int) (floor, complete int) {
	o := n.origin(uint64(origin + 1))
	return int(o.floor), int(n.completeUpTo(o))
}

// owed scans for the messages that a reader has yet to get, up to a record.
func (m *model) owed(r *modelReader, origin, through int) (places []place) {
	for seq := max(r.next[origin].seq, 1); seq <= through; seq++ {
		for i, message := range m.records[origin][seq-1] {
			if p := (place{origin, seq, i}); !p.before(r.next[origin]) && !r.excused[p] && r.wants(message.Channel) {
				places = append(places, p)
			}
		}
	}
	return places
}

// entryOf returns a message's entry, or nil if a node can no longer give it.
func (m *model) entryOf(n *testNode, p place) *entry {
	var index uint32
	for _, earlier := range m.records[p.origin][p.seq-1][:p.index] {
		if earlier.Channel[0] == 'k' {
			index++
		}
	}
	log := n.origin(uint64(p.origin + 1)).log
	if e := log.seek(log.after(position{seq: uint64(p.seq - 1), partial: index})); e != nil && int(e.seq) == p.seq && e.index == index && !e.dropped() {
		return e
	}
	return nil
}

// gone returns the messages that a reader is owed, up to a record of each origin, and that a node does not have.
func (m *model) gone(r *modelReader, n *testNode, through [modelOrigins]int) (places []place) {
	for origin := range modelOrigins {
		_, complete := reach(n, origin)
		for _, p := range m.owed(r, origin, min(through[origin], complete)) {
			if m.entryOf(n, p) == nil {
				places = append(places, p)
			}
		}
	}
	return places
}

var everything = [modelOrigins]int{math.MaxInt, math.MaxInt, math.MaxInt}

// goneFrom is gone for all records, but for other messages than those that the reader has had excused.
func (m *model) goneFrom(r *modelReader, n *testNode, but map[place]bool) []place {
	return m.gone(&modelReader{channels: r.channels, patterns: r.patterns, next: r.next, excused: but}, n, everything)
}

// tell notes that a node must not report again what it has dropped so far.
func (m *model) tell(r *modelReader, n *testNode) {
	r.excusedOn, r.goneThere = n, map[place]bool{}
	for _, p := range m.goneFrom(r, n, nil) {
		r.goneThere[p] = true
	}
}

func (r *modelReader) excuse(places []place) {
	for _, p := range places {
		r.excused[p] = true
	}
}

// startAgain makes a reader a new one, who asks for all that is kept or for the last few.
func (m *model) startAgain(r *modelReader, n *testNode) {
	if r.waiter != nil {
		m.endWait(r)
	}
	n.runInSteps(n.evict)
	r.next, r.covered, r.excused = [modelOrigins]place{}, [modelOrigins]int{}, map[place]bool{}
	m.tell(r, n)
	gone := m.gone(r, n, everything)
	r.excuse(gone)
	var left []place
	for origin := range modelOrigins {
		_, complete := reach(n, origin)
		left = append(left, m.owed(r, origin, complete)...)
	}
	slices.SortStableFunc(left, func(p, q place) int { return cmp.Compare(m.entryOf(n, p).at, m.entryOf(n, q).at) })

	var from Cursor
	last := len(left)
	if m.random.IntN(2) == 0 {
		last = m.random.IntN(1 << m.random.IntN(10))
		from = n.last(r.selection, last)
	}
	page := n.read(m, from.String(), r.selection, math.MaxInt)
	var got []place
	given := map[place]bool{}
	for _, message := range page.Messages {
		p := m.places[string(message.Payload)]
		if got, given[p] = append(got, p), true; slices.ContainsFunc(gone, func(q place) bool { return p.origin == q.origin && p.seq == q.seq }) {
			m.Fatalf("got %v without a gap, though its record has lost a selected message", p)
		}
	}
	// Only a record that may be torn is a reason to give less.
	wanted := slices.DeleteFunc(slices.Clone(left), func(p place) bool {
		return !given[p] && uint64(p.seq) <= n.origin(uint64(p.origin+1)).log.lost.Torn
	})
	if wanted = wanted[max(len(wanted)-last, 0):]; page.Gap || !slices.Equal(got, wanted) {
		m.Fatalf("asking for the last %d gave a gap: %t, and %v, want %v", last, page.Gap, got, wanted)
	}
	r.excuse(slices.DeleteFunc(left, func(p place) bool { return given[p] }))
	r.cursor = from.String()
	m.read(r, n)
}

func (m *model) endWait(r *modelReader) {
	r.waitsOn.finishBacklog()
	for origin := range modelOrigins {
		if _, complete := reach(r.waitsOn, origin); !r.woken && len(m.owed(r, origin, complete)) > 0 {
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
	if r.covered != [modelOrigins]int{} {
		r.excuse(m.gone(r, n, r.covered)) // dropped since the gap, which covered it
		m.tell(r, n)
	} else if r.excusedOn != n {
		r.excusedOn = nil
	}
	var owed [modelOrigins][]place
	for origin := range owed {
		_, complete := reach(n, origin)
		owed[origin] = m.owed(r, origin, complete)
	}
	r.covered = [modelOrigins]int{}
	// A reader of Steps may stop after any message, even within a record.
	stopAt, taken := m.random.IntN(4*len(page.Messages)+1), 0
	r.cursor = page.Next.String()
	var last place
	for message, cursor := range page.Steps() {
		p := m.places[string(message.Payload)]
		if r.excused[p] && !p.before(r.next[p.origin]) && (len(owed[p.origin]) == 0 || p.before(owed[p.origin][0])) {
			owed[p.origin] = slices.Insert(owed[p.origin], 0, p) // this node still has it
		}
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

// passGap checks that a gap has a cause in the reader's own channels, and excuses only what the node has dropped.
func (m *model) passGap(r *modelReader, n *testNode) {
	if r.excusedOn != n {
		r.goneThere = nil
	}
	m.noteVagueness(n)
	caused := len(m.goneFrom(r, n, r.goneThere)) > 0
	for origin := range modelOrigins {
		floor, complete := reach(n, origin)
		r.covered[origin] = max(r.covered[origin], complete)
		caused = caused || floor >= max(r.next[origin].seq, 1) || m.vague[origin] >= max(r.next[origin].seq, 1)
	}
	if !caused {
		m.Fatalf("a gap, though nothing selected after %v was dropped", r.next)
	}
	r.excuse(m.gone(r, n, everything))
	r.excusedOn = nil
}

// noteVagueness notes how far a node has had to forget which channels lost messages. Its peers may fetch that.
func (m *model) noteVagueness(n *testNode) {
	for origin := range m.vague {
		m.vague[origin] = max(m.vague[origin], int(n.origin(uint64(origin+1)).log.forgotten.all.Seq))
	}
}
