package load

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// appendPayload is what each write adds to the log.
var appendPayload = strings.Repeat("x", 128)

// AppendWorkload is writers that add to one replicated log, and wait for each batch's replies.
type AppendWorkload struct {
	Name           string
	Writers, Batch int
}

// AppendWorkloads lists them all.
func AppendWorkloads() []AppendWorkload {
	return []AppendWorkload{{"append", 48, 1}, {"appendbatch", 6, 64}, {"appendone", 1, 1}}
}

// Log is one system's way to keep a replicated log.
type Log interface {
	// create makes the log, and returns the addresses that take writes.
	create(ctx context.Context, target Target) ([]string, error)
	// writer returns the function that adds a batch and checks its replies. Each writer has another number.
	writer(c *conn, number, batch int) (func() error, error)
	length(c *conn) (int, error)
}

// RunAppends times a workload, and checks that the log then has as many entries as were
// acknowledged. The sample counts writes as deliveries.
func RunAppends(ctx context.Context, target Target, log Log, w AppendWorkload, timing Timing) (sum Sample, err error) {
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		addrs, err := log.create(ctx, target)
		if err != nil {
			return err
		}
		var acknowledged atomic.Int64
		var batches []func() error
		for number := range max(w.Writers, len(addrs)) {
			c, err := dial(ctx, target, addrs[number%len(addrs)])
			if err != nil {
				return err
			}
			write, err := log.writer(c, number, w.Batch)
			if err != nil {
				return err
			}
			batches = append(batches, func() error {
				defer acknowledged.Add(int64(w.Batch))
				return write()
			})
		}
		// A lone writer spends a turn on each node, since it matters whether its node leads.
		turns := len(batches) / w.Writers
		for turn := range turns {
			own, duration := batches[turn*w.Writers:][:w.Writers], timing.Duration/time.Duration(turns)
			if _, err := r.repeatBatches(own, duration/5); err != nil { // the warm-up
				return err
			}
			sample, err := r.repeatBatches(own, duration)
			if err != nil {
				return err
			}
			sum.Deliveries += sample.Deliveries * w.Batch
			sum.Elapsed += sample.Elapsed
			sum.ServerCPU += sample.ServerCPU
		}
		c, err := dial(ctx, target, addrs[0])
		if err != nil {
			return err
		}
		length, err := log.length(c)
		if err == nil && int64(length) != acknowledged.Load() {
			err = fmt.Errorf("the log has %d entries after %d acknowledged writes", length, acknowledged.Load())
		}
		return err
	})
	return sum, err
}

// Stream is a Log that is written with XADD.
type Stream struct {
	// Wait sends every write to the first node, and follows each batch with a WAIT for one replica.
	Wait bool
}

func (s Stream) create(_ context.Context, target Target) ([]string, error) {
	if s.Wait {
		return target.Addrs[:1], nil
	}
	return target.Addrs, nil
}

func (s Stream) writer(c *conn, _, batch int) (func() error, error) {
	var request []byte
	for range batch {
		request = wire.AppendCommand(request, "XADD", "log", "*", "data", appendPayload)
	}
	if s.Wait {
		request = wire.AppendCommand(request, "WAIT", "1", "0")
	}
	p := &pipeline{conn: c, kind: redcon.Bulk}
	return func() error {
		if err := c.write(request); err != nil {
			return err
		}
		p.kindsDue = batch
		return c.read(func(data []byte) (int, error) {
			used, err := p.checkKinds(data)
			if !s.Wait || err != errStopReading { //nolint:errorlint // it is never wrapped
				return used, err
			}
			size, replicas, err := readInteger(data[used:])
			if size > 0 && replicas < 1 {
				err = fmt.Errorf("WAIT answered %.100q", data[used:])
			}
			return used + size, err
		})
	}, nil
}

func (Stream) length(c *conn) (length int, err error) {
	if err := c.write(wire.AppendCommand(nil, "XLEN", "log")); err != nil {
		return 0, err
	}
	err = c.read(func(data []byte) (size int, err error) {
		size, length, err = readInteger(data)
		return size, err
	})
	return length, err
}

// readInteger ends a read with an integer reply, once that is whole.
func readInteger(data []byte) (size, value int, err error) {
	size, reply := redcon.ReadNextRESP(data)
	switch {
	case size == 0:
		return 0, 0, nil
	case reply.Type != redcon.Integer:
		return size, 0, fmt.Errorf("the server said %.100q when a number was due", reply.Raw)
	}
	return size, int(reply.Int()), errStopReading
}
