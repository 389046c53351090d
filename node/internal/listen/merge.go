package listen

import (
	"errors"
	"net"
	"slices"
	"sync"
)

// Merge returns one listener for the connections of all that are not nil, with
// the address of the first. Closing it closes them. Of none it makes nil.
func Merge(listeners ...net.Listener) net.Listener {
	listeners = slices.DeleteFunc(listeners, func(l net.Listener) bool { return l == nil })
	switch len(listeners) {
	case 0:
		return nil
	case 1:
		return listeners[0]
	}
	m := &merged{listeners: listeners, accepted: make(chan accepted), closed: make(chan struct{})}
	for _, l := range listeners {
		m.loops.Go(func() { m.forward(l) })
	}
	return m
}

type merged struct {
	listeners []net.Listener
	// accepted has no buffer, so a caller that pauses after an error pauses the loops too.
	accepted chan accepted
	closed   chan struct{}
	closing  sync.Once
	loops    sync.WaitGroup
}

type accepted struct {
	conn net.Conn
	err  error
}

func (m *merged) forward(from net.Listener) {
	for {
		conn, err := from.Accept()
		select {
		case m.accepted <- accepted{conn, err}:
		case <-m.closed:
			if err == nil {
				conn.Close()
			}
			return
		}
	}
}

func (m *merged) Accept() (net.Conn, error) {
	select {
	case a := <-m.accepted:
		return a.conn, a.err
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

func (m *merged) Addr() net.Addr { return m.listeners[0].Addr() }

func (m *merged) Close() (err error) {
	m.closing.Do(func() {
		close(m.closed)
		for _, l := range m.listeners {
			err = errors.Join(err, l.Close())
		}
		m.loops.Wait()
	})
	return err
}
