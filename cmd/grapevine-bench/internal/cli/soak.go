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

// soakPace is the time between batches, and between arrivals of subscribers.
const soakPace = 10 * time.Millisecond

type soakCommand struct {
	Duration time.Duration `short:"d" default:"10m" help:"How long to run for."`
	Samples  int           `default:"10" help:"Samples to take after the first, evenly spaced."`
	Size     int           `default:"500" help:"Churning subscribers connected at a time."`
	studyFlags
}

// Help is the command's long description.
func (*soakCommand) Help() string {
	return `Three nodes each publish 3,000 messages a second over 300 channels to 30 subscribers, who check every byte. Each second 100 other subscribers arrive, each with ten new channels and two new patterns, and as many leave, half of them without unsubscribing. The table has the rates that were reached.

Memory is resident memory. It rises for the first few minutes, while the replay logs fill.`
}

func (c *soakCommand) Run(ctx context.Context, out console) error {
	if c.Samples < 1 || c.Size < 1 || c.Size > 1_000_000 {
		return errors.New("--samples must be above zero, and --size from 1 to 1000000")
	}
	s, err := c.begin(ctx, 1, c.Duration, out)
	if err != nil {
		return err
	}
	samples, err := onCluster(ctx, s.grapevine, 3, func(ctx context.Context, servers *cluster.Cluster) (samples []report.Case, err error) {
		err = load.Hold(ctx, servers.Target, load.SmallRooms(), c.Patience, func(ctx context.Context, session load.Session) error {
			return c.soak(ctx, servers, session, func(sample report.Case) {
				fmt.Fprintln(out.progress, sample)
				samples = append(samples, sample)
			})
		})
		return samples, err
	})
	if len(samples) > 0 {
		s.Seconds = c.Duration.Seconds() * float64(len(samples)-1) / float64(c.Samples) // less, if it was cut short
		s.Tables = []report.Table{{Title: "After", Cases: samples, Series: true}}
	}
	return errors.Join(err, s.finish(ctx))
}

func (c *soakCommand) soak(ctx context.Context, servers *cluster.Cluster, session load.Session, record func(report.Case)) error {
	// The session watches only its own publishing for stalls.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stall := time.AfterFunc(c.Patience, func() { fail(fmt.Errorf("the servers did not answer (waited %s)", c.Patience)) })
	defer stall.Stop()

	churn := load.NewChurn(servers.Target, c.Size)
	pace := time.NewTicker(soakPace)
	defer pace.Stop()
	start, interval := time.Now(), c.Duration/time.Duration(c.Samples)
	for number := range c.Samples + 1 {
		due, since := time.Duration(number)*interval, time.Now()
		var messages, arrivals float64
		for ; number > 0 && (arrivals == 0 || time.Since(start) < due); arrivals++ {
			<-pace.C
			stall.Reset(c.Patience)
			sent, err := session.Step(ctx)
			if err == nil {
				err = churn.Step(ctx)
			}
			if err != nil {
				return errors.Join(context.Cause(ctx), err)
			}
			messages += float64(sent)
		}
		seconds := max(time.Since(since), soakPace).Seconds()
		figures, err := nodeUsage(ctx, servers)
		if err != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		record(report.Case{Name: due.Round(time.Millisecond).String(), Figures: append(figures,
			report.Measured("messages", report.PerSecond, messages/seconds),
			report.Measured("connections", report.PerSecond, arrivals/seconds))})
	}
	return nil
}

// nodeUsage returns each node's memory, then each node's goroutines.
func nodeUsage(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
	bytes, err := resident(servers)
	if err != nil {
		return nil, err
	}
	var memory, goroutines []report.Figure
	for node := range bytes {
		count, err := servers.Info(ctx, node, "server", "goroutines")
		if err != nil {
			return nil, err
		}
		memory = append(memory, report.Measured(fmt.Sprintf("memory %c", 'A'+node), report.Bytes, bytes[node]))
		goroutines = append(goroutines, report.Measured(fmt.Sprintf("goroutines %c", 'A'+node), report.Count, count))
	}
	return append(memory, goroutines...), nil
}
