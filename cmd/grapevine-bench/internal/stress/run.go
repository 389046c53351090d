// Package stress gives real Grapevine nodes legal input that could stall or
// exhaust them, and checks what that costs the nodes and their other clients.
package stress

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// The nodes of a case, in the order in which they start.
const nodeA, nodeB, nodeC = 0, 1, 2

const pollInterval = 10 * time.Millisecond

// Case is one input, with the checks of its right result.
type Case struct {
	Name, Input string
	play        func(*run)
}

// Options are what every case runs with.
type Options struct {
	Grapevine cluster.Program
	// Redis, if set, is what a PUBLISH is timed beside.
	Redis *cluster.Program
	// Shrink divides the sizes and times of the inputs. It is at least 1.
	Shrink int
	// Limit is how long a case may take, not counting the stop of its nodes.
	Limit time.Duration
}

// run is a case in progress. The first failure ends ctx, which closes every
// client and makes the rest of the case's steps return at once, so a case is
// written without error handling. Only fail, check and the clients may be used
// from other goroutines than the case's.
type run struct {
	Options
	*cluster.Cluster
	ctx  context.Context
	fail context.CancelCauseFunc
	// interrupt ends only with the whole command. It is for the figures that
	// are worth having after a failure.
	interrupt context.Context
	// background has the goroutines that end with ctx.
	background sync.WaitGroup
	figures    []report.Figure
}

// Run plays the case on new nodes, and stops them.
func (c Case) Run(interrupt context.Context, options Options) report.Outcome {
	ctx, cancel := context.WithTimeoutCause(interrupt, options.Limit, fmt.Errorf("not done after %s", options.Limit))
	defer cancel()
	r := &run{Options: options, interrupt: interrupt}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	c.play(r)
	err := context.Cause(r.ctx)
	r.fail(nil)
	r.background.Wait()
	if r.Cluster != nil {
		if err != nil {
			// A node's sockets close a moment before its exit can be seen.
			time.Sleep(300 * time.Millisecond)
		}
		if crash := r.Crash(); crash != nil {
			err = crash
		}
		r.Stop()
	}
	outcome := report.Outcome{Case: report.Case{Name: c.Name, Figures: r.figures}}
	if err != nil {
		outcome.Error = err.Error()
	}
	for _, f := range r.figures {
		if f.Value > f.Limit && (f.Limit > 0 || f.Name == linksReopened) {
			outcome.Exceeded = append(outcome.Exceeded, f.Name)
		}
	}
	return outcome
}

// start starts the case's nodes, and reports whether it could.
func (r *run) start(program cluster.Program, nodes int) bool {
	servers, err := cluster.Start(r.ctx, program, nodes)
	r.Cluster = servers
	return r.check(err)
}

// check fails the run on an error, and reports whether the run goes on.
func (r *run) check(err error) bool {
	if err != nil {
		r.fail(err)
	}
	return r.ok()
}

func (r *run) ok() bool { return r.ctx.Err() == nil }

// size shrinks the size of an input.
func (r *run) size(full int) int { return max(1, full/r.Shrink) }

// pause lets time pass, shrunk like a size.
func (r *run) pause(full time.Duration) {
	select {
	case <-r.ctx.Done():
	case <-time.After(full / time.Duration(r.Shrink)):
	}
}

// await polls until the condition holds.
func (r *run) await(holds func() bool) {
	for r.ok() && !holds() {
		time.Sleep(pollInterval)
	}
}

// info returns a number from a node's INFO.
func (r *run) info(node int, field string) int {
	value, err := r.Info(r.ctx, node, "all", field)
	r.check(err)
	return value
}

// record adds a figure that fails the case if it is past its limit. Zero is no limit.
func record[T ~int | ~int64 | float64](r *run, name string, unit report.Unit, value, limit T) {
	figure := report.Measured(name, unit, value)
	figure.Limit = float64(limit)
	r.figures = append(r.figures, figure)
}

// timed records how long a step took, unless it failed.
func (r *run) timed(name string, step func()) time.Duration {
	start := time.Now()
	step()
	took := time.Since(start)
	if r.ok() {
		record(r, name, report.Nanoseconds, took, 0)
	}
	return took
}

// together runs the steps at once, and waits for them all.
func together(steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(step)
	}
	running.Wait()
}
