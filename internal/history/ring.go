package history

// link is a waiter's place in a ring.
type link struct {
	prev, next *link // nil while it is in none
	waiter     *Waiter
}

// remove takes the link out of its ring, if it is in one.
func (l *link) remove() {
	if l.next != nil {
		l.prev.next, l.next.prev = l.next, l.prev
		l.prev, l.next = nil, nil
	}
}

// ring is a queue of waiters. Unlike container/list it can hand all its members to
// another in one step. The zero value is empty, and must not be copied after use.
type ring struct{ ends link }

func (r *ring) empty() bool { return r.ends.next == nil || r.ends.next == &r.ends }

func (r *ring) push(l *link) { r.pushChain(l, l) }

func (r *ring) pushChain(first, last *link) {
	if r.empty() {
		r.ends.prev = &r.ends
	}
	first.prev, last.next = r.ends.prev, &r.ends
	first.prev.next, r.ends.prev = first, last
}

// pop removes and returns the first waiter of a ring that is not empty.
func (r *ring) pop() *Waiter {
	first := r.ends.next
	first.remove()
	return first.waiter
}

// takeAll moves the members of another ring to the end of this one.
func (r *ring) takeAll(other *ring) {
	if !other.empty() {
		r.pushChain(other.ends.next, other.ends.prev)
		other.ends = link{}
	}
}
