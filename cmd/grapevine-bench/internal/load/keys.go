package load

import (
	"context"
	"crypto/sha1" //nolint:gosec // it names a script
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const (
	keyConnections = 50
	// fillPipeline is how many commands Fill sends at a time.
	fillPipeline = 1000

	smallValue    = "value:::" + itemMark
	smallBulk     = "$16\r\n" + smallValue + "\r\n"
	releaseScript = `if redis.call("get", KEYS[1]) == ARGV[1] then return redis.call("del", KEYS[1]) end return 0`
)

// KeyWorkload is one kind of operation on keys.
type KeyWorkload struct {
	Name string
	// filled means that the keys are stored first.
	filled bool
	// driver returns the function that does one batch of operations on some connections.
	driver func(d *keyDriver) func() error
	// connections is how many of them a driver has.
	connections int
}

// Commands on one item, which fill a server or are repeated on random items.
var (
	// SetKey stores a small key.
	SetKey = Operation{command: commandTemplate("SET key:" + itemMark + " " + smallValue), reply: newTemplate("+OK\r\n")}
	// AddEntry adds a small entry to one stream.
	AddEntry  = Operation{command: commandTemplate("XADD stream * field " + smallValue), kind: redcon.Bulk}
	getKey    = Operation{command: commandTemplate("GET key:" + itemMark), reply: newTemplate(smallBulk)}
	addMember = Operation{command: commandTemplate("ZADD scores 1" + randomMark + " member:" + itemMark), kind: redcon.Integer}
)

// KeyWorkloads lists them all.
func KeyWorkloads() []KeyWorkload {
	return []KeyWorkload{
		{"set", true, SetKey.repeat, 1},
		{"get", true, getKey.repeat, 1},
		{"queue", false, pushAndPop, 2},
		{"zadd", false, addMember.repeat, 1},
		{"xadd", false, AddEntry.repeat, 1},
		{"unlock", false, releaseLocks, 1},
	}
}

// KeyShape is the size of a KeyWorkload.
type KeyShape struct {
	// Items is the number of keys or members that commands choose from.
	Items int
	// Pipeline is how many commands a connection sends at a time.
	Pipeline int
}

// keyDriver is what one goroutine of a KeyWorkload has.
type keyDriver struct {
	KeyShape
	number    int
	pipelines []pipeline
	random    *rand.Rand
}

// RunKeys times a workload on a RESP target. The sample counts operations as deliveries.
func RunKeys(ctx context.Context, target Target, w KeyWorkload, shape KeyShape, timing Timing) (sample Sample, err error) {
	if w.filled {
		if err := Fill(ctx, target, SetKey, shape.Items, timing.Patience); err != nil {
			return sample, err
		}
	}
	err = supervise(ctx, target, timing.Patience, func(ctx context.Context, r *run) error {
		clients, err := r.dialAll(ctx, keyConnections)
		if err != nil {
			return err
		}
		var batches []func() error
		for own := range slices.Chunk(clients, w.connections) {
			d := &keyDriver{KeyShape: shape, number: len(batches), random: rand.New(rand.NewPCG(uint64(len(batches)), 0))}
			for _, c := range own {
				d.pipelines = append(d.pipelines, pipeline{conn: c})
			}
			batches = append(batches, w.driver(d))
		}
		if _, err = r.repeatBatches(batches, timing.Duration/5); err == nil { // the warm-up
			sample, err = r.repeatBatches(batches, timing.Duration)
			sample.Deliveries *= shape.Pipeline
		}
		return err
	})
	return sample, err
}

// repeatBatches runs each at least once, and counts them as deliveries.
func (r *run) repeatBatches(batches []func() error, duration time.Duration) (Sample, error) {
	before, err := host.Measure(r.target.PIDs...)
	if err != nil {
		return Sample{}, err
	}
	var done atomic.Int64
	deadline := time.Now().Add(duration)
	elapsed, err := r.together(make([]*conn, len(batches)), func(number int, _ *conn) error {
		for {
			if err := batches[number](); err != nil {
				return err
			}
			r.progress.Store(true)
			if done.Add(1); time.Until(deadline) <= 0 {
				return nil
			}
		}
	})
	if err != nil {
		return Sample{}, err
	}
	after, err := host.Measure(r.target.PIDs...)
	return Sample{Deliveries: int(done.Load()), Elapsed: elapsed, ServerCPU: after.CPU - before.CPU}, err
}

// Fill does an operation on each of so many items, over one connection.
func Fill(ctx context.Context, target Target, op Operation, items int, patience time.Duration) error {
	return supervise(ctx, target, patience, func(ctx context.Context, r *run) (err error) {
		var p pipeline
		p.conn, err = dial(ctx, target, target.Addrs[0])
		for item := 0; item < items && err == nil; item++ {
			if p.add(&op, item, 0); (item+1)%fillPipeline == 0 || item+1 == items {
				err = p.roundTrip()
				r.progress.Store(true)
			}
		}
		return err
	})
}

func (op Operation) repeat(d *keyDriver) func() error {
	p := &d.pipelines[0]
	return func() error {
		for range d.Pipeline {
			p.add(&op, d.random.IntN(d.Items), d.random.IntN(MaxKeys))
		}
		return p.roundTrip()
	}
}

// pushAndPop sends the pops first, so that they find the list empty and wait.
func pushAndPop(d *keyDriver) func() error {
	list := "queue:" + strconv.Itoa(d.number)
	push := Operation{command: commandTemplate("LPUSH " + list + " " + smallValue), kind: redcon.Integer}
	pop := Operation{
		command: commandTemplate("BRPOP " + list + " 0"),
		reply:   newTemplate(string(redcon.AppendBulkString([]byte("*2\r\n"), list)) + smallBulk),
	}
	producer, consumer := &d.pipelines[0], &d.pipelines[1]
	return func() error {
		for range d.Pipeline {
			item := d.random.IntN(d.Items)
			producer.add(&push, item, 0)
			consumer.add(&pop, item, 0)
		}
		if err := consumer.send(); err != nil {
			return err
		}
		if err := producer.roundTrip(); err != nil {
			return err
		}
		return consumer.await()
	}
}

// releaseLocks takes a batch's locks with one MSET, so that nearly all of the time is the script's.
func releaseLocks(d *keyDriver) func() error {
	const token = "3f2b8c1e9d4a4b6f8e7d5c3a1b2c4d6e"
	sha, prefix := fmt.Sprintf("%x", sha1.Sum([]byte(releaseScript))), fmt.Sprintf("lock:%d:", d.number) //nolint:gosec // as above
	load := Operation{
		command: template{text: wire.AppendCommand(nil, "SCRIPT", "LOAD", releaseScript)},
		reply:   template{text: redcon.AppendBulkString(nil, sha)},
	}
	line := "MSET"
	for lock := range d.Pipeline {
		line += fmt.Sprintf(" %s%0*d %s", prefix, len(itemMark), lock, token)
	}
	acquire := Operation{command: commandTemplate(line), reply: SetKey.reply}
	release := Operation{command: commandTemplate("EVALSHA " + sha + " 1 " + prefix + itemMark + " " + token), reply: newTemplate(":1\r\n")}
	p := &d.pipelines[0]
	p.add(&load, 0, 0)
	return func() error {
		p.add(&acquire, 0, 0)
		for lock := range d.Pipeline {
			p.add(&release, lock, 0)
		}
		return p.roundTrip()
	}
}
