package transport

import (
	"errors"
	"runtime"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// A read takes a buffer in proportion to the recent ones, since a client holds it
// for as long as it waits for the lock.
const (
	minReadSize = 4 << 10
	maxReadSize = 512 << 10
)

// connection is one client. Its goroutine owns it.
type connection struct {
	socket    *socket.Conn
	session   *session.Session
	readSize  int
	unparsed  int  // bytes that the last turn left
	oneOfMany bool // of the last turn
}

func (c *connection) serve() {
	for c.readAndRun() {
	}
	c.session.Finish()
	c.socket.Linger()
	c.session.Remove()
}

// readAndRun runs the commands of one read, and reports whether to go on.
func (c *connection) readAndRun() bool {
	if c.oneOfMany {
		// Its reply has only just left, so a read would find nothing and the poller
		// would have to wake it. Once the others have run there often is input.
		runtime.Gosched()
	}
	input, err := c.socket.Read()
	if err != nil && !errors.Is(err, socket.ErrInterrupted) {
		if !c.session.OutlastsInput() {
			return false
		}
		c.socket.AwaitWake()
	}
	received := len(input) - c.unparsed
	for {
		result := c.session.Run(input)
		c.socket.Consume(result.Consumed)
		input, c.oneOfMany = input[result.Consumed:], result.OneOfMany
		switch result.Next {
		case session.Yield:
		case session.Parked:
			c.socket.AwaitWake()
		case session.MoreInput:
			c.unparsed = len(input)
			c.resize(received)
			return true
		case session.Close:
			return false
		}
	}
}

func (c *connection) resize(received int) {
	size := minReadSize
	if !c.session.Anonymous() {
		size = min(max(size, 8*received, c.readSize-c.readSize/4), maxReadSize)
	}
	if size != c.readSize {
		c.readSize = size
		c.socket.SetReadSize(size)
	}
}
