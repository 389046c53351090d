package node

import (
	"cmp"
	"time"
)

// tidyInterval is the grain of soft limits, idle timeouts and background expiry.
const tidyInterval = 100 * time.Millisecond

// tidy is the goroutine that does what no command sets off. It takes the lock itself.
func (n *Node) tidy() {
	ticker := time.NewTicker(tidyInterval)
	defer ticker.Stop()
	for round := 0; ; round++ {
		select {
		case <-n.running.Done():
			return
		case <-ticker.C:
		}
		n.mesh.Lock()
		n.office.Sweep()
		if round%10 == 0 {
			n.closeIdleClients()
		}
		n.mesh.Unlock()
		n.expireKeys()
	}
}

// closingPatience is how long a closing client may leave its last output unread.
const closingPatience = time.Minute

func (n *Node) closeIdleClients() {
	now, timeout := time.Now(), time.Duration(n.config.Timeout)*time.Second
	for c := range n.closers {
		c.closeIfIdle(now, min(cmp.Or(timeout, closingPatience), closingPatience))
	}
	if timeout == 0 {
		return
	}
	for _, c := range n.clients {
		if c.runnable() && !c.subscribed() {
			c.closeIfIdle(now, timeout)
		}
	}
}

// closeIfIdle counts reading a reply as activity, as Redis does.
func (c *client) closeIfIdle(now time.Time, timeout time.Duration) {
	if written := c.socket.Written(); written != c.lastWritten {
		c.lastWritten, c.lastActive = written, now
	} else if now.Sub(c.lastActive) > timeout && !c.gone() {
		c.count(closedForIdling)
		c.abort()
	}
}
