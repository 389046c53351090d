package consensus

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	dialAgain   = 50 * time.Millisecond
	// A link is dialled anew when its receiver has not been heard for linkSilence, since TCP alone takes long
	// to resume after a partition.
	aliveEvery  = 500 * time.Millisecond
	linkSilence = 3 * time.Second
	// linkIdle ends a link that has had nothing to send, after once or twice that time.
	linkIdle = 30 * time.Second
	// streamPatience is for a stream that is being written to or carries a snapshot.
	streamPatience = 20 * time.Second
	// maxQueued bounds a link's messages, but for the last one. Raft sends again what is dropped.
	maxQueued = 2 * maxInflightBytes
)

// link sends messages to one node. It has a goroutine while it is in Runner.links.
type link struct {
	to    route
	ready chan struct{}

	mutex  sync.Mutex
	queue  []Message
	queued int // bytes, with those being written
}

func (h runnerHost) Send(to string, message Message) {
	way := route{to, streamUrgent}
	if message.Bulk() {
		way.kind = streamBulk
	}
	l := h.links[way]
	if l == nil {
		l = &link{to: way, ready: make(chan struct{}, 1)}
		h.links[way] = l
		h.group.Go(func() { h.keep(l) })
	}
	l.mutex.Lock()
	if l.queued < maxQueued {
		l.queue = append(l.queue, message)
		l.queued += message.size()
	}
	l.mutex.Unlock()
	signal(l.ready)
}

// drain passes the waiting messages to use, and frees their room afterwards.
func (l *link) drain(use func([]Message)) {
	l.mutex.Lock()
	messages, size := l.queue, l.queued
	l.queue = nil
	l.mutex.Unlock()
	use(messages)
	l.mutex.Lock()
	l.queued -= size
	l.mutex.Unlock()
}

// keep sends a link's messages until it is idle or the Runner stops.
func (r *Runner) keep(l *link) {
	idle := time.NewTicker(linkIdle)
	defer idle.Stop()
	var conn *outgoing
	var dialled time.Time
	defer func() { conn.close() }()
	for used := false; ; {
		select {
		case <-r.ctx.Done():
			return
		case <-idle.C:
			if !used && r.forget(l) {
				return
			}
			used = false
			continue
		case <-l.ready:
			used = true
		}
		if conn == nil || conn.ctx.Err() != nil {
			select {
			case <-r.ctx.Done():
				return
			case <-time.After(time.Until(dialled.Add(dialAgain))):
			}
			dialled = time.Now()
			if conn, _ = r.dial(l.to); conn == nil { // Status shows who cannot be reached
				l.drain(func([]Message) {})
				continue
			}
			r.group.Go(conn.watch)
		}
		l.drain(conn.send)
	}
}

// forget removes a link, unless a message has just come.
func (r *Runner) forget(l *link) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(l.ready) > 0 {
		return false
	}
	delete(r.links, l.to)
	return true
}

// outgoing is a dialled stream. It is closed when its context ends.
type outgoing struct {
	conn   net.Conn
	writer patientConn
	ctx    context.Context
	cancel context.CancelFunc
	buffer []byte // what is yet to be written
}

func (r *Runner) dial(to route) (*outgoing, error) {
	ctx, cancel := context.WithTimeout(r.ctx, dialTimeout)
	defer cancel()
	conn, err := r.network.Dial(ctx, to.name)
	if err != nil {
		return nil, err
	}
	o := &outgoing{conn: conn, writer: patientConn{Conn: conn, patience: streamPatience}}
	o.buffer = appendGreeting(nil, route{r.core.config.Name, to.kind})
	o.ctx, o.cancel = context.WithCancel(r.ctx)
	r.group.Go(func() {
		<-o.ctx.Done()
		conn.Close()
	})
	return o, nil
}

func (o *outgoing) close() {
	if o != nil {
		o.cancel()
	}
}

// watch closes the stream when its receiver does, or falls silent.
func (o *outgoing) watch() {
	defer o.close()
	in := patientConn{Conn: o.conn, patience: linkSilence}
	for alive := make([]byte, 16); ; {
		if _, err := in.Read(alive); err != nil {
			return
		}
	}
}

func (o *outgoing) send(messages []Message) {
	for i, message := range messages {
		o.buffer = appendFrame(o.buffer, message.Append)
		if i < len(messages)-1 && len(o.buffer) < ioStep {
			continue
		}
		_, err := o.writer.Write(o.buffer)
		if o.buffer = o.buffer[:0]; cap(o.buffer) > 4*ioStep {
			o.buffer = nil
		}
		if err != nil {
			o.close()
			return
		}
	}
}

// stream sends a snapshot on a stream of its own, and waits until it is taken.
func (r *Runner) stream(to string, offer Message, body func(io.Writer) error) error {
	o, err := r.dial(route{to, streamSnapshot})
	if err != nil {
		return err
	}
	defer o.close()
	o.send([]Message{offer})
	if err := body(&o.writer); err != nil {
		return err
	}
	_, err = io.ReadFull(&o.writer, make([]byte, 1))
	return err
}
