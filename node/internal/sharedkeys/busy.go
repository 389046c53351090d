package sharedkeys

import (
	"context"
	"encoding/json"
	"net"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

const (
	// busyBeat is how often a leader repeats that its script is busy, and busySilence how long that is believed.
	busyBeat    = 100 * time.Millisecond
	busySilence = time.Second
)

// busyScript lets every node answer BUSY while the leader's script is past busy-reply-threshold. For that long the
// leader keeps a stream open to each.
type busyScript struct {
	end      context.CancelFunc // nil unless this node's script is busy
	onLeader atomic.Bool
}

func (c *control) leaderBusy() bool { return c.busy.end != nil || c.busy.onLeader.Load() }

// stillBusyFor is for a client whose write got BUSY. It forgets that once the script has ended.
func (c *control) stillBusyFor(client *engine.Client) bool {
	client.WriteGotBusy = c.leaderBusy()
	return client.WriteGotBusy
}

// noteAnswer takes any answer of the leader for the end of its script, of which the stream may tell only later.
func (c *control) noteAnswer() {
	if c.busy.onLeader.Load() {
		c.busy.onLeader.Store(false)
	}
}

func (c *control) setBusy(busy bool) {
	if c.busy.end != nil {
		c.busy.end()
		c.busy.end = nil
	}
	if !busy || c.ctx.Err() != nil {
		return
	}
	var ctx context.Context
	ctx, c.busy.end = context.WithCancel(c.ctx)
	c.workers.Go(func() {
		for _, name := range c.service.Members() {
			c.workers.Go(func() { c.tellBusy(ctx, name) })
		}
	})
}

// tellBusy gives up at an error. That node's clients then wait for the script.
func (c *control) tellBusy(ctx context.Context, name string) {
	conn, err := c.service.Dial(ctx, name)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for err = json.NewEncoder(conn).Encode(request{Op: opBusy}); err == nil && pause(ctx, busyBeat); {
		_, err = conn.Write([]byte{'\n'})
	}
}

func (c *control) followBusy(conn net.Conn) {
	defer c.busy.onLeader.Store(false)
	for beats := make([]byte, 64); ; {
		c.busy.onLeader.Store(true)
		_ = conn.SetDeadline(time.Now().Add(busySilence))
		if _, err := conn.Read(beats); err != nil {
			return
		}
	}
}
