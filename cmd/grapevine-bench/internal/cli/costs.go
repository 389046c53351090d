package cli

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

type costsCommand struct {
	Size           int           `default:"30000" help:"Requests in each test of redis-benchmark."`
	Duration       time.Duration `short:"d" default:"1s" help:"How long each workload and the transactions are timed for."`
	Rounds         int           `short:"r" default:"3" help:"Runs of each case."`
	RedisServer    string        `placeholder:"PROGRAM" help:"The redis-server to run."`
	RedisBenchmark string        `placeholder:"PROGRAM" default:"redis-benchmark" help:"The redis-benchmark to run."`
	Tables         []string      `short:"t" placeholder:"NAME" help:"Any of encryption, keys and always (default: all)."`
	Baseline       string        `placeholder:"PROGRAM" help:"Another grapevine to take turns with, such as the last release. Each table gets a second, of the new figures over the baseline's."`
	studyFlags
}

// Help is the command's long description.
func (*costsCommand) Help() string {
	return `Encryption: the stream, latency and large workloads on three nodes, in the clear, with a cluster key, and with client TLS but no key. The key and the certificate are made for the run. Rates under TLS also pay for the generator's encryption; server CPU does not.

Keys: one plain redis-server and one Grapevine node take turns, without a log and under appendfsync always. 50 connections each count up a key of their own in two round trips (WATCH and GET; MULTI, SET and EXEC), and every reply is checked. Then redis-benchmark -t set,get,incr runs. Logs go to the temporary folder, so TMPDIR chooses the disk.

Under appendfsync always, Grapevine's target is Redis's rate of transactions. The report says whether it is met; a miss does not fail the command.

Every case gets new servers. A failure costs only its own table.`
}

func (c *costsCommand) Run(ctx context.Context, out console) error {
	if c.Size < 1000 {
		return errors.New("--size must be at least 1000: redis-benchmark times in milliseconds")
	}
	tables, err := choose("table", []string{"encryption", "keys", "always"}, func(name string) string { return name }, c.Tables)
	if err != nil {
		return err
	}
	s, err := c.begin(ctx, c.Rounds, c.Duration, out)
	if err != nil {
		return err
	}
	if c.Baseline != "" {
		baseline := c.baseline()
		if err := find(ctx, &baseline, c.Baseline, &s.Setup, out); err != nil {
			return err
		}
		s.baseline = baseline.Path
	}
	redis := cluster.PlainRedis()
	if slices.Contains(tables, "keys") || slices.Contains(tables, "always") {
		if err := find(ctx, &redis, c.RedisServer, &s.Setup, out); err != nil {
			return err
		}
		if _, err := exec.LookPath(c.RedisBenchmark); err != nil {
			return err
		}
	}
	keys := func(title string, arguments ...string) {
		s.tabulate(ctx, title,
			trial{redis.System, redis.With(arguments...), 1, c.keys},
			trial{s.grapevine.System, s.grapevine.With(arguments...), 1, c.keys})
	}
	for _, table := range tables {
		switch table {
		case "encryption":
			s.failures = append(s.failures, s.encryption(ctx))
		case "keys":
			keys("Keys, without a log")
		case "always":
			at := len(s.Tables)
			if keys("Keys, appendfsync always", "--appendonly", "yes", "--appendfsync", "always"); len(s.Tables) > at {
				transactions := s.Tables[at].Cases[1].Figures[0]
				s.judge("transactions, appendfsync always", report.Advantage(redis.System, transactions.Ratio, report.DurableTransactionsTarget))
			}
		}
	}
	return s.finish(ctx)
}

func (s *study) encryption(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "grapevine-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	keyed, err := s.grapevine.WithClusterKey(ctx, dir)
	if err != nil {
		return err
	}
	secured, err := s.grapevine.WithClientTLS(dir)
	if err != nil {
		return err
	}
	s.tabulate(ctx, "Encryption",
		trial{"none", s.grapevine, 3, s.messaging},
		trial{"cluster key", keyed, 3, s.messaging},
		trial{"client TLS", secured, 3, s.messaging})
	return nil
}

func (s *study) messaging(ctx context.Context, servers *cluster.Cluster) (figures []report.Figure, err error) {
	// Latency goes first, so that no other workload's garbage is collected on its clock.
	for _, name := range []string{"latency", "stream", "large"} {
		w := load.Named(name)
		sample, err := load.Run(ctx, servers.Target, w, s.timing)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		own := traffic("delivery", sample)
		if w.Kind == load.Latency {
			own = []report.Figure{
				report.Measured("p50", report.Nanoseconds, sample.P50), report.Measured("p99", report.Nanoseconds, sample.P99),
			}
		}
		for _, figure := range own {
			figure.Name = name + ": " + figure.Name
			figures = append(figures, figure)
		}
	}
	return figures, nil
}

func (c *costsCommand) keys(ctx context.Context, server *cluster.Cluster) ([]report.Figure, error) {
	rate, err := load.Transact(ctx, server.Target, load.Timing{Duration: c.Duration, Patience: c.Patience})
	if err != nil {
		return nil, err
	}
	ip, port, _ := net.SplitHostPort(server.Addrs[0])
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.RedisBenchmark, "-h", ip, "-p", port, "-t", "set,get,incr", "-n", strconv.Itoa(c.Size), "--csv")
	command.Stderr = &stderr
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("redis-benchmark: %w: %.200q", err, &stderr)
	}
	// A heading, then a line for each test that starts with its name and rate.
	lines, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(lines) != 4 || len(lines[0]) < 2 {
		return nil, fmt.Errorf("redis-benchmark printed %.200q, not three results", text)
	}
	figures := []report.Figure{report.Measured("WATCH/MULTI/EXEC", report.PerSecond, rate)}
	for _, line := range lines[1:] {
		if rate, err = strconv.ParseFloat(line[1], 64); err != nil {
			return nil, fmt.Errorf("redis-benchmark: %w", err)
		}
		figures = append(figures, report.Measured("redis-benchmark "+line[0], report.PerSecond, rate))
	}
	return figures, nil
}
