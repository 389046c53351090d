package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// The nodes of a names measurement, in the order in which they start.
const publisherNode, subscriberNode, lateNode = 0, 1, 2

// names measures what many channels or patterns cost, on a cluster of two.
type names struct {
	count    int
	patterns bool
	timing   load.Timing
}

func (n names) measure(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	var figures, resets []report.Figure
	seen := 0
	countResets := func(name string) error {
		total, err := n.resets(ctx, servers)
		resets, seen = append(resets, report.Measured(name, report.Count, total-seen)), total
		return err
	}
	before, err := resident(servers)
	if err == nil {
		seen, err = n.resets(ctx, servers)
	}
	if err != nil {
		return nil, err
	}
	err = load.Hold(ctx, servers.Target, load.Names(n.count, n.patterns), n.timing.Patience, func(ctx context.Context, session load.Session) error {
		after, err := resident(servers)
		if err != nil {
			return err
		}
		each := func(node int) float64 { return float64(after[node]-before[node]) / float64(n.count) }
		sample, err := session.Measure(ctx, n.timing.Duration)
		if err != nil {
			return err
		}
		if err := countResets("link resets: subscribing, publishing"); err != nil {
			return err
		}
		handedOver, cpu, err := n.change(ctx, servers, servers.Grow, n.count, lateNode)
		if err != nil {
			return err
		}
		figures = append(traffic("publish", sample),
			report.Measured("memory per subscription, its node", report.Bytes, each(subscriberNode)),
			report.Measured("memory per subscription, a peer", report.Bytes, each(publisherNode)),
			report.Measured("a new node starts and counts them", report.Nanoseconds, handedOver),
			report.Measured("a new node: server CPU", report.Nanoseconds, cpu))
		return countResets("link resets: the new node")
	})
	if err != nil {
		return nil, err
	}
	// Hold has just disconnected the subscriber.
	forgotten, cpu, err := n.change(ctx, servers, func() error { return nil }, 0, publisherNode, subscriberNode, lateNode)
	if err == nil {
		err = countResets("link resets: the disconnect")
	}
	figures = append(figures,
		report.Measured("all forget them after a disconnect", report.Nanoseconds, forgotten),
		report.Measured("forgetting: server CPU", report.Nanoseconds, cpu))
	return append(figures, resets...), err
}

// resets returns how many links have been opened beyond one for each pair.
func (n names) resets(ctx context.Context, servers *cluster.Cluster) (int, error) {
	ends, err := linksOpened(ctx, servers, n.timing.Patience)
	nodes := len(servers.Addrs)
	// A link that opened at only one of its ends counts too.
	return (ends - nodes*(nodes-1) + 1) / 2, err
}

// change returns the time and the CPU from the start of a change until the nodes count so many
// subscriptions. Asking about every name takes longer than learning them, so that comes afterwards.
func (n names) change(ctx context.Context, servers *cluster.Cluster, begin func() error, want int, nodes ...int) (elapsed, cpu time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, n.timing.Patience)
	defer cancel()
	before, err := host.Measure(servers.PIDs...)
	start := time.Now()
	if err == nil {
		err = begin()
	}
	for i := 0; i < len(nodes) && err == nil; i++ {
		err = awaitSubscriptions(ctx, servers, nodes[i], want)
	}
	if err != nil {
		return 0, 0, err
	}
	elapsed = time.Since(start)
	after, err := host.Measure(servers.PIDs...)
	for i := 0; i < len(nodes) && err == nil; i++ {
		var counted int
		if counted, err = n.ask(ctx, servers, nodes[i]); err == nil && counted != want {
			err = fmt.Errorf("node %d has %d subscriptions by name, and %d in all", nodes[i]+1, counted, want)
		}
	}
	return elapsed, after.CPU - before.CPU, err
}

// ask has a node count the patterns, or the subscribers of the channels.
func (n names) ask(ctx context.Context, servers *cluster.Cluster, node int) (counted int, err error) {
	if n.patterns {
		reply, err := servers.Ask(ctx, node, "PUBSUB", "NUMPAT")
		return int(reply.Int()), err
	}
	w := load.Names(n.count, false)
	for next := n.count - 1; next >= 0; {
		command := []string{"PUBSUB", "NUMSUB"}
		for ; next >= 0 && len(command) < 2000; next-- {
			channel, _ := w.Channel(next)
			command = append(command, channel)
		}
		reply, err := servers.Ask(ctx, node, command...)
		if err != nil {
			return counted, err
		}
		reply.ForEach(func(item redcon.RESP) bool {
			if item.Type == redcon.Integer {
				counted += int(item.Int())
			}
			return true
		})
	}
	return counted, nil
}
