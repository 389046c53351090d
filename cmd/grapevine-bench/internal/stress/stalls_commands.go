package stress

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// parkedCostLimit is how many times dearer a command may be beside parked
// clients. It leaves room for the noise of the measurement only.
const parkedCostLimit = 1.25

func parkedClients(r *run) {
	waiters, commands := r.size(900), r.size(5000)
	publisher, request := r.dial(nodeA), command("PUBLISH", "channel", payload)
	r.watched(func(*watch) {
		// The two take turns and each has its best round, so that a busy moment decides nothing.
		alone, beside := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
		for range 3 {
			alone = min(alone, publisher.medianTime(request, commands))
			parked := make([]*client, waiters)
			for i := range parked {
				parked[i] = r.dial(nodeA)
				parked[i].do("PUBLISH", "channel", payload)
				parked[i].write(command("WAIT", "2", "0")) // There is only one peer.
			}
			r.await(func() bool { return r.info(nodeA, "blocked_clients") == waiters })
			beside = min(beside, publisher.medianTime(request, commands))
			for _, c := range parked {
				c.close()
			}
			r.await(func() bool { return r.info(nodeA, "blocked_clients") == 0 })
		}
		if r.ok() {
			record(r, "a PUBLISH alone", report.Nanoseconds, alone, 0)
			record(r, "beside them", report.Nanoseconds, beside, 0)
			record(r, "cost", report.Times, float64(beside)/float64(alone), parkedCostLimit)
		}
	})
}

func fullLogPipe(r *run) {
	const mostLines, linesAtOnce = 50_000, 200
	r.watched(func(w *watch) {
		r.FillLog()
		w.join()
		subscriber := r.subscriber(nodeB, "SUBSCRIBE", 1, channelName)
		r.dial(nodeA).do("PUBLISH", channelName(0), payload)
		subscriber.receive(1)
		r.get(nodeA, "/healthz")
		// At the debug level, a connection to the mesh port that ends in its handshake is a line.
		r.dial(nodeA).do("CONFIG", "SET", "loglevel", "debug")
		dropped := 0
		for lines := 0; dropped == 0 && r.ok(); lines += linesAtOnce {
			if lines == mostLines {
				r.fail(fmt.Errorf("no line was counted as dropped after %d", lines))
			}
			for range linesAtOnce {
				r.check(abandonHandshake(r.MeshAddr(nodeA)))
			}
			dropped = r.info(nodeA, "log_lines_dropped")
		}
		record(r, "log lines dropped", report.Count, dropped, 0)
	})
}

// abandonHandshake sends the first byte of a link's handshake, and hangs up.
func abandonHandshake(addr string) error {
	socket, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return err
	}
	_, err = socket.Write([]byte{'G'})
	return errors.Join(err, socket.Close())
}

// expensiveCommand fills A with keys, and returns a command that looks at them all.
func expensiveCommand(r *run) []byte {
	keys := r.size(20_000)
	r.dial(nodeA).exchange(pipeline("SET", keys, numbered("key.%06d"), "v"), keys)
	return command("KEYS", "*nothing*")
}

// expensiveScript returns a call of a script that is long enough to pause, and has it run once.
func expensiveScript(r *run) []byte {
	call := command("EVAL", "local n = 0 for i = 1, ARGV[1] do n = n + i end return 1", "0", strconv.Itoa(r.size(60_000)))
	r.dial(nodeA).exchange(call, 1)
	return call
}

func expensivePipelines(prepare func(*run) []byte, clients, commands int) func(*run) {
	return func(r *run) {
		request := bytes.Repeat(prepare(r), commands)
		senders := make([]func(), clients)
		for i := range senders {
			c := r.dial(nodeA)
			senders[i] = func() { c.exchange(request, commands) }
		}
		r.watched(func(*watch) { r.timed("all are answered after", func() { together(senders...) }) })
	}
}

func longTransaction(r *run) {
	const linkTimeout = 2 * time.Second // the default
	expensive, c := expensiveCommand(r), r.dial(nodeA)
	exec := func(commands int) time.Duration {
		c.exchange(slices.Concat(command("MULTI"), bytes.Repeat(expensive, commands)), 1+commands)
		start := time.Now()
		c.do("EXEC")
		return time.Since(start)
	}
	// A short transaction shows how many commands make one of three link timeouts.
	const sample = 100
	commands := r.size(int(sample * 3 * linkTimeout / max(time.Millisecond, min(exec(sample), exec(sample)))))
	r.watched(func(w *watch) {
		own := w.bystanders[nodeA]
		delete(w.bystanders, nodeA)
		took := exec(commands)
		record(r, "the EXEC takes", report.Nanoseconds, took, 0)
		record(r, "A's own bystander waits", report.Nanoseconds, own.stop(), 0)
		w.addBystander(nodeA)
		if r.Shrink == 1 && took < linkTimeout {
			r.fail(errors.New("the EXEC was shorter than the link timeout, and so shows nothing"))
		}
	})
}
