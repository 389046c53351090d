package history

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// Last is a search for the place before the last messages of a selection. Like a Read,
// it may take several holds of the lock, and can be abandoned at any point.
type Last struct {
	store   *Store
	matcher matcher
	wanted  int

	begun   bool
	began   stamp
	left    int
	cursor  Cursor
	sources []*lastSource
	listed  int // sources whose channels are all in newest
	newest  newestHeap
}

// lastSource is one origin's part in a search.
type lastSource struct {
	boot   uint64
	log    *messageLog
	end    uint64
	survey survey
}

// BeginLast starts a search for the cursor from which a read gives the last n kept
// messages of a selection, or all if there are fewer, and then those that follow. It goes
// back no further than a record that may have lost some of its selected messages.
func (s *Store) BeginLast(selection *Selection, n int) *Last {
	return &Last{store: s, wanted: n, matcher: matcher{Selection: selection, hidden: s.options.Hidden, budget: s.budget}}
}

// Step takes the search further, as Read.Step does.
func (l *Last) Step() (c Cursor, done bool) {
	s := l.store
	if !l.begun || slices.ContainsFunc(l.sources, func(src *lastSource) bool { return src.log.replaced }) {
		l.begin()
	}
	for _, src := range l.sources {
		src.survey.lister.positioned = false
	}
	for steps := 0; l.left > 0 && (l.listed < len(l.sources) || len(l.newest) > 0); steps++ {
		if s.budget.Spent() && steps > 0 {
			return Cursor{}, false
		}
		if l.listed < len(l.sources) {
			l.list(l.sources[l.listed])
		} else {
			l.takeNewest()
		}
	}
	return l.result(), true
}

// result excuses the losses so far, unless one during the search may have left part of a record.
func (l *Last) result() Cursor {
	s, known, needed := l.store, l.store.lastStamp, false
	for _, src := range l.sources {
		if l.left > 0 { // what precedes the first message in its record is not selected, or is a loss to report
			l.cursor.position(src.boot).partial = 0
		}
		lost := src.survey.lost
		if !src.survey.done || src.log.lost.stamp > l.began {
			lost = src.log.lost
		}
		needed = needed || l.cursor.position(src.boot).misses(lost)
	}
	// One channel loses a record's messages together. The record may also have come since the search began.
	if several := l.matcher.channels.Len() > 1 || l.matcher.patterns.Len() > 0; several &&
		slices.ContainsFunc(s.origins, func(o *origin) bool { return o.log.lost.stamp > l.began && o.log.lost.Torn > 0 }) {
		known = l.began
	}
	if needed {
		l.cursor.known = s.knownUpTo(known)
	}
	return s.pruned(l.cursor)
}

func (l *Last) begin() {
	s := l.store
	s.evict()
	s.budget.Charge(originWork * len(s.origins))
	l.cursor, _ = s.resolve(Now())
	l.began = s.lastStamp
	l.begun, l.left, l.sources, l.listed, l.newest = true, l.wanted, nil, 0, nil
	for _, o := range s.origins {
		if o.log.len() > 0 {
			l.sources = append(l.sources, &lastSource{
				boot: o.boot, log: o.log, end: o.log.after(*l.cursor.position(o.boot)),
				survey: newSurvey(o.log, &l.matcher, position{}, 0, math.MaxUint64),
			})
		}
	}
}

func (l *Last) list(src *lastSource) {
	if c := src.survey.step(); c != nil {
		l.offer(src, c, src.end)
	}
	if src.survey.done {
		l.listed++
	}
}

// offer makes a candidate of a channel's last entry before an ordinal.
func (l *Last) offer(src *lastSource, c *channel, before uint64) {
	if i, _ := slices.BinarySearch(c.kept(), before); i > 0 {
		e := src.log.seek(c.kept()[i-1])
		heap.Push(&l.newest, candidate{src, c, e.ordinal, e.at, e.seq, e.index})
	}
}

func (l *Last) takeNewest() {
	taken := l.newest[0]
	heap.Pop(&l.newest)
	if src := taken.source; taken.seq > max(taken.channel.lost.Seq, src.survey.wholeAfter()) {
		p := l.cursor.position(src.boot)
		p.seq, p.partial = taken.seq-1, taken.index
		l.left--
		l.offer(src, taken.channel, taken.ordinal)
	}
}

// candidate is the newest entry of a channel that a search has yet to count.
type candidate struct {
	source  *lastSource
	channel *channel
	ordinal uint64
	at      millis
	seq     uint64
	index   uint32
}

// newestHeap is in the reverse of the order of a read.
type newestHeap []candidate

func (h newestHeap) Less(i, j int) bool {
	a, b := &h[i], &h[j]
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.source.boot, b.source.boot), cmp.Compare(a.ordinal, b.ordinal)) > 0
}

func (h newestHeap) Len() int      { return len(h) }
func (h newestHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *newestHeap) Push(c any)   { *h = append(*h, c.(candidate)) }

func (h *newestHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
