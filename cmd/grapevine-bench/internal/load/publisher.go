package load

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// publisher sends numbered messages, one prebuilt batch over and over.
type publisher struct {
	conn   *conn
	frames *frames
	source
	// progress is the run's; a publisher sets it whenever a batch has arrived.
	progress *atomic.Bool

	// The goroutine that is publishing owns these.
	batch     []byte
	stamp     uint64
	channel   int
	inFlight  int
	latencies []time.Duration
}

func newPublisher(c *conn, s *frames, number int, w *window, progress *atomic.Bool) *publisher {
	frame := slices.Concat(s.publishHeads[0], make([]byte, stampSize), s.filler, []byte(c.protocol.PublishTail()))
	if s.Kind == Unpipelined {
		frame = append(frame, c.protocol.Confirm()...)
	}
	return &publisher{
		conn: c, frames: s, progress: progress,
		source: source{window: w, tail: slices.Concat(s.filler, []byte(c.deliveryTail))},
		batch:  bytes.Repeat(frame, s.Batch), stamp: uint64(number) << sequenceBits,
	}
}

// sent returns how many messages have been written.
func (p *publisher) sent() int { return int(p.stamp & sequenceMask) }

// publish sends one batch and then more until the deadline, and returns when
// every subscriber has them all.
func (p *publisher) publish(ctx context.Context, deadline time.Time) error {
	var err error
	switch p.frames.Kind {
	case Pipelined, Idle:
		err = p.pipeline(ctx, deadline)
	case Unpipelined:
		err = p.alternate(ctx, deadline)
	case Latency:
		err = p.timeEach(ctx, deadline)
	}
	for err == nil && p.inFlight > 0 {
		_, err = p.awaitBatch(ctx)
	}
	return err
}

// pipeline leaves the replies to another goroutine, unless the workload says what they must be.
func (p *publisher) pipeline(ctx context.Context, deadline time.Time) error {
	for {
		err := p.send(ctx)
		if err == nil && p.frames.reply != "" {
			err = p.conn.expect(bytes.Repeat([]byte(p.frames.reply), p.frames.Batch))
		}
		if err != nil || time.Until(deadline) <= 0 {
			return err
		}
	}
}

// alternate sends each message from the read that brought the last reply.
func (p *publisher) alternate(ctx context.Context, deadline time.Time) error {
	if err := p.send(ctx); err != nil {
		return err
	}
	return p.conn.read(func(data []byte) (int, error) {
		used, err := p.conn.scan(data)
		switch {
		case err != nil, p.conn.replies < p.sent():
			return used, err
		case time.Until(deadline) <= 0:
			return used, errStopReading
		}
		return used, p.send(ctx)
	})
}

// timeEach records the time from each write to its delivery. A reply, where
// the protocol has one unasked, is read after the clock has stopped.
func (p *publisher) timeEach(ctx context.Context, deadline time.Time) error {
	for {
		start := time.Now()
		if err := p.send(ctx); err != nil {
			return err
		}
		arrived, err := p.awaitBatch(ctx)
		if err == nil && p.conn.protocol.Confirm() == "" {
			err = p.conn.awaitReplies(p.sent())
		}
		p.latencies = append(p.latencies, arrived.Sub(start))
		if err != nil || arrived.After(deadline) {
			return err
		}
	}
}

// send writes the next batch.
func (p *publisher) send(ctx context.Context) error {
	if err := p.prepare(ctx); err != nil {
		return err
	}
	return p.conn.write(p.batch)
}

// trickle writes the next batch, a message at each tick, and counts them.
func (p *publisher) trickle(ctx context.Context, ticks <-chan time.Time, written *atomic.Int64) error {
	if err := p.prepare(ctx); err != nil {
		return err
	}
	for message := range slices.Chunk(p.batch, len(p.batch)/p.frames.Batch) {
		<-ticks
		if err := p.conn.write(message); err != nil {
			return err
		}
		written.Add(1)
	}
	return nil
}

// prepare waits for room in the window, and numbers the batch.
func (p *publisher) prepare(ctx context.Context) error {
	if p.inFlight == cap(p.window.completed) {
		if _, err := p.awaitBatch(ctx); err != nil {
			return err
		}
	}
	heads := p.frames.publishHeads
	stampAt, size := len(heads[0]), len(p.batch)/p.frames.Batch
	for frame := p.batch; len(frame) > 0; frame = frame[size:] {
		if len(heads) > 1 {
			copy(frame, heads[p.channel])
			if p.channel++; p.channel == len(heads) {
				p.channel = 0
			}
		}
		putStamp(frame[stampAt:], p.stamp)
		p.stamp++
	}
	p.inFlight++
	return nil
}

// awaitBatch returns the time at which the oldest batch in flight had arrived.
func (p *publisher) awaitBatch(ctx context.Context) (time.Time, error) {
	select {
	case arrived := <-p.window.completed:
		p.inFlight--
		if !p.progress.Load() {
			p.progress.Store(true)
		}
		return arrived, nil
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
}
