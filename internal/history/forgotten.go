package history

import (
	"slices"
	"strings"
)

const (
	maxPrefixes     = 64
	maxPrefixLength = 64
	prefixOverhead  = 56
)

// forgotten summarizes the losses of the channels that a log no longer lists, in two ways.
// Tables know a channel by its hash, which is nearly exact but of no use for a pattern, and
// the oldest make way for new ones. Prefixes cover every channel for ever, more and more
// coarsely. Either may claim a loss that a channel has not had; neither omits one.
type forgotten struct {
	Prefixes []prefixLoss // sorted, and none starts with another
	Tables   []lossTable  // only the last one changes
	Untabled loss         // of the tables that have gone

	all                     loss
	prefixBytes, tableBytes int64
}

// prefixLoss is the loss of the forgotten channels whose names start alike.
type prefixLoss struct {
	Prefix string
	Lost   loss
}

// size leaves out one empty prefix, which is as small as a summary gets.
func (f *forgotten) size() int64 { return max(f.prefixBytes-prefixOverhead, 0) + f.tableBytes }

// add takes in a channel. The limit is for the summaries of all logs together.
func (f *forgotten) add(name string, lost loss, limit int64) {
	f.addPrefix(name[:min(len(name), maxPrefixLength)], lost)
	if len(f.Tables) == 0 || f.Tables[len(f.Tables)-1].full() {
		// An origin with few channels needs little, and the end of one table must not cost much of the whole.
		f.addTable(newLossTable(min(f.tableBytes, limit/8), lost.Seq))
	}
	f.Tables[len(f.Tables)-1].add(hashName(name), lost)
}

func (f *forgotten) addTable(t lossTable) {
	f.Tables = append(f.Tables, t)
	f.tableBytes += t.size()
}

// of returns what a channel that the log does not list may have lost.
func (f *forgotten) of(name string) loss {
	i, covered := f.searchPrefix(name)
	if !covered {
		return loss{}
	}
	lost, hash := f.Untabled, hashName(name)
	for i := range f.Tables {
		lost = lost.join(f.Tables[i].of(hash))
	}
	return lost.meet(f.Prefixes[i].Lost)
}

// searchPrefix returns the place of the prefix that a name starts with, or else where the name belongs.
func (f *forgotten) searchPrefix(name string) (i int, covered bool) {
	i, covered = slices.BinarySearchFunc(f.Prefixes, name, func(p prefixLoss, name string) int { return strings.Compare(p.Prefix, name) })
	if !covered && i > 0 && strings.HasPrefix(name, f.Prefixes[i-1].Prefix) {
		return i - 1, true
	}
	return i, covered
}

func (f *forgotten) addPrefix(prefix string, lost loss) {
	f.all = f.all.join(lost)
	i, covered := f.searchPrefix(prefix)
	if covered {
		f.Prefixes[i].Lost = f.Prefixes[i].Lost.join(lost)
		return
	}
	end := i
	for ; end < len(f.Prefixes) && strings.HasPrefix(f.Prefixes[end].Prefix, prefix); end++ {
		lost = lost.join(f.Prefixes[end].Lost)
		f.prefixBytes -= int64(prefixOverhead + len(f.Prefixes[end].Prefix))
	}
	f.Prefixes = slices.Replace(f.Prefixes, i, end, prefixLoss{strings.Clone(prefix), lost})
	if f.prefixBytes += int64(prefixOverhead + len(prefix)); len(f.Prefixes) > maxPrefixes {
		f.joinPrefixes()
	}
}

// joinPrefixes replaces the prefixes that have the most in common by that.
func (f *forgotten) joinPrefixes() {
	var longest string
	for i := 1; i < len(f.Prefixes); i++ {
		a, b, n := f.Prefixes[i-1].Prefix, f.Prefixes[i].Prefix, 0
		for n < min(len(a), len(b)) && a[n] == b[n] {
			n++
		}
		if n > len(longest) {
			longest = a[:n]
		}
	}
	f.addPrefix(longest, loss{})
}

// shrink makes a summary smaller and coarser. Its size must not be 0.
func (f *forgotten) shrink() {
	// Prefixes get the larger share of a small summary, since they outlast any number of channels.
	if len(f.Tables) == 0 || f.prefixBytes > max(3*f.tableBytes, prefixOverhead) {
		f.joinPrefixes()
		return
	}
	f.Untabled = f.Untabled.join(f.Tables[0].Lost)
	f.tableBytes -= f.Tables[0].size()
	f.Tables = slices.Delete(f.Tables, 0, 1)
}

// snapshot returns a copy for a peer, without the records after a number. It can be read without the lock.
func (f *forgotten) snapshot(until uint64) *forgotten {
	c := &forgotten{Prefixes: slices.Clone(f.Prefixes), Tables: slices.Clone(f.Tables), Untabled: f.Untabled.upTo(until)}
	for i := range c.Prefixes {
		c.Prefixes[i].Lost = c.Prefixes[i].Lost.upTo(until)
	}
	for i := range c.Tables {
		t := &c.Tables[i]
		if t.Lost = t.Lost.upTo(until); i == len(c.Tables)-1 {
			t.Slots = slices.Clone(t.Slots)
		}
	}
	return c
}

// addAll takes in a peer's summary.
func (f *forgotten) addAll(other *forgotten) {
	for _, p := range other.Prefixes {
		f.addPrefix(p.Prefix, p.Lost)
	}
	for _, t := range other.Tables {
		f.addTable(t)
	}
	f.Untabled = f.Untabled.join(other.Untabled)
}
