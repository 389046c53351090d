package outbox

import "container/heap"

// Gate is what output waits for. Both numbers only grow, and 0 waits for nothing.
type Gate struct {
	// Interest is a version of the node's subscriptions that peers must confirm.
	Interest uint64
	// Saved is a position in the append-only log that must be durable.
	Saved int64
}

func (g Gate) passes(open Gate) bool { return g.Interest <= open.Interest && g.Saved <= open.Saved }

// awaitGate queues an outbox for a number that its oldest held output lacks.
func (o *Outbox) awaitGate(open Gate) {
	switch g := o.held.outputs[0].gate; {
	case o.awaited != 0:
	case g.Interest > open.Interest:
		o.awaited = g.Interest
		heap.Push(&o.set.awaitingInterest, o)
	default:
		o.awaited = uint64(g.Saved)
		heap.Push(&o.set.awaitingDisk, o)
	}
}

// gateQueue is a heap of outboxes by the number that each waits for, so that
// opening a gate costs nothing for those that it does not release.
type gateQueue []*Outbox

func (q gateQueue) Len() int           { return len(q) }
func (q gateQueue) Less(i, j int) bool { return q[i].awaited < q[j].awaited }
func (q gateQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *gateQueue) Push(o any)        { *q = append(*q, o.(*Outbox)) }

func (q *gateQueue) Pop() any {
	last := len(*q) - 1
	o := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return o
}

// touchUpTo has the outboxes that waited for a number committed again.
func (q *gateQueue) touchUpTo(reached uint64) {
	for len(*q) > 0 && (*q)[0].awaited <= reached {
		o := heap.Pop(q).(*Outbox)
		o.awaited = 0
		o.touch()
	}
}
