package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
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
		start := time.Now()
		if err := servers.Grow(); err != nil {
			return err
		}
		counted, err := n.await(ctx, servers, true, lateNode)
		if err != nil {
			return err
		}
		figures = append(traffic("publish", sample),
			report.Measured("memory per subscription, its node", report.Bytes, each(subscriberNode)),
			report.Measured("memory per subscription, a peer", report.Bytes, each(publisherNode)),
			report.Measured("a new node starts and counts them", report.Nanoseconds, counted.Sub(start)))
		return countResets("link resets: the new node")
	})
	if err != nil {
		return nil, err
	}
	start := time.Now()
	forgotten, err := n.await(ctx, servers, false, publisherNode, subscriberNode, lateNode)
	if err == nil {
		err = countResets("link resets: the disconnect")
	}
	figures = append(figures, report.Measured("all forget them after a disconnect", report.Nanoseconds, forgotten.Sub(start)))
	return append(figures, resets...), err
}

// resets returns how many links have been opened beyond one for each pair.
func (n names) resets(ctx context.Context, servers *cluster.Cluster) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, n.timing.Patience)
	defer cancel()
	// A link that is down has not been counted again yet.
	if err := servers.AwaitLinks(ctx); err != nil {
		return 0, err
	}
	ends := 0
	for node := range servers.Addrs {
		opened, err := servers.Info(ctx, node, "mesh", "mesh_links_opened")
		if err != nil {
			return 0, err
		}
		ends += opened - (len(servers.Addrs) - 1)
	}
	// A link that opened at only one of its ends counts too.
	return (ends + 1) / 2, nil
}

// await returns the time at which the nodes counted all of the names, or none.
// Asking about every channel takes about as long as learning them, so the time
// is that of an even sample of a thousand, and the rest are checked afterwards.
func (n names) await(ctx context.Context, servers *cluster.Cluster, subscribed bool, nodes ...int) (when time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, n.timing.Patience)
	defer cancel()
	for pass, step := range []int{max(1, n.count/1000), 1} {
		for _, node := range nodes {
			err := servers.Await(ctx, func() error {
				counted, asked, err := n.ask(ctx, servers, node, step)
				if err == nil && (subscribed && counted != asked || !subscribed && counted != 0) {
					err = errors.New("counts did not settle")
				}
				if err != nil {
					return fmt.Errorf("node %d counts %d of %d subscriptions: %w", node+1, counted, asked, err)
				}
				return nil
			})
			if err != nil {
				return when, err
			}
		}
		if pass == 0 {
			when = time.Now()
		}
	}
	return when, nil
}

// ask has a node count the patterns, or the subscribers of channels a step apart.
func (n names) ask(ctx context.Context, servers *cluster.Cluster, node, step int) (counted, asked int, err error) {
	if n.patterns {
		reply, err := servers.Ask(ctx, node, "PUBSUB", "NUMPAT")
		return int(reply.Int()), n.count, err
	}
	w := load.Names(n.count, false)
	for next := n.count - 1; next >= 0; {
		command := []string{"PUBSUB", "NUMSUB"}
		for ; next >= 0 && len(command) < 2000; next -= step {
			channel, _ := w.Channel(next)
			command = append(command, channel)
			asked++
		}
		reply, err := servers.Ask(ctx, node, command...)
		if err != nil {
			return counted, asked, err
		}
		reply.ForEach(func(item redcon.RESP) bool {
			if item.Type == redcon.Integer {
				counted += int(item.Int())
			}
			return true
		})
	}
	return counted, asked, nil
}
