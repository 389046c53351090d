package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
)

type scaleCommand struct {
	Size     int           `default:"100000" help:"The usual number of channels. Patterns are a tenth of it, and subscribers a hundredth."`
	Duration time.Duration `short:"d" default:"2s" help:"How long publishing, or a step of the nodes table, is timed for."`
	Rounds   int           `short:"r" default:"1" help:"Runs of each case."`
	Tables   []string      `short:"t" placeholder:"NAME" default:"channels,patterns,subscribers,changes" help:"Any of channels, patterns, subscribers, changes, nodes and crowd (default: the first four)."`
	Nodes    []int         `short:"n" default:"10,30,100" help:"The sizes of the cluster in the nodes table."`
	Crowd    int           `placeholder:"N" help:"The subscribers in the crowd table (default: as many as the limit on open files allows, and at most ten times --size)."`
	studyFlags
}

// Help is the command's long description.
func (*scaleCommand) Help() string {
	return `Channels and patterns: one subscriber on B has them all, and a pipelined publisher on A sends to each in turn. Memory is the growth of resident memory before any publishing, so it includes garbage. Then a third node starts, and then the subscriber disconnects. Resets are links opened beyond those that the nodes need.

Subscribers: one channel on three nodes. All of them drop their connections and subscribe again at once, before the publishing. The publisher writes 64 messages at a time, fewer than in fanout, so the rates are lower.

Subscription changes: nine clients over all nodes, each on channels of its own, with 1,000 commands to a write or one.

Nodes: a process for each. They start five at a time, and then rest. One client subscribes to a channel at a time, and one publishes a message at a time to a subscriber on every node. One more node joins and gets SIGTERM. Last, nine clients pipeline subscribes. The CPU of each step is that of all nodes together, less what they use at rest.

Crowd: the subscribers fill one node up to its maxclients, then the next, and a publisher has a node to itself. They all have one channel, and share out others: first one each, then ten times --size. Every reply and message is checked.

Every case gets a new cluster. A failure costs only its own table.`
}

func (c *scaleCommand) Run(ctx context.Context, out console) error {
	if c.Size < 100 || c.Size > 1_000_000 {
		return errors.New("--size must be from 100 to 1000000")
	}
	if len(c.Nodes) == 0 || slices.Min(c.Nodes) < 2 || c.Crowd < 0 || c.Crowd > 10*c.Size {
		return errors.New("--nodes must be at least 2, and --crowd from 0 to ten times --size")
	}
	tables, err := choose("table", []string{"channels", "patterns", "subscribers", "changes", "nodes", "crowd"}, func(name string) string { return name }, c.Tables)
	if err != nil {
		return err
	}
	s, err := c.begin(ctx, c.Rounds, c.Duration, out)
	if err != nil {
		return err
	}
	tenfold := func(title string, nodes, usual int, at func(size int) measurement) {
		s.tabulate(ctx, title,
			trial{fmt.Sprint(usual), s.grapevine, nodes, at(usual)},
			trial{fmt.Sprint(10 * usual), s.grapevine, nodes, at(10 * usual)})
	}
	for _, table := range tables {
		switch table {
		case "channels":
			tenfold("Channels", 2, c.Size, func(size int) measurement { return names{size, false, s.timing}.measure })
		case "patterns":
			tenfold("Patterns", 2, c.Size/10, func(size int) measurement { return names{size, true, s.timing}.measure })
		case "subscribers":
			tenfold("Subscribers of one channel", 3, c.Size/100, s.subscribers)
		case "changes":
			s.tabulate(ctx, "Subscription changes",
				trial{"3 nodes", s.grapevine, 3, c.changes}, trial{"9 nodes", s.grapevine, 9, c.changes})
		case "nodes":
			var trials []trial
			for _, nodes := range c.Nodes {
				trials = append(trials, trial{fmt.Sprint(nodes), s.grapevine, 1, nodeCosts{nodes: nodes, channels: c.Size / 20, timing: s.timing}.measure})
			}
			s.tabulate(ctx, "Nodes", trials...)
		case "crowd":
			subscribers := cmp.Or(c.Crowd, max(min(oslimit.Files()-spareFiles, 10*c.Size), 1))
			s.tabulate(ctx, "Crowd",
				trial{"a channel each", s.grapevine, 2, crowd{subscribers, subscribers, c.Patience}.measure},
				trial{fmt.Sprint(10*c.Size, " channels"), s.grapevine, 2, crowd{subscribers, 10 * c.Size, c.Patience}.measure})
		}
	}
	return s.finish(ctx)
}

func (s *study) subscribers(size int) measurement {
	return func(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
		sample, err := load.Run(ctx, servers.Target, load.ManySubscribers(size), s.timing)
		return append(traffic("delivery", sample), report.Measured("all reconnect at once", report.Nanoseconds, sample.Reconnect)), err
	}
}

func (c *scaleCommand) changes(ctx context.Context, servers *cluster.Cluster) (figures []report.Figure, err error) {
	for _, way := range []struct {
		name            string
		channels, batch int
	}{{"pipelined", c.Size / 5, 1000}, {"one at a time", c.Size / 100, 1}} {
		on, off, err := load.Toggle(ctx, servers.Target, way.channels, way.batch, c.Patience)
		if err != nil {
			return nil, err
		}
		figures = append(figures,
			report.Measured("subscribes, "+way.name, report.PerSecond, on),
			report.Measured("unsubscribes, "+way.name, report.PerSecond, off))
	}
	return figures, nil
}
