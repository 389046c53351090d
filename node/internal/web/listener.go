package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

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

	slots sync.Map       // from net.Conn to *slots.Slot
	open  sync.WaitGroup // the connections that the server has taken
}

func (l *slotListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		socket := conn
		if secure, ok := conn.(*tls.Conn); ok {
			socket = secure.NetConn() // closing the TLS layer writes, which may block
		}
		if slot := l.pool.Take(socket); slot != nil {
			slot.SetIdle(true)
			l.slots.Store(conn, slot)
			return conn, nil
		}
		socket.Close()
	}
}

func (l *slotListener) slot(conn net.Conn) *slots.Slot {
	slot, _ := l.slots.Load(conn)
	return slot.(*slots.Slot)
}

// track is the server's ConnState.
func (l *slotListener) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		l.open.Add(1)
	case http.StateActive:
		l.slot(conn).SetIdle(true) // which makes it the last to be closed
	case http.StateClosed:
		l.slot(conn).Release()
		l.slots.Delete(conn)
		l.open.Done()
	}
}

type slotKey struct{}

// withSlot is the server's ConnContext.
func (l *slotListener) withSlot(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, slotKey{}, l.slot(conn))
}

func slotOf(r *http.Request) *slots.Slot { return r.Context().Value(slotKey{}).(*slots.Slot) }
