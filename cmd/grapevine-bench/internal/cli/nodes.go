package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// nodesAtOnce is how many nodes start together. They share one machine's cores, and
// if a hundred shake hands at once, most of the handshakes run out of time.
const nodesAtOnce = 5

// growingMesh is a cluster to which nodes can be added: processes or, in a benchmark, nodes in this one.
type growingMesh interface {
	target() load.Target
	// grow starts a node, and does not wait for it.
	grow() error
	// stopLast returns once the latest node has left.
	stopLast() error
	// awaitLinks returns once all are linked, with the sum of the links that each has ever opened.
	awaitLinks(ctx context.Context) (opened int, err error)
}

// processMesh is a growingMesh with a process for each node.
type processMesh struct {
	servers  *cluster.Cluster
	patience time.Duration
}

func (p processMesh) target() load.Target { return p.servers.Target }
func (p processMesh) grow() error         { return p.servers.Grow() }

func (p processMesh) stopLast() error {
	p.servers.End(syscall.SIGTERM, p.patience, len(p.servers.PIDs)-1)
	return nil
}

func (p processMesh) awaitLinks(ctx context.Context) (int, error) {
	return linksOpened(ctx, p.servers, p.patience)
}

// nodeCosts measures what a mesh of some size costs, on a cluster that starts with one node.
type nodeCosts struct {
	nodes int
	// channels is how many each of load.Toggle's clients subscribes to.
	channels int
	timing   load.Timing

	mesh    growingMesh
	idle    float64 // cores that all nodes together use with nothing to do
	figures []report.Figure
}

func (n nodeCosts) measure(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	return n.measureOn(ctx, processMesh{servers, n.timing.Patience})
}

func (n *nodeCosts) measureOn(ctx context.Context, mesh growingMesh) ([]report.Figure, error) {
	n.mesh = mesh
	for _, step := range []func(context.Context) error{n.form, n.rest, n.subscribe, n.publish, n.joinAndLeave, n.subscribeMany} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return n.figures, nil
}

// staying returns the cluster without the node that joins and leaves.
func (n *nodeCosts) staying() load.Target {
	t := n.mesh.target()
	t.Addrs, t.PIDs = t.Addrs[:min(n.nodes, len(t.Addrs))], t.PIDs[:min(n.nodes, len(t.PIDs))]
	return t
}

func (n *nodeCosts) addTime(name string, d time.Duration) {
	n.figures = append(n.figures, report.Measured(name, report.Nanoseconds, d))
}

// form starts the other nodes, nodesAtOnce at a time.
func (n *nodeCosts) form(ctx context.Context) error {
	return n.changeMembers(ctx, "all start and link", func() error {
		for running := 1; running < n.nodes; running++ {
			if running%nodesAtOnce == 0 {
				if _, err := n.mesh.awaitLinks(ctx); err != nil {
					return err
				}
			}
			if err := n.mesh.grow(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *nodeCosts) rest(ctx context.Context) error {
	elapsed, cpu, err := spend(n.staying().PIDs, func() error { return sleep(ctx, n.timing.Duration) })
	if err != nil {
		return err
	}
	n.idle = float64(cpu) / float64(elapsed)
	usage, err := host.Measure(n.staying().PIDs...)
	if err != nil {
		return err
	}
	descriptors := 0
	for _, pid := range n.staying().PIDs {
		files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		if err != nil {
			return err
		}
		descriptors += len(files)
	}
	n.addTime("idle: CPU of a node in a second", time.Duration(n.idle*float64(time.Second))/time.Duration(n.nodes))
	n.figures = append(n.figures,
		report.Measured("idle: memory of a node", report.Bytes, usage.Resident/int64(n.nodes)),
		report.Measured("idle: descriptors of a node", report.Count, descriptors/n.nodes))
	return nil
}

func (n *nodeCosts) subscribe(ctx context.Context) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	c, err := dialStepClient(ctx, n.staying().Addrs[0], n.timing.Patience)
	if err != nil {
		return err
	}
	return n.repeat("one subscribe", func() error { return c.subscribe(fmt.Sprint("one.", c.subscriptions)) })
}

func (n *nodeCosts) publish(ctx context.Context) error {
	const channel = "everywhere"
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	publisher, err := dialStepClient(ctx, n.staying().Addrs[0], n.timing.Patience)
	if err != nil {
		return err
	}
	subscribers := make([]*stepClient, n.nodes)
	for node := range subscribers {
		if subscribers[node], err = dialStepClient(ctx, n.staying().Addrs[node], n.timing.Patience); err != nil {
			return err
		}
		if err := subscribers[node].subscribe(channel); err != nil {
			return err
		}
	}
	return n.repeat("one publish to all nodes", func() error {
		err := publisher.publish(n.nodes, channel)
		for i := 0; i < n.nodes && err == nil; i++ {
			err = subscribers[i].receive(channel)
		}
		return err
	})
}

func (n *nodeCosts) joinAndLeave(ctx context.Context) error {
	if err := n.changeMembers(ctx, "a node joins", n.mesh.grow); err != nil {
		return err
	}
	return n.changeMembers(ctx, "a node leaves", n.mesh.stopLast)
}

// subscribeMany comes last, since the nodes go on collecting garbage after it.
func (n *nodeCosts) subscribeMany(ctx context.Context) error {
	rate, _, err := load.Toggle(ctx, n.staying(), n.channels, 1000, n.timing.Patience)
	if err != nil {
		return err
	}
	opened, err := n.mesh.awaitLinks(ctx)
	// Each of the nodes has had a link to the one that left, too.
	n.figures = append(n.figures,
		report.Measured("subscribes, pipelined", report.PerSecond, rate),
		report.Measured("link resets", report.Count, (opened-n.nodes*n.nodes+1)/2))
	return err
}

// repeat takes a step again and again, and adds its median time and its mean CPU.
func (n *nodeCosts) repeat(name string, step func() error) error {
	var times []time.Duration
	elapsed, cpu, err := spend(n.staying().PIDs, func() error {
		for end := time.Now().Add(n.timing.Duration); len(times) == 0 || time.Now().Before(end); {
			start := time.Now()
			if err := step(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			times = append(times, time.Since(start))
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(times)
	n.addTime(name, times[len(times)/2])
	n.addTime(name+": CPU of all nodes", n.aboveIdle(cpu, elapsed)/time.Duration(len(times)))
	return nil
}

// changeMembers adds the time from a change until all running nodes are linked. Its CPU is counted
// for longer, since news of the change goes on spreading, and is that of the nodes that stay.
func (n *nodeCosts) changeMembers(ctx context.Context, name string, change func() error) error {
	before, err := host.Measure(n.staying().PIDs...)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := change(); err != nil {
		return err
	}
	if _, err := n.mesh.awaitLinks(ctx); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	n.addTime(name, time.Since(start))
	if err := sleep(ctx, n.timing.Duration); err != nil {
		return err
	}
	after, err := host.Measure(n.staying().PIDs...)
	n.addTime(name+": CPU of all nodes", n.aboveIdle(after.CPU-before.CPU, time.Since(start)))
	return err
}

func (n *nodeCosts) aboveIdle(cpu, elapsed time.Duration) time.Duration {
	return max(cpu-time.Duration(n.idle*float64(elapsed)), 0)
}

// spend returns how long some work takes, and the CPU that processes use meanwhile.
func spend(pids []int, work func() error) (elapsed, cpu time.Duration, err error) {
	before, err := host.Measure(pids...)
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if err := work(); err != nil {
		return 0, 0, err
	}
	elapsed = time.Since(start)
	after, err := host.Measure(pids...)
	return elapsed, after.CPU - before.CPU, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
