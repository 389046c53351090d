package websocket

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

// Limits for a client that has yet to log in. Its slot stays idle too, so a newer connection may take it.
const (
	loginTime           = 5 * time.Second
	maxAnonymousMessage = token.MaxBytes + 256
	// maxAnonymousAnswers keeps its output within what any socket takes at once.
	maxAnonymousAnswers = 16
)

// anonymous is the state of a client that has yet to log in.
type anonymous struct {
	answers int
	refusal *browser.Ending // if the node has no room for it
	slot    *slots.Slot
}

// begin logs the client in if the request has done so.
func (c *connection) begin(slot *slots.Slot, identity *browser.Identity) {
	c.anonymous = &anonymous{slot: slot}
	if c.server.logins.set(c); c.server.options.Running.Err() != nil { // wakeAll may have missed it
		c.socket.Wake()
	}
	if identity != nil {
		if refusal := c.open(*identity); refusal != nil {
			c.anonymous.refusal = &browser.Ending{Code: browser.StatusTryLater, Text: refusal.Message}
			c.socket.Wake()
		}
	}
}

func (c *connection) open(identity browser.Identity) *browser.Error {
	if refusal := c.server.options.Gateway.Open(&c.session, &c.socket, browser.WebSocket, identity); refusal != nil {
		return refusal
	}
	c.socket.SetMaxRead(maxRead)
	c.pool, c.anonymous = c.anonymous.slot.Keep(), nil
	c.server.logins.cancel(c)
	c.server.pings.set(c)
	return nil
}

// logIn answers a request of a client that has yet to log in.
func (c *connection) logIn(r *browser.Request) {
	c.anonymous.answers++
	refusal := r.Refusal
	if refusal == nil && r.Op != browser.Refresh {
		refusal = browser.Refuse(browser.Unauthorized, `log in first, with {"op":"auth","token":…}`)
	} else if refusal == nil {
		refusal = c.open(browser.Identity{Grant: r.Grant})
	}
	if refusal == nil {
		c.send(browser.AppendReply(nil, r.ID, r.LifetimeField()))
		return
	}
	if c.send(browser.AppendReply(nil, r.ID, refusal.Field())); refusal.Code == browser.Unavailable {
		c.anonymous.refusal = &browser.Ending{Code: browser.StatusTryLater, Text: refusal.Message}
	}
}

func (c *connection) checkAnonymous() {
	switch {
	case c.server.options.Running.Err() != nil:
		c.reject(browser.Stopping)
	case c.anonymous.refusal != nil:
		c.reject(*c.anonymous.refusal)
	case c.alarm.isDue():
		c.reject(browser.Ending{Code: browser.StatusUnauthorized, Text: "no valid token came within " + loginTime.String()})
	}
}

func (c *connection) endAnonymous() {
	c.server.logins.cancel(c)
	defer c.anonymous.slot.Release()
	defer time.AfterFunc(time.Second, c.socket.Close).Stop() // no engine looks after it
	if c.closing != nil {
		c.send(c.closing.AppendFrame(nil))
	}
	c.socket.Finish()
	c.socket.Flush()
	c.socket.Linger()
}

func (c *connection) sizeLimit() sizeLimit {
	if c.anonymous != nil {
		return sizeLimit{maxAnonymousMessage, "the limit before a valid token"}
	}
	return sizeLimit{c.server.options.MaxMessage, "token-max-frame"}
}
