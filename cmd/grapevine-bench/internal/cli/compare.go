package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// maxNodes keeps a typing mistake from filling the machine with servers.
const maxNodes = 64

type compareCommand struct {
	roundFlags
	Nodes       int      `short:"n" default:"3" help:"Nodes in each cluster."`
	Systems     []string `short:"s" placeholder:"NAME" help:"Any of grapevine, nats and redis (default: those found)."`
	Encrypt     bool     `help:"Run every workload with TLS for clients and between nodes, on all systems."`
	Baseline    string   `placeholder:"PROGRAM" help:"Another grapevine to take turns with, such as the last release. It is no peer: its ratio has a column of its own."`
	OwnArg      []string `placeholder:"ARG" sep:"none" help:"Like --grapevine-arg, but not for the baseline. Repeatable."`
	NATSServer  string   `name:"nats-server" placeholder:"PROGRAM" help:"The nats-server to run."`
	RedisServer string   `placeholder:"PROGRAM" help:"The redis-server to run, 7.0 or later."`
	grapevineFlags
}

// Help is the command's long description.
func (*compareCommand) Help() string {
	return `Programs are looked for beside this one, then on PATH. Every run gets a new cluster, a process for each node, on free loopback ports in a temporary folder. The systems take turns within each round, and only one is running at a time.

Grapevine has its default settings. NATS is a full mesh of core servers with theirs, and clients turn off verbose and pedantic mode. Redis is a cluster of masters with its defaults but for snapshots, which are off; it is sent PUBLISH and SUBSCRIBE, which work on any node, not their sharded forms.

In the encrypted workload, and in all under --encrypt, Grapevine has a cluster key and --tls-port, NATS has TLS for clients and routes, and Redis has tls-port and tls-cluster. Keys and certificates are made for the run. All use TLS 1.3, and AES-128-GCM on a processor with AES instructions; the report says what clients negotiated. Under --encrypt, stream is named encrypted, and the other names end in +tls.

Ratios compare the first system with the best of the others. The ratio to a baseline is the median of the rounds' own ratios; -s grapevine leaves out the peers. A failure costs only its own workload.

On three nodes, and for stream on nine, the report says which of Grapevine's targets are met. It judges a ratio only if both peers ran. A missed target does not fail the command.

grapevine-bench --help describes the workloads and the method.`
}

func (c *compareCommand) Run(ctx context.Context, out console) error {
	if c.Nodes < 1 || c.Nodes > maxNodes {
		return fmt.Errorf("--nodes must be from 1 to %d", maxNodes)
	}
	workloads, err := c.selected(host.Measurable, out)
	if err != nil {
		return err
	}
	if c.Encrypt {
		workloads = encrypted(workloads)
	}
	programs, err := c.programs(out)
	if err != nil {
		return err
	}
	var systems []measuredSystem
	for _, program := range programs {
		system, err := onNewClusters(ctx, program, c.Nodes, out)
		if err != nil {
			return err
		}
		system.Baseline = program.System == baselineName
		systems = append(systems, system)
	}
	var targets []report.Target
	if programs[0].System == c.program().System {
		targets = report.CompareTargets(c.Nodes)
	}
	runs := func(peer cluster.Program) bool {
		return slices.ContainsFunc(programs, func(p cluster.Program) bool { return p.System == peer.System })
	}
	return c.runRounds(ctx, systems, workloads, targets, runs(cluster.NATS()) && runs(cluster.Redis()), out)
}

// encrypted returns the encrypted form of each workload, once.
func encrypted(workloads []load.Workload) (forms []load.Workload) {
	for _, w := range workloads {
		form := w.WithEncryption()
		if !slices.ContainsFunc(forms, func(earlier load.Workload) bool { return earlier.Name == form.Name }) {
			forms = append(forms, form)
		}
	}
	return forms
}

// programs finds the servers. One that is missing is an error only if a flag named it.
func (c *compareCommand) programs(out console) ([]cluster.Program, error) {
	known := map[string]struct {
		program cluster.Program
		path    string
	}{
		"grapevine": {c.program().With(c.OwnArg...), c.Grapevine},
		"nats":      {cluster.NATS(), c.NATSServer},
		"redis":     {cluster.Redis(), c.RedisServer},
	}
	names := c.Systems
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(known))
	}
	var found []cluster.Program
	for _, name := range names {
		system, ok := known[strings.ToLower(strings.TrimSpace(name))]
		if !ok {
			return nil, fmt.Errorf("there is no system %q; choose from grapevine, nats, redis", name)
		}
		switch err := system.program.Find(system.path); {
		case err == nil:
			found = append(found, system.program)
		case system.path != "" || len(c.Systems) > 0:
			return nil, err
		default:
			fmt.Fprintf(out.progress, "Leaving out %s: %v\n", system.program.System, err)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("found no server to run; name one with --grapevine, --nats-server or --redis-server")
	}
	if c.Baseline == "" {
		return found, nil
	}
	if found[0].System != c.program().System {
		return nil, errors.New("--baseline needs grapevine as the first system")
	}
	baseline := c.baseline()
	err := baseline.Find(c.Baseline)
	return slices.Insert(found, 1, baseline), err
}
