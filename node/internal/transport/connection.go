package transport

import (
	"errors"
	"runtime"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
)

// maxRead is for a client that has logged in, if it has to.
const maxRead = 512 << 10

// connection is one client, and the handler of its socket.
type connection struct {
	server  *Server
	socket  socket.Conn
	session session.Session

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
	c.midRead, c.oneOfMany = result.Next != session.MoreInput, result.OneOfMany
	return result.Next.OnLoop()
}

func (c *connection) read() error {
	if c.oneOfMany {
		// Its reply has only just left, so a read would find nothing and the poller
		// would have to wake it. Once the others have run there often is input.
		runtime.Gosched()
	}
	if c.session.Anonymous() {
		c.socket.SetMaxRead(socket.QuietRead)
	} else {
		c.socket.SetMaxRead(maxRead)
	}
	_, err := c.socket.Read()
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
