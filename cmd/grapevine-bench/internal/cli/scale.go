package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

type scaleCommand struct {
	Size     int           `default:"100000" help:"The usual number of channels. Patterns are a tenth of it, and subscribers a hundredth."`
	Duration time.Duration `short:"d" default:"2s" help:"How long publishing is timed for."`
	Rounds   int           `short:"r" default:"1" help:"Runs of each case."`
	studyFlags
}

// Help is the command's long description.
func (*scaleCommand) Help() string {
	return `Channels and patterns: one subscriber on B has them all, and a pipelined publisher on A sends to each in turn. Memory is the growth of resident memory before any publishing, so it includes garbage. Then a third node starts, and then the subscriber disconnects. Resets are links opened beyond those that the nodes need.

Subscribers: one channel on three nodes. All of them drop their connections and subscribe again at once, before the publishing. The publisher writes 64 messages at a time, fewer than in fanout, so the rates are lower.

Subscription changes: nine clients over all nodes, each on channels of its own, with 1,000 commands to a write or one.

Every case gets a new cluster. A failure costs only its own table.`
}

func (c *scaleCommand) Run(ctx context.Context, out console) error {
	if c.Size < 100 || c.Size > 1_000_000 {
		return errors.New("--size must be from 100 to 1000000")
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
	tenfold("Channels", 2, c.Size, func(size int) measurement { return names{size, false, s.timing}.measure })
	tenfold("Patterns", 2, c.Size/10, func(size int) measurement { return names{size, true, s.timing}.measure })
	tenfold("Subscribers of one channel", 3, c.Size/100, s.subscribers)
	s.tabulate(ctx, "Subscription changes",
		trial{"3 nodes", s.grapevine, 3, c.changes}, trial{"9 nodes", s.grapevine, 9, c.changes})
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
