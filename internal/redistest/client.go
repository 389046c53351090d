package redistest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// Encode returns a command as a client sends it.
func Encode(args ...string) []byte {
	out := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		out = fmt.Appendf(out, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return out
}

// Conn is a raw RESP connection that returns its errors, for goroutines other
// than the test's and for connections that are meant to break.
type Conn struct {
	Socket net.Conn
	reader *bufio.Reader
}

// Connect opens a Conn.
func Connect(addr string) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		return nil, err
	}
	return Wrap(socket), nil
}

// Wrap speaks RESP over a connection that the caller opened.
func Wrap(socket net.Conn) *Conn {
	return &Conn{Socket: socket, reader: bufio.NewReader(socket)}
}

// Write sends bytes as they are.
func (c *Conn) Write(raw []byte) error {
	_ = c.Socket.SetWriteDeadline(time.Now().Add(Patience))
	_, err := c.Socket.Write(raw)
	return err
}

// Read returns the next frame, waiting for Patience at most.
func (c *Conn) Read() (Frame, error) {
	_ = c.Socket.SetReadDeadline(time.Now().Add(Patience))
	return readFrame(c.reader)
}

// Close closes the connection.
func (c *Conn) Close() error { return c.Socket.Close() }

// Client is a Conn that fails the test on any error.
type Client struct {
	*Conn
	t testing.TB
}

// Dial opens a Client that is closed when the test ends.
func Dial(t testing.TB, addr string) *Client {
	t.Helper()
	conn, err := Connect(addr)
	if err != nil {
		t.Fatal(err)
	}
	return Adopt(t, conn)
}

// Adopt makes a Client of a Conn, and closes it when the test ends.
func Adopt(t testing.TB, conn *Conn) *Client {
	t.Cleanup(func() { conn.Close() })
	return &Client{Conn: conn, t: t}
}

// Send writes a command and reads nothing.
func (c *Client) Send(args ...string) {
	c.t.Helper()
	c.SendRaw(Encode(args...))
}

// SendRaw writes bytes as they are.
func (c *Client) SendRaw(raw []byte) {
	c.t.Helper()
	if err := c.Write(raw); err != nil {
		c.t.Fatalf("sending %.80q: %v", raw, err)
	}
}

// Next returns the next frame.
func (c *Client) Next() Frame {
	c.t.Helper()
	frame, err := c.Read()
	if err != nil {
		c.t.Fatalf("reading a frame: %v", err)
	}
	return frame
}

// Do sends a command and returns the next frame.
func (c *Client) Do(args ...string) Frame {
	c.t.Helper()
	c.Send(args...)
	return c.Next()
}

// Expect checks the next frames against their Frame.String forms.
func (c *Client) Expect(frames ...string) {
	c.t.Helper()
	for _, want := range frames {
		if got := c.Next().String(); got != want {
			c.t.Fatalf("got  %.400s\nwant %.400s", got, want)
		}
	}
}

// Check sends a command and checks the reply against its Frame.String form.
func (c *Client) Check(want string, args ...string) {
	c.t.Helper()
	if got := c.Do(args...).String(); got != want {
		c.t.Fatalf("%.80q\ngot  %.400s\nwant %.400s", args, got, want)
	}
}

// ExpectClosed discards input until the server closes the connection, and
// returns how many bytes that was.
func (c *Client) ExpectClosed() int64 {
	c.t.Helper()
	_ = c.Socket.SetReadDeadline(time.Now().Add(Patience))
	n, err := io.Copy(io.Discard, c.reader)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the server left the connection open")
	}
	return n
}
