package browser

import (
	"container/heap"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// expiries is a heap of the sessions that hold a token, by its end. One timer serves them all, so that a token
// ends even while its holder reads nothing, and thousands that end together take the lock in turn.
type expiries []*Session

func (q expiries) Len() int { return len(q) }

func (q expiries) Less(i, j int) bool {
	return q[i].identity.Grant.Expires.Before(q[j].identity.Grant.Expires)
}

func (q expiries) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].expiryPlace, q[j].expiryPlace = int32(i+1), int32(j+1)
}

func (q *expiries) Push(added any) {
	s := added.(*Session)
	*q = append(*q, s)
	s.expiryPlace = int32(len(*q))
}

func (q *expiries) Pop() any {
	last := len(*q) - 1
	s := (*q)[last]
	(*q)[last], *q, s.expiryPlace = nil, (*q)[:last], 0
	return s
}

func (q *expiries) remove(s *Session) {
	if s.expiryPlace > 0 {
		heap.Remove(q, int(s.expiryPlace-1))
	}
}

// watchExpiry follows each change of a session's token, in the same hold of the lock.
func (g *Gateway) watchExpiry(s *Session) {
	g.expiries.remove(s)
	heap.Push(&g.expiries, s)
	g.awaitExpiry()
}

// maxExpiryWait bounds how late tokens end after the clock was set forward, which a timer does not notice.
const maxExpiryWait = time.Minute

// awaitExpiry sets the timer for the first token, and reports false if that has ended.
func (g *Gateway) awaitExpiry() bool {
	left := time.Until(g.expiries[0].identity.Grant.Expires)
	g.nextExpiry.Reset(min(left, maxExpiryWait))
	return left > 0
}

// closeExpired may find nothing to close, since a token may have been refreshed or the clock set back.
func (g *Gateway) closeExpired(state *engine.State) {
	for ; len(g.expiries) > 0 && !g.awaitExpiry(); g.options.Engine.YieldIfSpent() {
		s := g.expiries[0]
		if g.expiries.remove(s); !s.client().Closing() {
			state.Dismiss(s.client(), engine.ClosedForToken)
		}
	}
}
