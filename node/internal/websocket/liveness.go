package websocket

import (
	"time"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

var pingFrame = jsonpush.AppendFrame(nil, ws.OpPing, nil)

// liveness is what is known of a client since the last ping was due.
type liveness struct {
	pinged bool
	heard  bool // a whole frame
	// backlogAt is the bytes written by then if more were waiting, and otherwise 0.
	backlogAt int64
}

func (c *connection) schedulePing() {
	interval := c.server.options.PingInterval
	c.due = time.Now().Add(interval)
	c.timer.Reset(interval)
}

// checkLiveness sends a ping if one is due, and drops a client that has not answered the last. One that
// is working through a backlog has yet to come to it. Pings also keep proxies from closing the connection.
func (c *connection) checkLiveness() {
	if time.Now().Before(c.due) {
		return
	}
	last, written := c.liveness, c.socket.Written()
	if last.pinged && !last.heard && (last.backlogAt == 0 || last.backlogAt == written) {
		c.session.Drop()
		return
	}
	if c.liveness = (liveness{pinged: true}); c.socket.Pending() > 0 {
		c.liveness.backlogAt = written
	}
	c.send(pingFrame)
	c.schedulePing()
}
