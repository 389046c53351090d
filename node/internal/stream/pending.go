package stream

import "iter"

// PendingCount counts the group's pending entries.
func (g *Group) PendingCount() int { return g.pending.Len() }

// PendingCount counts the consumer's pending entries.
func (c *Consumer) PendingCount() int { return c.pending.Len() }

// FindPending returns the pending entry with an ID.
func (g *Group) FindPending(id ID) (Pending, bool) { return g.pending.Get(Pending{ID: id}) }

// PendingSpan returns the least and the greatest pending ID.
func (g *Group) PendingSpan() Span {
	first, _ := g.pending.Min()
	last, _ := g.pending.Max()
	return Span{first.ID, last.ID}
}

// Pending yields the pending entries of a span in order: those of one consumer, or all
// if that is nil. The group must not change meanwhile.
func (g *Group) Pending(span Span, of *Consumer) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		visit := func(p Pending) bool { return !span.Last.Before(p.ID) && yield(p) }
		if of == nil {
			g.pending.Ascend(Pending{ID: span.First}, visit)
			return
		}
		of.pending.Ascend(span.First, func(id ID) bool {
			p, _ := g.FindPending(id)
			return visit(p)
		})
	}
}

// FirstPending returns the first of what Pending yields.
func (g *Group) FirstPending(span Span, of *Consumer) (Pending, bool) {
	from, found := span.First, true
	if of != nil {
		from, found = of.pending.AtOrAfter(from)
	}
	if found {
		if p, found := g.pending.AtOrAfter(Pending{ID: from}); found && !span.Last.Before(p.ID) {
			return p, true
		}
	}
	return Pending{}, false
}

// Assign makes an entry pending for a consumer, and takes it from any other.
func (s *Stream) Assign(g *Group, to *Consumer, id ID, delivered, deliveries int64) {
	old, was := g.pending.Load(Pending{id, to.Name, delivered, deliveries})
	switch {
	case !was:
		s.grow(g, pendingOverhead)
	case old.Consumer == to.Name:
		return
	default:
		g.disown(old)
	}
	to.pending.Load(id)
}

// Acknowledge ends an entry's being pending, and reports whether it was.
func (s *Stream) Acknowledge(g *Group, id ID) bool {
	p, was := g.pending.Delete(Pending{ID: id})
	if was {
		g.disown(p)
		s.grow(g, -pendingOverhead)
	}
	return was
}

func (g *Group) disown(p Pending) {
	c, _ := g.consumers.Get(p.Consumer)
	g.edit(c).pending.Delete(p.ID)
}
