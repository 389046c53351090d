package history

import (
	"container/heap"
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// weight is the memory that a channel's messages take, from all origins together.
type weight struct {
	owner  *weights
	parts  *channel // linked by sibling
	bytes  int64
	ranked int64  // bytes, as the heap last saw it
	number uint64 // of two that weigh the same, the one that came first ranks higher
	index  int
}

// oldest returns the part with the channel's oldest message.
func (w *weight) oldest() *channel {
	oldest := w.parts
	for c := oldest.sibling; c != nil; c = c.sibling {
		if c.oldest().at < oldest.oldest().at {
			oldest = c
		}
	}
	return oldest
}

// weights finds the heaviest channel.
type weights struct {
	byName shrinking.Map[string, *weight]
	heap   weightHeap
	// The last weight to change is ranked only when it must be. In a full store a channel
	// often loses as much as it has just gained, and then it has not moved.
	unranked *weight
	numbers  uint64
	// The logs that have entered or left the store, whose channels are yet to be weighed again.
	stale []channelScan
}

// update must follow each change to a channel's bytes.
func (all *weights) update(c *channel) {
	if c.weight != nil && c.weight.owner != all { // it comes from a staging store
		c.weight, c.weighed, c.sibling = nil, 0, nil
	}
	var bytes int64
	if c.bytes > 0 && !c.log.replaced {
		bytes = c.bytes + int64(len(c.name))
	}
	if bytes == c.weighed {
		return
	}
	if c.weight == nil {
		all.attach(c)
	}
	if all.unranked != c.weight {
		all.rank()
		all.unranked = c.weight
	}
	c.weight.bytes += bytes - c.weighed
	if c.weighed = bytes; bytes == 0 {
		all.detach(c)
	}
}

func (all *weights) attach(c *channel) {
	w, found := all.byName.Get(c.name)
	if !found {
		all.numbers++
		w = &weight{owner: all, number: all.numbers}
		all.byName.Put(c.name, w)
		heap.Push(&all.heap, w)
	}
	c.weight, c.sibling, w.parts = w, w.parts, c
}

func (all *weights) detach(c *channel) {
	w := c.weight
	link := &w.parts
	for *link != c {
		link = &(*link).sibling
	}
	*link, c.weight, c.sibling = c.sibling, nil, nil
	if w.parts == nil {
		all.byName.Delete(c.name)
		heap.Remove(&all.heap, w.index)
		all.unranked = nil
	}
}

func (all *weights) rank() {
	if w := all.unranked; w != nil && w.ranked != w.bytes {
		w.ranked = w.bytes
		heap.Fix(&all.heap, w.index)
	}
	all.unranked = nil
}

// heaviest needs a store that has a message, and no stale log.
func (all *weights) heaviest() *weight {
	// A tie goes to the last to change, which spares the heap, unless that would cost it its only message.
	if w, top := all.unranked, all.heap[0]; w != nil && (w.bytes > top.ranked || w.bytes == top.ranked && len(w.parts.kept()) > 1) {
		return w
	}
	all.rank()
	return all.heap[0]
}

// refresh has the channels of a log weighed again, by calls of refreshOne.
func (all *weights) refresh(l *messageLog) {
	if l.channels.Len() > 0 {
		all.stale = append(all.stale, channelScan{log: l})
	}
}

func (all *weights) refreshOne() {
	if c := all.stale[0].next(); c != nil {
		all.update(c)
	} else {
		all.stale = slices.Delete(all.stale, 0, 1)
	}
}

// weightHeap has the heaviest first.
type weightHeap []*weight

func (h weightHeap) Len() int { return len(h) }

func (h weightHeap) Less(i, j int) bool {
	return h[i].ranked > h[j].ranked || h[i].ranked == h[j].ranked && h[i].number < h[j].number
}

func (h weightHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *weightHeap) Push(w any) {
	w.(*weight).index = len(*h)
	*h = append(*h, w.(*weight))
}

func (h *weightHeap) Pop() any {
	if *h = slices.Delete(*h, len(*h)-1, len(*h)); cap(*h) > 4*len(*h)+64 {
		*h = slices.Clone(*h)
	}
	return nil
}
