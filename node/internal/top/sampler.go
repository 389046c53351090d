package top

import "math"

// A message's cost is its bytes plus baseCost. The chance that it is sampled grows with its cost, so
// that both many small messages and a few large ones are measured well.
const baseCost = 256

// Sampling has levels. At level 0 every message is counted. Above it, the mean cost between
// two samples starts at baseCost and doubles every levelsPerDoubling.
const (
	levelsPerDoubling = 8
	levels            = 32 * levelsPerDoubling
)

// quota says how the level rises with the samples of one second.
type quota struct{ exact, perDoubling int }

var (
	// A publisher has a quota of its own, so that a flood leaves the counts of the others exact.
	publisherQuota = quota{exact: 1000, perDoubling: 256}
	nodeQuota      = quota{exact: 8000, perDoubling: 512}
)

func (q quota) level(samples int) uint8 {
	if samples < q.exact {
		return 0
	}
	return uint8(min(1+(samples-q.exact)*levelsPerDoubling/q.perDoubling, levels-1))
}

var meanGap = func() (means [levels]float64) {
	for level := 1; level < levels; level++ {
		means[level] = baseCost * math.Exp2(float64(level-1)/levelsPerDoubling)
	}
	return means
}()

// Sampler picks the messages of one publisher that a Meter records. The zero value is ready.
//
// Its gaps are random and exponential. So they cannot fall in step with periodic traffic,
// and one can be dropped and drawn again at any time without bias.
type Sampler struct {
	gap     int64  // the cost that may pass before the next sample
	second  uint32 // in which the rest was set
	samples uint16 // in that second; the levels keep it far below its limit
	level   uint8  // at which gap was drawn
}

// Due counts a message of so many bytes, channel included, and reports whether Record must follow.
func (m *Meter) Due(s *Sampler, bytes int) bool {
	s.gap -= int64(bytes) + baseCost
	return s.gap < 0 || s.second != m.second
}

// weigh returns the number of messages that a message which is Due stands for, or 0 if it is no sample.
func (m *Meter) weigh(s *Sampler, bytes int) (weight float64) {
	cost := int64(bytes) + baseCost
	if s.second != m.second {
		s.second, s.samples = m.second, 0
		m.drawGap(s)
		if s.gap -= cost; s.gap >= 0 {
			return 0
		}
	}
	if weight = 1; s.level > 0 {
		weight = -1 / math.Expm1(-float64(cost)/meanGap[s.level]) // the inverse of its chance
	}
	s.samples++
	m.current().samples++
	m.drawGap(s)
	return weight
}

func (m *Meter) drawGap(s *Sampler) {
	b := m.current()
	s.gap, s.level = 0, max(publisherQuota.level(int(s.samples)), nodeQuota.level(b.samples))
	if s.level > 0 {
		s.gap, b.sampled = int64(meanGap[s.level]*m.random.ExpFloat64()), true
	}
}

// tally adds up samples.
type tally struct {
	messages, bytes float64 // estimated
	seen, seenBytes float64 // the samples themselves
	variance        float64 // of messages
}

func sampleOf(bytes int, weight float64) tally {
	return tally{weight, weight * float64(bytes), 1, float64(bytes), weight * (weight - 1)}
}

func (t *tally) add(other tally) {
	t.messages += other.messages
	t.bytes += other.bytes
	t.seen += other.seen
	t.seenBytes += other.seenBytes
	t.variance += other.variance
}

// maxRelativeError is the standard error, as a part of an estimate, above which that is not shown.
const maxRelativeError = 0.3

// rate leaves out an estimate that rests on a few samples, and gives what is certain. Otherwise a
// quiet channel would pass for a busy one whenever one of its messages was picked during a flood.
func (t tally) rate(seconds float64) Rate {
	if math.Sqrt(t.variance) > maxRelativeError*t.messages {
		return Rate{t.seen / seconds, t.seenBytes / seconds}
	}
	return Rate{t.messages / seconds, t.bytes / seconds}
}

func (t tally) cost() float64 { return t.bytes + baseCost*t.messages }
