package cli

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	// spareFiles is how many open files the generator keeps for all but subscribers.
	spareFiles = 64
	// maxCrowdPerNode stays within the ports that Linux has, by default, for connections to one address.
	maxCrowdPerNode = 25_000
	// crowdWorkers is how many subscribers are served at once: few enough for a node's accept queue.
	crowdWorkers = 32
	// crowdChannel is the one that all subscribers have.
	crowdChannel = "everybody"
)

// crowd measures as many subscribers as there are open files for, on a cluster that starts
// with two nodes. The first has only the publisher, and the others are filled in turn.
type crowd struct {
	subscribers int
	// channels is how many they have between them, apart from crowdChannel. No two have the same.
	channels int
	patience time.Duration
}

func (c crowd) measure(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	perNode, err := c.addNodes(ctx, servers)
	if err != nil {
		return nil, err
	}
	openedBefore, err := linksOpened(ctx, servers, c.patience)
	if err != nil {
		return nil, err
	}
	before, err := resident(servers)
	if err != nil {
		return nil, err
	}
	figures := []report.Figure{
		report.Measured("subscribers", report.Count, c.subscribers),
		report.Measured("subscribers on one node", report.Count, min(perNode, c.subscribers)),
	}
	timed := func(name string, work func() error) error {
		elapsed, cpu, err := spend(servers.PIDs, work)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		figures = append(figures, report.Measured(name, report.Nanoseconds, elapsed), report.Measured(name+": server CPU", report.Nanoseconds, cpu))
		return nil
	}

	connected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	clients := make([]*stepClient, c.subscribers)
	err = timed("all connect and subscribe", func() error {
		return c.each(ctx, func(number int) (err error) {
			if clients[number], err = dialStepClient(connected, servers.Addrs[1+number/perNode], c.patience); err != nil {
				return err
			}
			return clients[number].subscribe(append(c.channelsOf(number), crowdChannel)...)
		})
	})
	if err != nil {
		return nil, err
	}
	after, err := host.Measure(servers.PIDs...)
	if err != nil {
		return nil, err
	}
	peer, err := host.Measure(servers.PIDs[0])
	if err != nil {
		return nil, err
	}
	figures = append(figures,
		report.Measured("memory of the subscribers' nodes", report.Bytes, after.Resident-peer.Resident),
		report.Measured("memory per subscription, a peer", report.Bytes, float64(peer.Resident-before[0])/float64(c.channels)))

	publisher, err := dialStepClient(ctx, servers.Addrs[0], c.patience)
	if err != nil {
		return nil, err
	}
	defer publisher.socket.Close()
	if err := timed("one message to all", func() error { return c.broadcast(ctx, publisher, clients) }); err != nil {
		return nil, err
	}
	if err := timed("a message to each channel", func() error { return c.publishToEach(ctx, publisher, clients) }); err != nil {
		return nil, err
	}
	if err := timed("all disconnect and are forgotten", func() error { disconnect(); return c.awaitForgotten(ctx, servers) }); err != nil {
		return nil, err
	}
	opened, err := linksOpened(ctx, servers, c.patience)
	return append(figures, report.Measured("link resets", report.Count, (opened-openedBefore+1)/2)), err
}

// addNodes starts the nodes that the subscribers need, and returns how many go on each.
func (c crowd) addNodes(ctx context.Context, servers *cluster.Cluster) (perNode int, err error) {
	maxClients, err := servers.Info(ctx, 1, "clients", "maxclients")
	if err != nil {
		return 0, err
	}
	perNode = min(max(maxClients-1, 1), maxCrowdPerNode) // one is for questions
	for err == nil && (len(servers.Addrs)-1)*perNode < c.subscribers {
		err = servers.Grow()
	}
	return perNode, err
}

func (c crowd) channelsOf(subscriber int) (channels []string) {
	for number := subscriber; number < c.channels; number += c.subscribers {
		channels = append(channels, fmt.Sprintf("bench.%07d", number))
	}
	return channels
}

// each does something for every subscriber, and stops at the first error.
func (c crowd) each(ctx context.Context, do func(subscriber int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for worker := range crowdWorkers {
		group.Go(func() error {
			for number := worker; number < c.subscribers && ctx.Err() == nil; number += crowdWorkers {
				if err := do(number); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (c crowd) broadcast(ctx context.Context, publisher *stepClient, clients []*stepClient) error {
	if err := publisher.publish(c.subscribers, crowdChannel); err != nil {
		return err
	}
	return c.each(ctx, func(number int) error { return clients[number].receive(crowdChannel) })
}

// publishToEach leaves each subscriber's messages in its socket until all have been published.
func (c crowd) publishToEach(ctx context.Context, publisher *stepClient, clients []*stepClient) error {
	var batch []string
	for number := range clients {
		if batch = append(batch, c.channelsOf(number)...); len(batch) >= 1000 || number == len(clients)-1 {
			if err := publisher.publish(1, batch...); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return c.each(ctx, func(number int) error { return clients[number].receive(c.channelsOf(number)...) })
}

// awaitForgotten returns once the publisher's node counts no subscription anywhere.
func (c crowd) awaitForgotten(ctx context.Context, servers *cluster.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	return awaitSubscriptions(ctx, servers, 0, 0)
}
