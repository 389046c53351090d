package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// maxPipeline keeps a batch's replies within what a server buffers for a client that is still writing.
const maxPipeline = 10_000

type keysCommand struct {
	Tables      []string      `short:"t" placeholder:"NAME" help:"Any of set, get, queue, zadd, xadd, unlock, key-memory and stream-memory (default: all)."`
	Size        int           `default:"1000000" help:"Keys or entries whose memory is measured. The other tables use a tenth as many."`
	Pipeline    int           `short:"P" default:"16" help:"Commands that a connection sends at a time."`
	Duration    time.Duration `short:"d" default:"1s" help:"How long each run is timed for."`
	Rounds      int           `short:"r" default:"5" help:"Runs of each case."`
	RedisServer string        `placeholder:"PROGRAM" help:"The redis-server to run."`
	studyFlags
}

// Help is the command's long description.
func (*keysCommand) Help() string {
	return `One plain redis-server and one Grapevine node take turns, without a log. 50 connections each send a batch of commands, and check every reply before they send the next. Values are 16 bytes.

  set, get       SET or GET of random keys that exist
  queue          25 lists, each with one connection that sends LPUSH and one that waits in BRPOP; a push with its pop is one operation
  zadd           ZADD of random members to one sorted set, with new scores
  xadd           XADD to one stream
  unlock         EVALSHA of a script that deletes a lock if it holds the caller's token; an MSET for each batch takes the locks
  key-memory     The whole process's resident memory, right after --size SETs
  stream-memory  The same after --size XADDs

Every case gets a new server. A failure costs only its own table.`
}

// keyTable is one comparison with Redis.
type keyTable struct {
	name    string
	measure measurement
}

func (c *keysCommand) Run(ctx context.Context, out console) error {
	if c.Size < 10 || c.Size > load.MaxKeys || c.Pipeline < 1 || c.Pipeline > maxPipeline {
		return fmt.Errorf("--size must be from 10 to %d, and --pipeline from 1 to %d", load.MaxKeys, maxPipeline)
	}
	var all []keyTable
	for _, w := range load.KeyWorkloads() {
		all = append(all, keyTable{w.Name, c.rate(w)})
	}
	all = append(all, keyTable{"key-memory", c.memory(load.SetKey)}, keyTable{"stream-memory", c.memory(load.AddEntry)})
	tables, err := choose("table", all, func(t keyTable) string { return t.name }, c.Tables)
	if err != nil {
		return err
	}
	s, err := c.begin(ctx, c.Rounds, c.Duration, out)
	if err != nil {
		return err
	}
	redis := cluster.PlainRedis()
	if err := find(ctx, &redis, c.RedisServer, &s.Setup, out); err != nil {
		return err
	}
	for _, t := range tables {
		s.tabulate(ctx, t.name, trial{redis.System, redis, 1, t.measure}, trial{s.grapevine.System, s.grapevine, 1, t.measure})
	}
	return s.finish(ctx)
}

func (c *keysCommand) rate(w load.KeyWorkload) measurement {
	shape, timing := load.KeyShape{Items: c.Size / 10, Pipeline: c.Pipeline}, load.Timing{Duration: c.Duration, Patience: c.Patience}
	return func(ctx context.Context, server *cluster.Cluster) ([]report.Figure, error) {
		sample, err := load.RunKeys(ctx, server.Target, w, shape, timing)
		return traffic("operation", sample), err
	}
}

func (c *keysCommand) memory(op load.Operation) measurement {
	return func(ctx context.Context, server *cluster.Cluster) ([]report.Figure, error) {
		if err := load.Fill(ctx, server.Target, op, c.Size, c.Patience); err != nil {
			return nil, err
		}
		bytes, err := resident(server)
		if err != nil {
			return nil, err
		}
		return []report.Figure{report.Measured("resident memory", report.Bytes, bytes[0])}, nil
	}
}
