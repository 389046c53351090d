package load

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const transactors = 50

// Transact returns the transactions per second of 50 connections to a RESP
// target, each counting up its own key in two round trips: WATCH and GET, then
// MULTI, SET and EXEC. Any reply but the one due is an error.
func Transact(ctx context.Context, target Target, timing Timing) (rate float64, err error) {
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		clients, err := r.dialAll(ctx, transactors)
		if err != nil {
			return err
		}
		// The first pass is the warm-up.
		for _, duration := range []time.Duration{timing.Duration / 5, timing.Duration} {
			var counts [transactors]int
			deadline := time.Now().Add(duration)
			elapsed, err := r.together(clients, func(number int, c *conn) (err error) {
				counts[number], err = r.countUp(c, fmt.Sprintf("bench.%d", number), deadline)
				return err
			})
			if err != nil {
				return err
			}
			rate = 0
			for _, count := range counts {
				rate += float64(count) / elapsed.Seconds()
			}
		}
		return nil
	})
	return rate, err
}

// countUp commits at least one transaction, and ends on a read of the last value.
// Like an unpipelined publisher, it writes from the read that brought the reply.
func (r *run) countUp(c *conn, key string, deadline time.Time) (count int, err error) {
	watch := wire.AppendCommand(wire.AppendCommand(nil, "WATCH", key), "GET", key)
	request, due := wire.AppendCommand(wire.AppendCommand(nil, "UNWATCH"), "SET", key, "0"), []byte("+OK\r\n+OK\r\n")
	if err := c.write(request); err != nil {
		return 0, err
	}
	watching := false
	err = c.read(func(data []byte) (int, error) {
		if !bytes.HasPrefix(due, data) {
			return 0, fmt.Errorf("a transaction on %s got %.100q when %q was due", key, data, due)
		}
		if len(data) < len(due) {
			return 0, nil
		}
		if watching = !watching; watching {
			due = redcon.AppendBulkString(append(due[:0], "+OK\r\n"...), strconv.Itoa(count))
			return len(data), c.write(watch)
		}
		if count > 0 && time.Until(deadline) <= 0 {
			return len(data), errStopReading
		}
		count++
		r.progress.Store(true)
		request = wire.AppendCommand(request[:0], "MULTI")
		request = wire.AppendCommand(request, "SET", key, strconv.Itoa(count))
		request = wire.AppendCommand(request, "EXEC")
		due = append(due[:0], "+OK\r\n+QUEUED\r\n*1\r\n+OK\r\n"...)
		return len(data), c.write(request)
	})
	return count, err
}
