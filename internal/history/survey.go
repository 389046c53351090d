package history

import (
	"math"
	"strings"
)

// survey finds out, in steps of bounded cost, what the selected channels of a log have lost
// after a position. It sees every loss from before its first step, however many holds it takes.
type survey struct {
	lister channelLister
	from   position
	// The reader need not hear of losses up to a stamp, nor of those within the records up to a number.
	known   stamp
	covered uint64

	done       bool
	lost       loss // all that the position misses
	unexpected bool // some of that is news to the reader
	// The channels that still have a message of a record with several lie within these records.
	firstShared, lastShared uint64
}

func newSurvey(log *messageLog, m *matcher, from position, known stamp, covered uint64) survey {
	return survey{lister: channelLister{log: log, matcher: m}, from: from, known: known, covered: covered, firstShared: math.MaxUint64}
}

// skipIfExpected ends a survey at once if no loss in the whole log is news to the reader.
func (v *survey) skipIfExpected() {
	if all := v.lister.log.lost; !v.from.misses(all) || v.expects(all) {
		v.note(all)
		v.done = true
	}
}

// step returns the selected channel that it has looked at, if any.
func (v *survey) step() *channel {
	log := v.lister.log
	if v.lister.done {
		v.noteForgottenPrefixes() // last, since a channel may be forgotten before the lister reaches it
		v.done = true
		return nil
	}
	c, _ := v.lister.step()
	if v.lister.absent {
		v.note(log.forgotten.of(v.lister.name))
	}
	if c == nil {
		return nil
	}
	if v.note(c.lost); c.lastShared > c.lost.Seq && len(c.kept()) > 0 {
		v.firstShared, v.lastShared = min(v.firstShared, max(c.oldest().seq, c.lost.Seq+1)), max(v.lastShared, c.lastShared)
	}
	return c
}

func (v *survey) expects(lost loss) bool {
	return lost.Seq <= v.covered || v.lister.log.stampOf(lost) <= v.known
}

func (v *survey) note(lost loss) {
	if v.from.misses(lost) {
		v.lost, v.unexpected = v.lost.join(lost), v.unexpected || !v.expects(lost)
	}
}

func (v *survey) noteForgottenPrefixes() {
	m := v.lister.matcher
	if m.prefixes.Len() == 0 {
		return
	}
	for _, p := range v.lister.log.forgotten.Prefixes {
		if v.from.misses(p.Lost) && m.mayMatchUnder(p.Prefix) {
			v.note(p.Lost)
		}
	}
}

// wholeAfter returns a record after which none has lost one selected message and kept another.
// A reader who is to get no gap starts there.
func (v *survey) wholeAfter() uint64 {
	if v.firstShared > v.lost.Torn {
		return 0
	}
	return min(v.lost.Torn, v.lastShared)
}

// mayMatchUnder reports whether a pattern may match a channel that starts with a prefix.
func (m *matcher) mayMatchUnder(prefix string) (may bool) {
	m.budget.Charge(len(prefix) * outlineWork)
	longer, _, found := m.prefixes.AtOrAfter(prefix)
	may = found && strings.HasPrefix(longer, prefix)
	for n := 0; n < len(prefix) && !may; n++ {
		_, may = m.prefixes.Get(prefix[:n])
	}
	return may
}
