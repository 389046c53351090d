package node

import "time"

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

func (n *Node) closeIdleClients() {
	if n.config.Timeout == 0 {
		return
	}
	before := time.Now().Add(-time.Duration(n.config.Timeout) * time.Second)
	for _, c := range n.clients {
		if c.runnable() && !c.subscribed() && c.lastActive.Before(before) {
			c.count(closedForIdling)
			c.abort()
		}
	}
}
