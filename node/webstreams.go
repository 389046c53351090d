package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// The methods in this file take the lock themselves, apart from roomForStream and notKept.

var errFull = errors.New("max number of clients reached")

func (h webHost) MaxMessageBytes() int64 {
	h.mesh.Lock()
	defer h.mesh.Unlock()
	return int64(h.config.ProtoMaxBulkLen)
}

func (n *Node) roomForStream() error {
	if n.stopping {
		return web.ErrUnavailable
	}
	if !n.roomForClient() {
		return errFull
	}
	return nil
}

// requestConn is the node's end of a request's connection, under the request's addresses.
type requestConn struct {
	net.Conn
	local, remote netip.AddrPort
}

func (c requestConn) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.local) }
func (c requestConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

func (h webHost) Connect(remote string) (net.Conn, error) {
	h.mesh.Lock()
	defer h.mesh.Unlock()
	if err := h.roomForStream(); err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	addr, _ := netip.ParseAddrPort(remote) // net/http spelled it
	c := h.newClient(socket.New(requestConn{ours, h.httpAddr, addr}, clientReadSize, nil))
	c.authenticated, c.libName = true, "http"
	h.serving.Add(1)
	go c.serve()
	return theirs, nil
}

func (h webHost) Follow(asked web.Subscription, cursorText string) (web.Follower, error) {
	cursor, err := history.ParseCursor(cmp.Or(cursorText, "$"))
	if err != nil {
		return nil, web.Refusal(err.Error())
	}
	h.mesh.Lock()
	defer h.mesh.Unlock()
	for kind, names := range map[gossip.Kind][]string{gossip.Channel: asked.Channels, gossip.Pattern: asked.Patterns} {
		for _, name := range names {
			if refusal := h.checkLength(kind, len(name)); refusal != "" {
				return nil, web.Refusal(refusal)
			}
		}
	}
	if len(asked.Channels)+len(asked.Patterns) > h.config.MaxSubscriptions {
		return nil, web.Refusal(fmt.Sprintf("the number of names exceeds max-subscriptions (%d)", h.config.MaxSubscriptions))
	}
	if name, found := h.notKept(asked); found && cursor.IsNow() {
		return nil, nil
	} else if found {
		return nil, web.Refusal(fmt.Sprintf("a cursor needs kept channels, and no --history pattern covers %.128q", name))
	}
	if err := h.roomForStream(); err != nil {
		return nil, err
	}
	h.followers++
	return &follower{node: h.Node, cursor: cursor, selection: history.Select(asked.Channels, asked.Patterns)}, nil
}

func (n *Node) notKept(asked web.Subscription) (name string, found bool) {
	for _, name := range asked.Channels {
		if !n.keeps([]byte(name)) {
			return name, true
		}
	}
	for _, name := range asked.Patterns {
		if n.history == nil || name == eventsChannel || !n.history.KeepsAll(name) {
			return name, true
		}
	}
	return "", false
}

// followerPageBytes is about what a stream holds for a browser that has stopped reading.
const followerPageBytes = 64 << 10

// follower reads history for one request, as a loop of HISTORY calls would.
type follower struct {
	node      *Node
	cursor    history.Cursor
	selection *history.Selection
}

func (f *follower) Next(ctx context.Context, wait time.Duration) (history.Page, bool) {
	n, store := f.node, f.node.history
	timeout := time.After(wait)
	for timedOut := wait == 0; ; {
		n.mesh.Lock()
		news := store.Fetching()
		var waiter *history.Waiter
		if news == nil {
			page := store.ReadUpTo(f.cursor, f.selection, defaultCount, followerPageBytes)
			if f.cursor = page.Next; !page.Empty() || timedOut {
				n.mesh.Unlock()
				return page, true
			}
			woken := make(chan struct{})
			news, waiter = woken, store.Wait(f.cursor, f.selection, func() { close(woken) })
		}
		n.mesh.Unlock()

		ended := false
		select {
		case <-news:
		case <-timeout:
			timedOut = true
		case <-ctx.Done():
			ended = true
		case <-n.running.Done():
			ended = true
		}
		if waiter != nil {
			n.mesh.Lock()
			store.EndWait(waiter)
			n.mesh.Unlock()
			f.cursor = waiter.Cursor
		}
		if ended {
			return history.Page{}, false
		}
	}
}

func (f *follower) Close() {
	f.node.mesh.Lock()
	defer f.node.mesh.Unlock()
	f.node.followers--
}
