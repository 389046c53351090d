package node

import (
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// publishedSpan is the records that a client's next WAIT is about: from its
// first after the previous WAIT to its latest.
type publishedSpan struct {
	first, last uint64
	reported    bool
}

func (s *publishedSpan) add(record uint64) {
	if s.first == 0 || s.reported {
		s.first, s.reported = record, false
	}
	s.last = record
}

// ackWait is a WAIT in progress. The client's goroutine keeps reading meanwhile,
// so that a disconnect is noticed, and is interrupted to answer.
type ackWait struct {
	peers    int64
	deadline time.Time   // zero for no timeout
	timer    *time.Timer // nil likewise
	muted    bool
}

func wait(c *client, args [][]byte) {
	peers, isCount := resp.ParseInt(args[1])
	millis, isTime := resp.ParseInt(args[2])
	switch {
	case !isCount:
		c.out.Error(errNotInteger)
	case !isTime:
		c.out.Error("ERR timeout is not an integer or out of range")
	case millis < 0:
		c.out.Error("ERR timeout is negative")
	case c.transaction != nil || c.peersWithMessages() >= peers:
		c.reportPeers()
	default:
		c.wait = &ackWait{peers: peers, muted: c.out.SetMuted(false)}
		if millis > 0 && millis < math.MaxInt64/int64(time.Millisecond) {
			timeout := time.Duration(millis) * time.Millisecond
			c.wait.deadline, c.wait.timer = time.Now().Add(timeout), time.AfterFunc(timeout, c.socket.Interrupt)
		}
		c.node.waiting[c] = struct{}{}
		c.node.mesh.RequestAcksLocked()
	}
}

// peersWithMessages counts the peers that have delivered, or did not want, what the client published.
func (c *client) peersWithMessages() int64 {
	if c.unreleased > 0 {
		return 0
	}
	return int64(c.node.mesh.DeliveredLocked(c.published.first, c.published.last))
}

func (c *client) reportPeers() {
	c.out.Int(c.peersWithMessages())
	c.published.reported = true
}

func (n *Node) wakeWaiters() {
	for c := range n.waiting {
		if c.peersWithMessages() >= c.wait.peers {
			delete(n.waiting, c)
			c.socket.Interrupt()
		}
	}
}

// answerWait ends the client's WAIT if enough peers have answered or the time is up.
func (c *client) answerWait() {
	w := c.wait
	_, stillWaiting := c.node.waiting[c]
	if stillWaiting && (w.timer == nil || time.Now().Before(w.deadline)) {
		return
	}
	c.replyLater(w.muted, c.reportPeers)
	c.endWait()
}

func (c *client) endWait() {
	if c.wait != nil && c.wait.timer != nil {
		c.wait.timer.Stop()
	}
	c.wait = nil
	delete(c.node.waiting, c)
}
