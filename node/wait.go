package node

import "github.com/grapevine-pubsub/grapevine/resp"

// publishedSpan is a client's first and latest records in the replay log, or zeros.
type publishedSpan struct{ first, last uint64 }

func (s *publishedSpan) add(record uint64) {
	if s.last = record; s.first == 0 {
		s.first = record
	}
}

func wait(c *client, args [][]byte) {
	n := c.node
	wanted, ok := resp.ParseInt(args[1])
	if !ok {
		c.out.Error(errNotInteger)
		return
	}
	timeout, ok := c.parseTimeout(args[2])
	if !ok {
		return
	}
	c.block(timeout, func(timedOut bool) bool {
		peers := c.peersWithMessages()
		if peers < wanted && !timedOut {
			n.waiting[c] = wanted
			n.mesh.RequestAcksLocked()
			return false
		}
		c.out.Int(peers)
		return true
	}, func() { delete(n.waiting, c) })
}

// peersWithMessages counts the peers that have delivered, or did not want, what the client published.
func (c *client) peersWithMessages() int64 {
	if c.unreleased > 0 {
		return 0
	}
	return int64(c.node.mesh.DeliveredLocked(c.published.first, c.published.last))
}

func (n *Node) wakeWaiters() {
	for c, wanted := range n.waiting {
		if c.peersWithMessages() >= wanted {
			delete(n.waiting, c)
			c.socket.Interrupt()
		}
	}
}
