package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

type soakCommand struct {
	Duration time.Duration `short:"d" default:"30m" help:"How long to run for."`
	Samples  int           `default:"15" help:"Lines in the table. Each has the means of an equal part of the run."`
	Size     int           `default:"500" help:"Churning subscribers connected at a time. A tenth as many more have TLS."`
	studyFlags
}

// Help is the command's long description.
func (*soakCommand) Help() string {
	return `Three nodes with shared keys, a cluster key, a TLS port and a token secret carry this each second:

  messages            9,000 over 300 channels, to 30 subscribers
  WebSocket messages  900 over 30 channels, to 15 subscribers
  subscribers         25 arrive with ten new channels and two new patterns, and get a message. As many leave, half without unsubscribing
  TLS subscribers     5 do the same
  WebSocket visits    5 new users enter rooms with presence, publish and leave
  scripts             15, by EVAL and EVALSHA. 10 of them publish
  commands on keys    445 over 2,000 keys, on all nodes: writes, reads, expiry, transactions under WATCH, and blocking pops, half of them abandoned

WebSockets have tokens and TLS. A wrong or missing delivery, presence event or reply fails the run. The report has the rates that were reached. The voters' files go to the temporary folder, so TMPDIR chooses the disk.

` + levelMethod()
}

func (c *soakCommand) Run(ctx context.Context, out console) error {
	if c.Samples < 1 || c.Samples > 10_000 || c.Size < 1 || c.Size > 1_000_000 {
		return errors.New("--samples must be from 1 to 10000, and --size from 1 to 1000000")
	}
	s, err := c.begin(ctx, 1, c.Duration, out)
	if err != nil {
		return err
	}
	program := s.grapevine.SharingKeys().WithTokens()
	_, err = onEncryptedCluster(ctx, program, voters, func(ctx context.Context, servers *cluster.Cluster) (struct{}, error) {
		targets := load.SoakTargets{Plain: servers.PlainTarget(), TLS: servers.Target, Browsers: servers.BrowserTarget()}
		return struct{}{}, load.Soak(ctx, targets, c.Size, c.Patience, func(ctx context.Context, activities []*load.Activity) error {
			return c.watch(ctx, s, servers, activities)
		})
	})
	return errors.Join(err, s.finish(ctx), failedCases(s.Outcomes))
}

// watch reads the nodes' gauges until the end of the run, and fills in the
// study. A run that is cut short keeps the lines that it has, and gets no verdict.
func (c *soakCommand) watch(ctx context.Context, s *study, servers *cluster.Cluster, activities []*load.Activity) error {
	before, err := cpuTimes(servers)
	if err != nil {
		return err
	}
	start, gauges := time.Now(), newGauges(len(servers.PIDs))
	perLine := max(3, int(c.Duration/time.Duration(c.Samples)/readingInterval))
	interval := c.Duration / time.Duration(c.Samples*perLine)
	series := report.Table{Title: "Until", Series: true}
	for reading := 1; reading <= c.Samples*perLine; reading++ {
		due := time.Duration(reading) * interval
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(start.Add(due))):
		}
		if err := gauges.read(ctx, servers, c.Patience); err != nil {
			return err
		}
		if reading%perLine == 0 {
			line := report.Case{Name: due.Round(time.Millisecond).String(), Figures: gauges.means(perLine)}
			fmt.Fprintln(s.out.progress, line)
			series.Cases = append(series.Cases, line)
			s.Tables, s.Seconds = []report.Table{series}, due.Round(time.Millisecond).Seconds()
		}
	}
	after, err := cpuTimes(servers)
	if err != nil {
		return err
	}
	seconds, reached := time.Since(start).Seconds(), report.Case{Name: "Whole run"}
	for _, a := range activities {
		reached.Figures = append(reached.Figures, report.Measured(a.Name, report.PerSecond, float64(a.Done())/seconds))
	}
	reached.Figures = append(reached.Figures,
		report.Measured("nodes' CPU each second", report.Nanoseconds, float64(after.nodes-before.nodes)/seconds),
		report.Measured("generator's CPU each second", report.Nanoseconds, float64(after.generator-before.generator)/seconds))
	s.Tables = append(s.Tables, report.Table{Title: "Traffic", Cases: []report.Case{reached}})
	s.Outcomes, s.Method = gauges.judge(c.Duration), levelMethod()
	return nil
}

type cpuTime struct{ nodes, generator time.Duration }

func cpuTimes(servers *cluster.Cluster) (cpuTime, error) {
	nodes, err := host.Measure(servers.PIDs...)
	if err != nil {
		return cpuTime{}, err
	}
	generator, err := host.Measure(os.Getpid())
	return cpuTime{nodes.CPU, generator.CPU}, err
}
