package history

import (
	"cmp"
	"container/heap"
	"slices"
)

// Last is a search for the place before the last messages of a selection. Like a Read,
// it may take several holds of the lock, and can be abandoned at any point.
type Last struct {
	store   *Store
	matcher matcher
	wanted  int

	begun   bool
	left    int
	cursor  Cursor
	sources []*lastSource
	listed  int // sources whose channels are all in newest
	newest  newestHeap
}

type lastSource struct {
	origin     *origin
	logVersion uint64
	end        uint64
	lister     channelLister
}

// BeginLast starts a search for the cursor from which a read gives the last n kept
// messages of a selection, or all if there are fewer, and then those that follow.
func (s *Store) BeginLast(selection *Selection, n int) *Last {
	return &Last{store: s, wanted: n, matcher: matcher{Selection: selection, hidden: s.options.Hidden, budget: s.budget}}
}

// Step takes the search further, as Read.Step does.
func (l *Last) Step() (c Cursor, done bool) {
	s := l.store
	if !l.begun || slices.ContainsFunc(l.sources, func(src *lastSource) bool { return src.logVersion != src.origin.logVersion }) {
		l.begin()
	}
	for _, src := range l.sources {
		src.lister.positioned = false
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
	return s.pruned(l.cursor), true
}

func (l *Last) begin() {
	s := l.store
	s.evict()
	s.budget.Charge(originWork * len(s.origins))
	l.cursor, _ = s.resolve(Now())
	l.begun, l.left, l.sources, l.listed, l.newest = true, l.wanted, nil, 0, nil
	for _, o := range s.origins {
		if o.log.len() > 0 {
			l.sources = append(l.sources, &lastSource{o, o.logVersion, o.log.after(*l.cursor.position(o.boot)), channelLister{log: &o.log, matcher: &l.matcher}})
		}
	}
}

func (l *Last) list(src *lastSource) {
	if c, _ := src.lister.step(); c != nil {
		l.offer(src, c, src.end)
	}
	if src.lister.done {
		l.listed++
	}
}

// offer makes a candidate of a channel's last entry before an ordinal.
func (l *Last) offer(src *lastSource, c *channel, before uint64) {
	if i, _ := slices.BinarySearch(c.kept(), before); i > 0 && c.kept()[i-1] >= src.origin.log.start {
		e := src.origin.log.at(c.kept()[i-1])
		heap.Push(&l.newest, candidate{src, c, c.kept()[i-1], e.at, e.seq, e.index})
	}
}

func (l *Last) takeNewest() {
	taken := l.newest[0]
	heap.Pop(&l.newest)
	if o := taken.source.origin; taken.seq > o.floor {
		p := l.cursor.position(o.boot)
		p.seq, p.partial = taken.seq-1, taken.index
		l.left--
		l.offer(taken.source, taken.channel, taken.ordinal)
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
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.source.origin.boot, b.source.origin.boot), cmp.Compare(a.ordinal, b.ordinal)) > 0
}

func (h newestHeap) Len() int      { return len(h) }
func (h newestHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *newestHeap) Push(c any)   { *h = append(*h, c.(candidate)) }

func (h *newestHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
