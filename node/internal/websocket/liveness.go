package websocket

import (
	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/node/internal/jsonpush"
)

var pingFrame = jsonpush.AppendFrame(nil, ws.OpPing, nil)

// checkLiveness sends a ping if one is due, and drops a client that has not answered the last. One that
// is working through a backlog has yet to come to it. Pings also keep proxies from closing the connection.
func (c *connection) checkLiveness() {
	if !c.alarm.isDue() {
		return
	}
	written := c.socket.Written()
	if c.pinged && !c.heard && (c.backlogAt == 0 || c.backlogAt == written) {
		c.session.Drop()
		return
	}
	if c.pinged, c.heard, c.backlogAt = true, false, 0; c.socket.Pending() > 0 {
		c.backlogAt = written
	}
	c.send(pingFrame)
	c.server.pings.set(c)
}
