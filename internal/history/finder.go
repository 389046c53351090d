package history

import "container/heap"

// walkBeforeListing is how many unselected entries a finder passes before it starts to list channels.
const walkBeforeListing = 64

// finder finds the selected entries in a stretch of a log, in steps of bounded cost.
// Walking the log is quick when many entries are selected or few are left, and
// going by channel when few channels could be. Until the selected channels are all
// listed it does both in turn, so that it costs about twice what the better one does.
type finder struct {
	log       *messageLog
	matcher   *matcher
	next, end uint64 // the ordinals that are still to be looked at
	entry     *entry // at next, unless it is exhausted
	found     bool   // that entry is selected

	walkCredit int // unselected entries to pass before listing goes on
	lister     channelLister
	channels   channelHeap
}

func newFinder(log *messageLog, m *matcher, next, end uint64) finder {
	f := finder{log: log, matcher: m, end: end, walkCredit: walkBeforeListing, lister: channelLister{log: log, matcher: m}}
	f.moveTo(next)
	return f
}

func (f *finder) exhausted() bool { return f.next >= f.end }

// searching reports whether it takes more steps to know the next selected entry, or that there is none.
func (f *finder) searching() bool { return !f.found && !f.exhausted() }

// moveTo goes to the first entry from an ordinal on.
func (f *finder) moveTo(ordinal uint64) {
	f.next, f.found = f.end, false
	if f.entry = f.log.seek(ordinal); f.entry != nil {
		f.next = min(f.entry.ordinal, f.end)
	}
}

// skipTo passes the entries before an ordinal.
func (f *finder) skipTo(ordinal uint64) {
	if ordinal > f.next {
		f.moveTo(ordinal)
	}
}

// resume must come first whenever the log may have changed.
func (f *finder) resume() {
	next, found := f.next, f.found
	f.moveTo(next)
	f.found, f.lister.positioned = found && f.next == next && !f.entry.dropped(), false
}

func (f *finder) step() {
	switch {
	case f.lister.done:
		f.stepByChannel()
	case f.walkCredit > 0:
		selected, decided := f.matcher.selects(f.entry.channel.name)
		if f.found = selected && !f.entry.dropped(); decided && !f.found {
			f.moveTo(f.next + 1)
			f.walkCredit--
		}
	default:
		c, advanced := f.lister.step()
		if advanced {
			f.walkCredit++
		}
		if c != nil {
			if ordinal, found := c.firstFrom(f.next); found && ordinal < f.end {
				heap.Push(&f.channels, channelPlace{c, ordinal})
			}
		}
	}
}

func (f *finder) stepByChannel() {
	if len(f.channels) == 0 {
		f.next = f.end
		return
	}
	first := &f.channels[0]
	if first.ordinal >= f.next {
		// Eviction may have taken the entry since it was listed.
		if f.moveTo(first.ordinal); f.next == first.ordinal {
			if f.found = !f.entry.dropped(); !f.found {
				f.moveTo(f.next + 1)
			}
		}
		return
	}
	if ordinal, found := first.channel.firstFrom(f.next); found && ordinal < f.end {
		first.ordinal = ordinal
		heap.Fix(&f.channels, 0)
	} else {
		heap.Pop(&f.channels)
	}
}

// channelPlace is a selected channel and one of its entries, before which a finder needs none.
type channelPlace struct {
	channel *channel
	ordinal uint64
}

// channelHeap is ordered by ordinal.
type channelHeap []channelPlace

func (h channelHeap) Len() int           { return len(h) }
func (h channelHeap) Less(i, j int) bool { return h[i].ordinal < h[j].ordinal }
func (h channelHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *channelHeap) Push(place any)    { *h = append(*h, place.(channelPlace)) }

func (h *channelHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
