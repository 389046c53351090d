package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

type runCommand struct {
	roundFlags
	RESP     []string `name:"resp" placeholder:"HOST:PORT" help:"The nodes of a Grapevine or Redis cluster."`
	NATS     []string `name:"nats" placeholder:"HOST:PORT" help:"The nodes of a NATS cluster."`
	RESPPIDs []int    `name:"resp-pids" placeholder:"PID" help:"Process ids of the --resp servers, for CPU and memory."`
	NATSPIDs []int    `name:"nats-pids" placeholder:"PID" help:"Process ids of the --nats servers."`
}

// Help is the command's long description.
func (*runCommand) Help() string {
	return `Give --resp, --nats or both. The servers must take plain connections with no password, and should have no other work: they are driven flat out, on channels named bench.*, user.<n>.bench and r.eu.<n>.bench. Servers keep memory that they have used, so idle means something only in its first round on new ones.

grapevine-bench --help describes the workloads and the method.`
}

func (c *runCommand) Run(ctx context.Context, out console) error {
	var systems []measuredSystem
	measurable := host.Measurable
	for _, system := range []struct {
		name string
		load.Target
	}{
		{"RESP", load.Target{Protocol: wire.RESP{}, Addrs: c.RESP, PIDs: c.RESPPIDs}},
		{"NATS", load.Target{Protocol: wire.NATS{}, Addrs: c.NATS, PIDs: c.NATSPIDs}},
	} {
		if len(system.Addrs) == 0 {
			continue
		}
		for i, addr := range system.Addrs {
			system.Addrs[i] = strings.TrimSpace(addr)
			if name, _, err := net.SplitHostPort(system.Addrs[i]); err != nil || name == "" {
				return fmt.Errorf("--%s: %q is not HOST:PORT", strings.ToLower(system.name), addr)
			}
		}
		measurable = measurable && len(system.PIDs) > 0
		systems = append(systems, measuredSystem{
			System: report.System{Name: system.name, Nodes: len(system.Addrs)},
			run: func(ctx context.Context, w load.Workload, timing load.Timing) (load.Sample, error) {
				return load.Run(ctx, system.Target, w, timing)
			},
		})
	}
	if len(systems) == 0 {
		return errors.New("name the servers with --resp or --nats")
	}
	workloads, err := c.selected(measurable, out)
	if err != nil {
		return err
	}
	isEncrypted := func(w load.Workload) bool { return w.Encrypted }
	if workloads, err = c.leaveOut(workloads, isEncrypted, "encrypted needs the servers that compare starts", out); err != nil {
		return err
	}
	return c.runRounds(ctx, systems, workloads, nil, false, out)
}
