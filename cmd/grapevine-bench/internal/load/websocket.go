package load

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

var users atomic.Int64

// newUser returns a name that no other connection has. All have one length, since a delivery may hold one.
func newUser() string { return fmt.Sprintf("u%08d", users.Add(1)) }

// frameBuffers are borrowed for one write, since any goroutine may write.
var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// webSocket is the part of a conn that only a wire.Browser needs.
type webSocket struct {
	protocol wire.Browser
	// The conn's reader owns this.
	wire.Unframer
}

// login starts the framing on a connection that has been upgraded, and presents the user's token.
func (c *conn) login(protocol wire.Browser, user string) error {
	c.web = &webSocket{protocol: protocol}
	request, err := protocol.Login(user)
	if err != nil {
		return err
	}
	if err := c.write(request); err != nil {
		return err
	}
	return c.read(func(data []byte) (int, error) {
		reply := data[:bytes.IndexByte(data, '\n')+1]
		found, err := protocol.Scan(reply)
		if err != nil || found.Replies == 0 {
			return 0, err
		}
		if c.deliveryTail, err = protocol.DeliveryTail(user, reply); err != nil {
			return 0, err
		}
		return len(reply), errStopReading
	})
}

func (c *conn) writeFramed(lines []byte) error {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	*buffer = c.web.protocol.Frame((*buffer)[:0], lines)
	return c.writeUnframed(*buffer)
}

// unframe is wire.Unframer's Unframe, and answers a ping.
func (c *conn) unframe(buffer []byte) (int, error) {
	size, pong, err := c.web.Unframe(buffer)
	if pong != nil {
		err = c.writeUnframed(pong)
	}
	return size, err
}
