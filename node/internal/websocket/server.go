// Package websocket serves browsers over WebSocket, on the event loops or with a goroutine for each.
// It owns the sockets, and never sees the engine's lock. A client has no session until it has logged in.
package websocket

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gobwas/ws"

	"github.com/grapevine-pubsub/grapevine/internal/eventloop"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

// upgradeTime bounds the write of the handshake's answer.
const upgradeTime = 3 * time.Second

// Options are what a Server needs.
type Options struct {
	Gateway *browser.Gateway
	// Tokens is nil on a node without a token key.
	Tokens       *token.Verifier
	MaxMessage   int
	PingInterval time.Duration
	// Running ends when the node begins to stop, which closes the clients that have not logged in.
	Running context.Context
	// Loops may be nil.
	Loops *eventloop.Group
}

// Server is a node's WebSockets.
type Server struct {
	options       Options
	connections   sync.WaitGroup
	logins, pings *alarms
}

// NewServer returns a server without connections.
func NewServer(options Options) *Server {
	s := &Server{options: options, logins: newAlarms(loginTime), pings: newAlarms(options.PingInterval)}
	context.AfterFunc(options.Running, s.logins.wakeAll)
	return s
}

// Upgrade answers a request, and takes over its connection and that one's slot, which must be idle. The stream is
// the connection as a socket.Conn takes it. Without an identity the client has to log in with its first request.
func (s *Server) Upgrade(w http.ResponseWriter, r *http.Request, stream net.Conn, slot *slots.Slot, identity *browser.Identity) {
	s.connections.Add(1) // before the HTTP server stops counting it
	_, buffered, _, err := ws.HTTPUpgrader{Timeout: upgradeTime}.Upgrade(r, w)
	if err == nil {
		stream = socket.Adopt(s.options.Loops, stream)
	}
	if err != nil || !slot.Replace(stream) { // the library has answered
		stream.Close()
		slot.Release()
		s.connections.Done()
		return
	}
	c := &connection{server: s}
	c.socket.Init(stream, socket.QuietRead, nil)
	if early, _ := buffered.Peek(buffered.Reader.Buffered()); len(early) > 0 {
		c.socket.Prepend(early)
		c.midRead = true
	}
	c.begin(slot, identity)
	c.socket.Serve(c)
}

// Wait returns when every connection has closed. The HTTP servers must have closed.
func (s *Server) Wait() { s.connections.Wait() }
