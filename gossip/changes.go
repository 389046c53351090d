package gossip

import "github.com/grapevine-pubsub/grapevine/internal/shrinking"

// peerKnowledge says whether a peer has a topic before a change to it arrives.
type peerKnowledge uint8

const (
	peerLacksTopic peerKnowledge = iota
	peerHasTopic
	peerMayHaveTopic
)

// changeQueue holds the changes of interest that a link has yet to send, one for
// each topic. A later change takes the earlier one's place, so that a topic that
// keeps changing is still sent in its turn. The zero value is empty.
type changeQueue struct {
	byTopic     shrinking.Map[Topic, *pendingChange]
	first, last *pendingChange
	// uncertainWithdrawals counts the withdrawals of topics that the peer may never have had.
	uncertainWithdrawals int
}

type pendingChange struct {
	topic          Topic
	version        uint64 // of the earliest change that it stands for
	subscribers    uint32
	before         peerKnowledge
	previous, next *pendingChange
}

func (q *changeQueue) len() int { return q.byTopic.Len() }

func (q *changeQueue) has(topic Topic) bool {
	_, ok := q.byTopic.Get(topic)
	return ok
}

func (q *changeQueue) add(topic Topic, before peerKnowledge, subscribers int, version uint64) {
	c, _ := q.byTopic.Get(topic)
	if c == nil {
		c = &pendingChange{topic: topic, version: version, before: before, previous: q.last}
		if q.last == nil {
			q.first = c
		} else {
			q.last.next = c
		}
		q.last = c
		q.byTopic.Put(topic, c)
	} else {
		q.countUncertain(c, -1)
	}
	c.subscribers = uint32(subscribers)
	q.countUncertain(c, 1)
	if subscribers == 0 && c.before == peerLacksTopic {
		q.remove(c)
	}
}

// pop removes and returns the oldest change, of which there must be one.
func (q *changeQueue) pop() (topic Topic, subscribers int) {
	c := q.first
	q.remove(c)
	return c.topic, int(c.subscribers)
}

func (q *changeQueue) remove(c *pendingChange) {
	q.countUncertain(c, -1)
	q.byTopic.Delete(c.topic)
	if c.previous == nil {
		q.first = c.next
	} else {
		c.previous.next = c.next
	}
	if c.next == nil {
		q.last = c.previous
	} else {
		c.next.previous = c.previous
	}
}

func (q *changeQueue) countUncertain(c *pendingChange, by int) {
	if c.subscribers == 0 && c.before == peerMayHaveTopic {
		q.uncertainWithdrawals += by
	}
}
