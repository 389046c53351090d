package consensus

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"go.uber.org/zap"
)

const (
	readBufferSize = 64 << 10
	// maxAccepted bounds the streams that are served at once. A node dials at most three.
	maxAccepted = 4096
)

// Serve reads a stream that another Runner dialled until it ends, and closes it.
func (r *Runner) Serve(conn net.Conn) {
	defer conn.Close()
	if !r.drive(func() { r.group.Add(1) }) {
		return
	}
	defer r.group.Done()
	defer context.AfterFunc(r.ctx, func() { conn.Close() })()
	if err := r.serve(conn); errors.Is(err, errProtocol) {
		r.core.logger.Warn("refused a stream for the shared keys", zap.Stringer("from", conn.RemoteAddr()), zap.Error(err))
	}
}

func (r *Runner) serve(conn net.Conn) error {
	patient := &patientConn{Conn: conn, patience: streamPatience}
	in := &frameReader{Reader: bufio.NewReaderSize(patient, readBufferSize)}
	from, err := in.greeting()
	if err != nil || !r.admit(from, conn) {
		return err
	}
	defer r.drive(func() {
		if r.accepted[from] == conn {
			delete(r.accepted, from)
			// Entries may arrive after the end of the heartbeats, and their stream also ends when it is idle.
			if r.accepted[route{from.name, streamUrgent}] == nil {
				r.core.Closed(from.name)
			}
		}
	})
	if from.kind == streamSnapshot {
		return r.serveSnapshot(from.name, in, patient)
	}
	patient.patience, patient.readAt = 6*linkIdle, time.Time{}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	r.group.Go(func() { sayAlive(ctx, conn) })
	return r.serveMessages(from.name, in)
}

// admit makes conn the stream for a route, in place of any before it.
func (r *Runner) admit(from route, conn net.Conn) (admitted bool) {
	var old net.Conn
	r.drive(func() {
		old = r.accepted[from]
		if admitted = old != nil || len(r.accepted) < maxAccepted; admitted {
			r.accepted[from] = conn
		}
	})
	if old != nil {
		old.Close()
	}
	return admitted
}

func sayAlive(ctx context.Context, conn net.Conn) {
	ticker := time.NewTicker(aliveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if _, err := conn.Write([]byte{0}); err != nil {
				return
			}
		}
	}
}

// serveMessages gives the Core all that one read has brought in one turn.
func (r *Runner) serveMessages(from string, in *frameReader) error {
	var messages []Message
	deliver := func() {
		for _, message := range messages {
			r.core.Receive(from, message)
		}
	}
	for {
		message, err := in.message()
		if err != nil {
			return err
		}
		if messages = append(messages, message); in.hasFrame() {
			continue
		}
		if !r.drive(deliver) {
			return nil
		}
		clear(messages)
		messages = messages[:0]
	}
}

func (r *Runner) serveSnapshot(from string, in *frameReader, conn net.Conn) error {
	offer, err := in.message()
	if err != nil {
		return err
	}
	if err := r.await(r.ctx, func(done func(error)) { r.core.ReceiveSnapshot(from, offer, in, done) }); err != nil {
		return err
	}
	_, err = conn.Write([]byte{0})
	return err
}
