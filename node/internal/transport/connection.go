package transport

import (
	"errors"
	"runtime"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// A read takes a buffer in proportion to the recent ones, since a client holds it
// for as long as it waits for the lock.
const (
	minReadSize = 4 << 10
	maxReadSize = 512 << 10
)

// connection is one client, and the handler of its socket.
type connection struct {
	server  *Server
	socket  *socket.Conn
	session *session.Session

	readSize  int32
	midRead   bool // the session has not finished with the last read
	oneOfMany bool // of the last turn
}

// Serve runs the commands of one read, or goes on with them.
func (c *connection) Serve(turn *eventloop.Turn) eventloop.Next {
	if !c.midRead {
		if err := c.read(); err != nil {
			if c.midRead = c.session.OutlastsInput(); c.midRead {
				return eventloop.Wake
			}
			return eventloop.End
		}
	}
	result := c.session.Run(c.socket.Unread(), turn)
	c.socket.Consume(result.Consumed)
	if c.midRead, c.oneOfMany = result.Next != session.MoreInput, result.OneOfMany; c.session.Anonymous() {
		c.readSize = minReadSize
	}
	return result.Next.OnLoop()
}

func (c *connection) read() error {
	if c.oneOfMany {
		// Its reply has only just left, so a read would find nothing and the poller
		// would have to wake it. Once the others have run there often is input.
		runtime.Gosched()
	}
	unparsed := len(c.socket.Unread())
	c.socket.SetReadSize(int(c.readSize))
	input, err := c.socket.Read()
	c.readSize = min(max(minReadSize, int32(8*(len(input)-unparsed)), c.readSize-c.readSize/4), maxReadSize)
	if errors.Is(err, socket.ErrInterrupted) {
		return nil
	}
	return err
}

// End implements eventloop.Handler.
func (c *connection) End() {
	c.session.Finish()
	c.socket.Linger()
	c.session.Remove()
	c.server.options.Slots.Leave()
	c.server.connections.Done()
}
