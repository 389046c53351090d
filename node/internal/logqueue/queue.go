// Package logqueue puts a bounded queue in front of a logger, so that logging
// never waits for whoever reads the log. Lines that find the queue full are dropped.
package logqueue

import (
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	capacity = 4096
	// drainTime bounds how long Close waits for a log that is not being read.
	drainTime = 300 * time.Millisecond
)

// Queue is the lines on their way to a logger.
type Queue struct {
	target  *zap.Logger
	lines   chan line
	dropped atomic.Uint64
	closing chan struct{}
	ended   chan struct{}
}

type line struct {
	core   zapcore.Core
	entry  zapcore.Entry
	fields []zapcore.Field
}

// New starts the goroutine that writes to target, until Close. The logger that it
// returns encodes fields later, so what they refer to must not change.
func New(target *zap.Logger) (*zap.Logger, *Queue) {
	q := &Queue{target: target, lines: make(chan line, capacity), closing: make(chan struct{}), ended: make(chan struct{})}
	go q.run()
	return target.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return queuedCore{core, q} })), q
}

// Dropped returns the number of lines that found the queue full.
func (q *Queue) Dropped() uint64 { return q.dropped.Load() }

// Close writes the lines that are queued, and ends the goroutine. If a write
// blocks, Close returns all the same, and the goroutine ends after that write.
func (q *Queue) Close() {
	close(q.closing)
	select {
	case <-q.ended:
	case <-time.After(drainTime):
		for len(q.lines) > 0 {
			select {
			case <-q.lines:
			default:
			}
		}
	}
}

func (q *Queue) run() {
	defer close(q.ended)
	for reported := uint64(0); ; {
		select {
		case l := <-q.lines:
			if checked := l.core.Check(l.entry, nil); checked != nil {
				checked.Write(l.fields...)
			}
		case <-q.closing:
			if len(q.lines) == 0 {
				return
			}
		}
		if dropped := q.Dropped(); dropped > reported && len(q.lines) == 0 {
			q.target.Warn("log lines were dropped while the log was not being read", zap.Uint64("lines", dropped-reported))
			reported = dropped
		}
	}
}

type queuedCore struct {
	zapcore.Core
	queue *Queue
}

func (c queuedCore) With(fields []zapcore.Field) zapcore.Core {
	return queuedCore{c.Core.With(fields), c.queue}
}

func (c queuedCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c queuedCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	select {
	case c.queue.lines <- line{c.Core, entry, slices.Clone(fields)}:
	default:
		c.queue.dropped.Add(1)
	}
	return nil
}

// Sync does nothing, since it could block.
func (queuedCore) Sync() error { return nil }
