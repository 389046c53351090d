package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// stepClient is a RESP connection for measurements that go one step at a time. It
// knows every byte that is due. One goroutine at a time may use it.
type stepClient struct {
	socket        net.Conn
	patience      time.Duration
	subscriptions int
}

// dialStepClient opens a connection that is closed when ctx ends.
func dialStepClient(ctx context.Context, addr string, patience time.Duration) (*stepClient, error) {
	socket, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	// Closing with a reset keeps thousands of ports out of TIME_WAIT.
	_ = socket.(*net.TCPConn).SetLinger(0)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return &stepClient{socket: socket, patience: patience}, nil
}

// subscribe returns once channels that the client does not have yet are confirmed.
func (c *stepClient) subscribe(channels ...string) error {
	var due []byte
	for _, channel := range channels {
		c.subscriptions++
		due = redcon.AppendBulkString(redcon.AppendArray(due, 3), "subscribe")
		due = redcon.AppendInt(redcon.AppendBulkString(due, channel), int64(c.subscriptions))
	}
	return c.exchange(wire.AppendCommand(nil, append([]string{"SUBSCRIBE"}, channels...)...), due)
}

// publish sends each channel its own name, and checks that each has so many subscribers.
func (c *stepClient) publish(subscribers int, channels ...string) error {
	var commands, due []byte
	for _, channel := range channels {
		commands = wire.AppendCommand(commands, "PUBLISH", channel, channel)
		due = redcon.AppendInt(due, int64(subscribers))
	}
	return c.exchange(commands, due)
}

// receive reads what publish sends to the channels.
func (c *stepClient) receive(channels ...string) error {
	var due []byte
	for _, channel := range channels {
		due = wire.AppendCommand(due, "message", channel, channel)
	}
	return c.exchange(nil, due)
}

func (c *stepClient) exchange(commands, due []byte) (err error) {
	_ = c.socket.SetDeadline(time.Now().Add(c.patience))
	if len(commands) > 0 {
		if _, err := c.socket.Write(commands); err != nil {
			return err
		}
	}
	got := make([]byte, len(due))
	n, err := io.ReadFull(c.socket, got)
	if !bytes.HasPrefix(due, got[:n]) {
		return fmt.Errorf("%s said %.100q when %.100q was due", c.socket.RemoteAddr(), got[:n], due)
	}
	return err
}
