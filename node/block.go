package node

import (
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// blocked is a command that waits to answer. Unlike in a pause, the client's
// goroutine keeps reading, so that a disconnect is noticed; whoever has news for
// it interrupts the read.
type blocked struct {
	// answer writes the reply and reports true, or waits on. Inside EXEC it must answer.
	answer func(timedOut bool) bool
	// withdraw undoes whatever would wake the client.
	withdraw func()

	deadline time.Time
	timer    *time.Timer // nil without a timeout
	muted    bool
}

// parseTimeout reads milliseconds, or answers with an error. 0 is no timeout.
func (c *client) parseTimeout(arg []byte) (timeout time.Duration, ok bool) {
	switch millis, isInt := resp.ParseInt(arg); {
	case !isInt:
		c.out.Error("ERR timeout is not an integer or out of range")
	case millis < 0:
		c.out.Error("ERR timeout is negative")
	case millis > math.MaxInt64-time.Now().UnixMilli():
		c.out.Error("ERR timeout is out of range")
	case millis > math.MaxInt64/int64(2*time.Millisecond):
		return 0, true // centuries
	default:
		return time.Duration(millis) * time.Millisecond, true
	}
	return 0, false
}

// block answers now if it can or must, as inside EXEC, and otherwise blocks the client.
func (c *client) block(timeout time.Duration, answer func(timedOut bool) bool, withdraw func()) {
	if answer(c.transaction != nil) {
		return
	}
	c.blocked = &blocked{answer: answer, withdraw: withdraw, muted: c.out.SetMuted(false)}
	if timeout > 0 {
		c.blocked.deadline, c.blocked.timer = time.Now().Add(timeout), time.AfterFunc(timeout, c.socket.Interrupt)
	}
}

// retryBlocked gives the blocked command another try.
func (c *client) retryBlocked() {
	b := c.blocked
	c.replyLater(b.muted, func() {
		if b.withdraw(); b.answer(b.timer != nil && !time.Now().Before(b.deadline)) {
			c.unblock()
		}
	})
}

func (c *client) unblock() {
	if b := c.blocked; b != nil {
		if b.withdraw(); b.timer != nil {
			b.timer.Stop()
		}
		c.blocked = nil
	}
}
