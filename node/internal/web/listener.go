package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
)

// slotListener gives each connection a slot, and closes those for which there is none.
//
// A slot is idle, so that a newer connection may take it, except while guard serves a
// request. Nobody without the password can therefore keep others out, whether by
// silence, half a request or an unread response.
type slotListener struct {
	net.Listener
	pool *slots.Pool
	tls  *tls.Config // nil for none

	accepted sync.Map       // from net.Conn to *accepted
	open     sync.WaitGroup // the connections that the server has taken
}

// accepted is what a WebSocket needs to take a connection over.
type accepted struct {
	slot   *slots.Slot
	stream net.Conn // a socket, or a socket.Secure
}

func (l *slotListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		a := &accepted{l.pool.Take(conn), conn}
		if a.slot == nil {
			conn.Close()
			continue
		}
		if a.slot.SetIdle(true); l.tls != nil {
			secure := socket.NewSecure(conn, tls.Server, l.tls, socket.SmallStep)
			conn, a.stream = secure.Conn, secure
		}
		l.accepted.Store(conn, a)
		return conn, nil
	}
}

func (l *slotListener) find(conn net.Conn) *accepted {
	a, _ := l.accepted.Load(conn)
	return a.(*accepted)
}

// track is the server's ConnState.
func (l *slotListener) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.open.Add(1)
	case http.StateActive:
		l.find(conn).slot.SetIdle(true) // which makes it the last to be closed
	case http.StateClosed:
		l.find(conn).slot.Release()
		fallthrough
	case http.StateHijacked:
		l.accepted.Delete(conn)
		l.open.Done()
	}
}

type acceptedKey struct{}

// withAccepted is the server's ConnContext.
func (l *slotListener) withAccepted(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, acceptedKey{}, l.find(conn))
}

func acceptedOf(r *http.Request) *accepted { return r.Context().Value(acceptedKey{}).(*accepted) }
