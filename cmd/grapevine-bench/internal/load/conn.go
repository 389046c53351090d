package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// readBuffer holds several of the largest deliveries.
type readBuffer [512 << 10]byte

// readBuffers are borrowed for one read, so that hundreds of subscribers share
// a few that stay in the processor's cache.
var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// subscribeBatch bounds the confirmations that a server has to queue, which
// would otherwise count as the memory of the subscriptions.
const subscribeBatch = 10000

// errStopReading is how a consumer ends a read that has not failed.
var errStopReading = errors.New("stop reading")

var errClosed = errors.New("the server closed the connection")

// filler is one read of a socket.
type filler func(into []byte) (int, error)

// read returns at least one byte or an error, and reports whether it left the socket empty.
func (fill filler) read(into []byte) (size int, drained bool, err error) {
	size, err = fill(into)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, false, err
	}
	if size == 0 {
		return 0, false, errClosed
	}
	return size, size < len(into), nil
}

// consumer takes what it can from the front of data, which is stale once it
// returns. The remainder comes again, ahead of the next bytes.
type consumer func(data []byte) (used int, err error)

// conn is a connection to one server. One goroutine at a time reads it; any
// may write, since a write holds the socket until it is whole.
type conn struct {
	socket   net.Conn
	protocol wire.Protocol
	// secure is nil unless the target has TLS.
	secure *tlsLayer
	// web is nil unless the protocol is a wire.Browser.
	web *webSocket
	// deliveryTail follows the payload in the deliveries of what this connection publishes.
	deliveryTail string
	// readsUntilEmpty spends a system call on each read. Without it, the end
	// of a connection goes unnoticed if it arrives together with data.
	readsUntilEmpty bool

	// The reader owns these.
	leftover []byte
	replies  int
}

// dial opens a connection that is closed when ctx ends, which is also what
// ends its reads and writes.
func dial(ctx context.Context, target Target, addr string) (*conn, error) {
	return dialAs(ctx, target, addr, newUser())
}

// dialAs is dial for a given user, whom only a wire.Browser has a use for.
func dialAs(ctx context.Context, target Target, addr, user string) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, protocol: target.Protocol, deliveryTail: wire.CRLF}
	// Closing with a reset keeps thousands of ports out of TIME_WAIT.
	_ = socket.(*net.TCPConn).SetLinger(0)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	if target.TLS != nil {
		if c.secure, err = startTLS(ctx, socket, target.TLS); err != nil {
			return nil, err
		}
	}

	browser, isBrowser := c.protocol.(wire.Browser)
	if !isBrowser {
		return c, c.hello(wire.CRLF)
	}
	if err := c.hello(wire.CRLF + wire.CRLF); err != nil {
		return nil, err
	}
	return c, c.login(browser, user)
}

// hello sends a connection's first bytes, and reads the answer up to its end.
func (c *conn) hello(end string) error {
	request, answer := c.protocol.Hello()
	if err := c.write([]byte(request)); err != nil {
		return err
	}
	return c.read(func(data []byte) (int, error) {
		line, _, whole := bytes.Cut(data, []byte(end))
		if !whole {
			return 0, nil
		}
		if !bytes.HasPrefix(line, []byte(answer)) {
			return 0, fmt.Errorf("expected %q, but the server said %.100q", answer, line)
		}
		return len(line) + len(end), errStopReading
	})
}

func (c *conn) write(data []byte) error {
	if c.web != nil {
		return c.writeFramed(data)
	}
	return c.writeUnframed(data)
}

func (c *conn) writeUnframed(data []byte) error {
	if c.secure != nil {
		return c.secure.write(data)
	}
	_, err := c.socket.Write(data)
	return err
}

// read feeds the consumer until it returns an error.
func (c *conn) read(consume consumer) error {
	err := c.readLoop(consume)
	if errors.Is(err, errStopReading) {
		return nil
	}
	return fmt.Errorf("%s: %w", c.socket.RemoteAddr(), err)
}

// readLoopPortable reads until there is an error, holding a buffer while it waits.
func (c *conn) readLoopPortable(consume consumer) error {
	for {
		if _, err := c.readOnce(c.socket.Read, consume); err != nil {
			return err
		}
	}
}

// readOnce calls fill once and gives the consumer what has arrived. It reports
// whether the read left the socket empty.
func (c *conn) readOnce(fill filler, consume consumer) (drained bool, err error) {
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	kept := copy(buffer[:], c.leftover)
	start := kept
	if c.web != nil {
		start += c.web.Reserved()
	}
	if start >= len(buffer)-maxRecord {
		return false, fmt.Errorf("the server sent a line with no end: %.100q", c.leftover)
	}
	var n int
	if c.secure != nil {
		n, drained, err = c.secure.read(fill, buffer[start:])
	} else {
		n, drained, err = fill.read(buffer[start:])
	}
	drained = drained && !c.readsUntilEmpty
	if err != nil || n == 0 {
		return drained, err
	}
	if c.web != nil {
		if n, err = c.unframe(buffer[kept : start+n]); err != nil {
			return false, err
		}
	}
	data := buffer[:kept+n]
	used, err := consume(data)
	c.leftover = append(c.leftover[:0], data[used:]...)
	return drained, err
}

// scan is the consumer of everything but deliveries. It counts replies and
// answers the server's pings.
func (c *conn) scan(data []byte) (int, error) {
	found, err := c.protocol.Scan(data)
	c.replies += found.Replies
	if err == nil && found.Answer != "" {
		err = c.write([]byte(found.Answer))
	}
	return found.Bytes, err
}

// awaitReplies reads until the connection has had this many replies in all.
func (c *conn) awaitReplies(total int) error {
	return c.read(func(data []byte) (int, error) {
		used, err := c.scan(data)
		if err == nil && c.replies >= total {
			err = errStopReading
		}
		return used, err
	})
}

// subscribe returns once the server has confirmed the subscriptions.
func (c *conn) subscribe(subscriptions []wire.Subscription) error {
	for some := range slices.Chunk(subscriptions, subscribeBatch) {
		if err := c.request(c.protocol.Subscribe(some)); err != nil {
			return err
		}
	}
	return nil
}

// request writes commands and waits for their replies.
func (c *conn) request(commands []byte, replies int) error {
	if err := c.write(commands); err != nil {
		return err
	}
	return c.awaitReplies(c.replies + replies)
}

// receive checks deliveries until one is wrong or the connection ends.
func (c *conn) receive(deliveries *checker) error {
	return c.read(func(data []byte) (int, error) {
		used := 0
		for {
			n, err := deliveries.check(data[used:])
			if used += n; err != nil || used == len(data) || deliveries.startsDelivery(data[used:]) {
				return used, err
			}
			n, err = c.scan(data[used:])
			if used += n; err != nil || n == 0 {
				return used, err
			}
		}
	})
}
