package gossip

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/history"
)

const largeHistory = 64 << 20

// historyReader follows history's cursors, on a random node at every call. Only the
// driving goroutine uses it.
type historyReader struct {
	random       *rand.Rand // its own, so that reading does not change a seed's script
	topic        Topic
	selection    *history.Selection
	cursor       string
	last         map[*simNode]int  // by origin: the id after that of its last message
	excused      map[*simNode]bool // origins of which nothing has come since a gap
	stoppedAtGap map[*simNode]bool // origins that had stopped by a gap, which covers their last messages
	// A gap also covers each channel's messages from before it, up to the first that comes, since
	// channels are evicted apart.
	gapCovers int // the id after that of the last message published before it
	resumed   map[originChannel]bool
}

type originChannel struct {
	origin  *simNode
	channel string
}

func (s *simulation) keepHistory(seed uint64) {
	s.keeps = history.Options{Patterns: []string{"news.*"}, MaxAge: time.Hour, MaxBytes: largeHistory}
	if seed%4 == 0 {
		s.keeps.MaxBytes = 64 << 10
	}
	for i, topic := range []Topic{{Pattern, "news.*"}, {Channel, "news.b"}} {
		r := &historyReader{
			random: rand.New(rand.NewPCG(seed, uint64(i+1))), topic: topic, cursor: "0",
			selection: history.Select([]string{topic.Name}, nil), last: map[*simNode]int{},
			excused: map[*simNode]bool{}, stoppedAtGap: map[*simNode]bool{}, resumed: map[originChannel]bool{},
		}
		if topic.Kind == Pattern {
			r.selection = history.Select(nil, []string{topic.Name})
		}
		s.readers = append(s.readers, r)
	}
}

// readHistory gives each reader a call. The second reads less often, and so falls behind.
func (s *simulation) readHistory() {
	for i, r := range s.readers {
		if r.cursor == "0" || r.random.IntN(1+8*i) == 0 {
			s.read(r, s.node(r.random.IntN(simNodes)), 1+r.random.IntN(6))
		}
	}
}

// read makes one call if the node would answer it, and reports whether the reader is at its end.
func (s *simulation) read(r *historyReader, n *simNode, count int) (atEnd bool) {
	n.locked(func() {
		if n.phase != serving || n.history.Fetching() != nil {
			return
		}
		cursor, err := history.ParseCursor(r.cursor)
		if err != nil {
			panic(err)
		}
		page := n.history.Read(cursor, r.selection, count)
		if page.Gap && s.faultMix != allFaults && s.keeps.MaxBytes == largeHistory && s.config.ReplayBytes == largeLog {
			s.violateLocked("needless history gap: on %v", n)
		}
		// The oldest message kept need not be the first.
		if page.Gap || r.cursor == "0" && s.keeps.MaxBytes < largeHistory {
			for _, origin := range s.nodes {
				r.excused[origin], r.stoppedAtGap[origin] = true, page.Gap && origin.phase == stopping
			}
			r.gapCovers = len(s.messages)
			clear(r.resumed)
		}
		for _, got := range page.Messages {
			m := s.messages[binary.LittleEndian.Uint32(got.Payload)]
			switch {
			case got.Channel != m.topic.Name || !m.reaches(r.topic) || !bytes.Equal(got.Payload[4:], m.filler()):
				s.violateLocked("corrupt history: %v gave message %d altered or unasked", n, m.id)
			case m.id < r.last[m.origin]:
				s.violateLocked("history repeated or out of order: %v gave record %d of %v", n, m.record, m.origin)
			default:
				s.violations = append(s.violations, s.skippedLocked(r, m.origin, m.id)...)
				r.last[m.origin], r.excused[m.origin], r.resumed[originChannel{m.origin, got.Channel}] = m.id+1, false, true
			}
		}
		r.cursor, atEnd = page.Next.String(), page.Empty()
	})
	return atEnd
}

// skippedLocked describes the first message of an origin, below an id, that a reader has had neither a gap for nor read.
func (s *simulation) skippedLocked(r *historyReader, origin *simNode, before int) (violations []string) {
	for _, m := range s.messages[r.last[origin]:before] {
		covered := r.excused[origin] || m.id < r.gapCovers && s.keeps.MaxBytes < largeHistory && !r.resumed[originChannel{origin, m.topic.Name}]
		if m.origin == origin && m.reaches(r.topic) && !covered {
			return []string{s.stamp(time.Now(), "silent skip in history: the reader of %v missed record %d of %v", r.topic, m.record, origin)}
		}
	}
	return nil
}

// finishReading wants any one node of a healed cluster to give a reader all the rest, or a gap.
func (s *simulation) finishReading() {
	for _, r := range s.readers {
		n := s.node(r.random.IntN(simNodes))
		var unmet []string
		// Stores compare boots every few seconds, and give up on one after the replay age and the clocks' skew.
		for _, wait := range []time.Duration{0, 25 * time.Second, s.config.ReplayAge + time.Minute} {
			time.Sleep(wait)
			if unmet = s.readRest(r, n); len(unmet) == 0 || s.faultMix != allFaults && wait > 0 {
				break
			}
		}
		n.locked(func() { s.violations = append(s.violations, unmet...) })
	}
}

func (s *simulation) readRest(r *historyReader, n *simNode) (unmet []string) {
	if !eventually(20*time.Second, func() bool { return s.read(r, n, 1000) }) {
		return []string{"history never ends on " + n.String()}
	}
	n.locked(func() {
		for _, origin := range s.nodes {
			// Nobody can tell of a boot that neither the reader nor a survivor heard from.
			if !r.stoppedAtGap[origin] && (origin.phase == serving || s.faultMix != allFaults || r.last[origin] > 0) {
				unmet = append(unmet, s.skippedLocked(r, origin, len(s.messages))...)
			}
		}
	})
	return unmet
}

func TestCheckerCatchesABrokenHistory(t *testing.T) {
	serializeBubbles(t)
	for violation, cursor := range map[string]string{"history repeated": "0", "silent skip in history": "$"} {
		t.Run(violation, func(t *testing.T) {
			steps := 0
			c := simulate(t, 3, func(s *simulation) {
				if steps++; steps%50 == 0 {
					s.readers[1].cursor = cursor
				}
			})
			if !slices.ContainsFunc(c.violations, func(v string) bool { return strings.Contains(v, violation) }) {
				t.Errorf("the checker saw only %q", c.violations)
			}
		})
	}
}
