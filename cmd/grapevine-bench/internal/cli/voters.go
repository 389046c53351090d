package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	// waitLimit is the longest that a client may wait while a voter is replaced.
	waitLimit = time.Second
	// levelPasses is how many times over the keys are written.
	levelPasses = 10
	// A peak is level if it is within levelFactor and levelSlack of an earlier one.
	levelFactor, levelSlack = 1.25, 64e6
)

// loadedCase is something that happens to three voters with so many keys. Its cases are the lines of a table.
type loadedCase func(ctx context.Context, servers *cluster.Cluster, keys int, patience time.Duration) ([]report.Case, error)

// underLoad adds the table of a loadedCase. A figure over its limit is a failure, and keeps its table.
func (s *study) underLoad(ctx context.Context, title string, keys int, run loadedCase) {
	cases, err := onCluster(ctx, s.grapevine, voters, func(ctx context.Context, servers *cluster.Cluster) ([]report.Case, error) {
		if err := load.Fill(ctx, servers.Target, load.SetKey, keys, s.Patience); err != nil {
			return nil, err
		}
		return run(ctx, servers, keys, s.Patience)
	})
	if err == nil {
		s.Tables = append(s.Tables, report.Table{Title: title, Cases: cases, Series: true})
		err = overLimits(cases)
	}
	if err != nil {
		s.failures = append(s.failures, fmt.Errorf("%s: %w", title, err))
	}
}

func overLimits(cases []report.Case) (err error) {
	for _, c := range cases {
		for _, f := range c.Figures {
			if f.Limit > 0 && f.Value > f.Limit {
				err = errors.Join(err, fmt.Errorf("over the limit at %s", report.Case{Name: c.Name, Figures: []report.Figure{f}}))
			}
		}
	}
	return err
}

func replaceVoter(ctx context.Context, servers *cluster.Cluster, keys int, patience time.Duration) ([]report.Case, error) {
	leader, err := keysField(ctx, servers, 0, "leader")
	if err != nil {
		return nil, err
	}
	const newcomer = voters
	old, target, names := 0, servers.Target, []string{cluster.NodeName(0), cluster.NodeName(1), cluster.NodeName(2)}
	if names[old] == leader {
		old++
	}
	names[old], target.Addrs = cluster.NodeName(newcomer), slices.Delete(slices.Clone(target.Addrs), old, old+1)

	var writers *load.Overwriters
	var took time.Duration
	var writes int
	err = load.Overwrite(ctx, target, keys, patience, func(ctx context.Context, o *load.Overwriters) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := awaitWrites(ctx, servers, o, keys/10+1, func() error { return nil }); err != nil {
			return err
		}
		start, before := time.Now(), o.Writes()
		servers.End(os.Kill, patience, old)
		if err := servers.Grow(); err != nil {
			return err
		}
		// It is refused until the leader has heard of the new node.
		err := servers.Await(ctx, func() error {
			_, err := servers.Ask(ctx, voters-1, append([]string{"MESH", "VOTERS"}, names...)...)
			return err
		})
		if err == nil {
			err = servers.Await(ctx, func() error { return votes(ctx, servers, newcomer) })
		}
		writers, took, writes = o, time.Since(start), o.Writes()-before
		return err
	})
	if err != nil {
		return nil, err
	}
	wait := report.Measured("longest wait", report.Nanoseconds, writers.TakeLongestWait())
	wait.Limit = float64(waitLimit)
	return []report.Case{{Name: fmt.Sprint(keys, " keys"), Figures: []report.Figure{
		report.Measured("until the new node votes", report.Nanoseconds, took),
		report.Measured("write rate meanwhile", report.PerSecond, float64(writes)/took.Seconds()), wait,
	}}}, nil
}

func votes(ctx context.Context, servers *cluster.Cluster, node int) error {
	role, err := keysField(ctx, servers, node, "role")
	if err == nil && role != "follower" && role != "leader" {
		err = fmt.Errorf("node %d does not vote: its role is %q", node+1, role)
	}
	return err
}

func keysField(ctx context.Context, servers *cluster.Cluster, node int, field string) (string, error) {
	reply, err := servers.Ask(ctx, node, "MESH", "KEYS")
	return reply.MapGet(field).String(), err
}

// awaitWrites takes samples until there have been so many writes in all.
func awaitWrites(ctx context.Context, servers *cluster.Cluster, o *load.Overwriters, writes int, sample func() error) error {
	return servers.Await(ctx, func() error {
		err := sample()
		if done := o.Writes(); err == nil && done < writes {
			err = fmt.Errorf("%d of %d writes are done", done, writes)
		}
		return err
	})
}

// watchLevels has a line for each pass over the keys, with the most that any voter used in it.
func watchLevels(ctx context.Context, servers *cluster.Cluster, keys int, patience time.Duration) (cases []report.Case, err error) {
	err = load.Overwrite(ctx, servers.Target, keys, patience, func(ctx context.Context, o *load.Overwriters) error {
		var early [2]float64 // the peaks of the first half
		for pass := 1; pass <= levelPasses; pass++ {
			var disk, memory int64
			err := awaitWrites(ctx, servers, o, pass*keys, func() error {
				bytes, err := resident(servers)
				for node := range bytes {
					disk, memory = max(disk, servers.DiskBytes(node)), max(memory, bytes[node])
				}
				return err
			})
			if err != nil {
				return err
			}
			figures := []report.Figure{report.Measured("peak disk", report.Bytes, disk), report.Measured("peak memory", report.Bytes, memory)}
			for i := range figures {
				if pass <= levelPasses/2 {
					early[i] = max(early[i], figures[i].Value)
				} else {
					figures[i].Limit = early[i]*levelFactor + levelSlack
				}
			}
			wait := report.Measured("longest wait", report.Nanoseconds, o.TakeLongestWait())
			cases = append(cases, report.Case{Name: fmt.Sprint(pass*keys, " writes"), Figures: append(figures, wait)})
		}
		return nil
	})
	return cases, err
}
