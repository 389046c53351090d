package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// voters is the size of every replicated cluster.
const voters = 3

type replicatedCommand struct {
	Tables      []string      `short:"t" placeholder:"NAME" help:"Any of append, appendbatch, appendone, replace and level (default: all)."`
	Systems     []string      `short:"s" placeholder:"NAME" help:"Any of jetstream, redis and grapevine, for the appends (default: all)."`
	Size        int           `default:"1000000" help:"Keys in replace and level."`
	Duration    time.Duration `short:"d" default:"2s" help:"How long each run of appends is timed for."`
	Rounds      int           `short:"r" default:"5" help:"Runs of each kind of append on each system."`
	NATSServer  string        `name:"nats-server" placeholder:"PROGRAM" help:"The nats-server to run."`
	RedisServer string        `placeholder:"PROGRAM" help:"The redis-server to run."`
	studyFlags
}

// Help is the command's long description.
func (*replicatedCommand) Help() string {
	return `Three systems of three nodes take turns. Each write adds 128 bytes to one log, and counts once two nodes have it. Grapevine has --shared-keys, and JetStream three replicas and sync_interval: always; their writers are spread over all nodes. Redis is a primary and two replicas under appendfsync always; its writers all talk to the primary, and send WAIT 1 after each batch. At the end the log must have one entry for each acknowledged write.

  append       48 writers, each waiting for its reply
  appendbatch  6 writers, 64 writes at a time
  appendone    One writer, which spends a third of the time on each node

The report says which of Grapevine's targets against the peers are met; a miss does not fail the command.

Two tables are of Grapevine alone, and run once. Each stores --size keys, which 6 connections then overwrite, 64 at a time.

  replace      A voter that does not lead is killed, and MESH VOTERS puts a new node in its place. Fails if a client waits a second
  level        Ten times --size writes. Fails if a voter's peak of disk or memory in the second half is over that of the first by a quarter and 64 MB

Every case gets new servers. Their files go to the temporary folder, so TMPDIR chooses the disk. A failure costs only its own table.`
}

// replicatedSystem is one column of the tables of appends.
type replicatedSystem struct {
	name    string
	program cluster.Program
	path    string
	log     load.Log
}

func (c *replicatedCommand) Run(ctx context.Context, out console) error {
	if c.Size < 1 || c.Size > load.MaxKeys {
		return fmt.Errorf("--size must be from 1 to %d", load.MaxKeys)
	}
	workloads := map[string]load.AppendWorkload{}
	var names []string
	for _, w := range load.AppendWorkloads() {
		workloads[w.Name], names = w, append(names, w.Name)
	}
	tables, err := choose("table", append(names, "replace", "level"), func(name string) string { return name }, c.Tables)
	if err != nil {
		return err
	}
	systems, err := choose("system", []replicatedSystem{
		{"jetstream", cluster.JetStream(), c.NATSServer, load.JetStream{}},
		{"redis", cluster.ReplicatedRedis(), c.RedisServer, load.Stream{Wait: true}},
		{name: "grapevine", log: load.Stream{}},
	}, func(system replicatedSystem) string { return system.name }, c.Systems)
	if err != nil {
		return err
	}
	s, err := c.begin(ctx, c.Rounds, c.Duration, out)
	if err != nil {
		return err
	}
	s.grapevine = s.grapevine.SharingKeys()
	appends := slices.ContainsFunc(tables, func(name string) bool { return slices.Contains(names, name) })
	if !appends {
		s.Rounds = 1
	}
	for i := range systems {
		if system := &systems[i]; system.name == "grapevine" {
			system.program = s.grapevine
		} else if appends {
			if err := find(ctx, &system.program, system.path, &s.Setup, out); err != nil {
				return fmt.Errorf("%w; --systems can leave %s out", err, system.name)
			}
		}
	}
	for _, name := range tables {
		switch name {
		case "replace":
			s.underLoad(ctx, name, c.Size, replaceVoter)
		case "level":
			s.underLoad(ctx, name, c.Size, watchLevels)
		default:
			s.appends(ctx, workloads[name], systems)
		}
	}
	return s.finish(ctx)
}

// appends adds the table of a workload, and one of Grapevine's figures over each peer's.
func (s *study) appends(ctx context.Context, w load.AppendWorkload, systems []replicatedSystem) {
	var trials []trial
	for _, system := range systems {
		trials = append(trials, trial{system.program.System, system.program, voters,
			func(ctx context.Context, servers *cluster.Cluster) ([]report.Figure, error) {
				sample, err := load.RunAppends(ctx, servers.Target, system.log, w, s.timing)
				return traffic("write", sample), err
			}})
	}
	at := len(s.Tables)
	if s.tabulate(ctx, w.Name, trials...); len(s.Tables) == at {
		return
	}
	cases := s.Tables[at].Cases
	own := slices.IndexFunc(cases, func(c report.Case) bool { return c.Name == s.grapevine.System })
	if own < 0 || len(cases) == 1 {
		return
	}
	peers := slices.Delete(slices.Clone(cases), own, own+1)
	var ours []report.Case
	for _, peer := range peers {
		ours = append(ours, report.Case{Name: peer.Name, Figures: cases[own].Figures})
	}
	ratios := report.OverBaseline(w.Name+": Grapevine over", ours, peers)
	s.Tables = append(s.Tables, ratios)
	for _, peer := range ratios.Cases {
		if least := report.AppendTargets(w.Name)[peer.Name]; least > 0 {
			s.judge(w.Name, report.Advantage(peer.Name, peer.Figures[0].Value, least))
		}
	}
}
