// Package cli is grapevine-bench's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

type commands struct {
	Compare    compareCommand    `cmd:"" help:"Start clusters of Grapevine, NATS and Redis on loopback, and compare them."`
	Browsers   browsersCommand   `cmd:"" help:"Compare WebSockets with Centrifugo, and check resuming and presence at scale."`
	Run        runCommand        `cmd:"" help:"Measure servers that are already running."`
	Scale      scaleCommand      `cmd:"" help:"Measure Grapevine at the usual size and at ten times it."`
	Soak       soakCommand       `cmd:"" help:"Check that Grapevine's memory, goroutines and descriptors stay level under mixed traffic."`
	Costs      costsCommand      `cmd:"" help:"Measure the cost of encryption, and keys beside one Redis."`
	Keys       keysCommand       `cmd:"" help:"Compare pipelined commands on keys, and their memory, with one Redis."`
	Replicated replicatedCommand `cmd:"" help:"Compare replicated writes with JetStream and Redis, and replace a voter under load."`
	Stalls     stallsCommand     `cmd:"" help:"Check that no input keeps a node from its other clients or breaks a link."`
	Memory     memoryCommand     `cmd:"" help:"Check that no input takes more of a node's memory than it should."`
	Chart      chartCommand      `cmd:"" help:"Draw the JSON of compare as an SVG bar chart."`
}

// console is where results and progress go.
type console struct{ results, progress io.Writer }

// Main runs the program until it is done or ctx ends. Asked for help, it
// prints that and exits.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	parser := kong.Must(&commands{},
		kong.Name("grapevine-bench"), kong.Description(description()), kong.Writers(stdout, stderr),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(console{stdout, stderr}))
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	if err = command.Run(); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func description() string {
	var workloads strings.Builder
	const line = "  %-12s %5v %6v  %s\n"
	fmt.Fprintf(&workloads, line, "Workload", "Batch", "Window", "Shape")
	for _, w := range load.Workloads() {
		fmt.Fprintf(&workloads, line, w.Name, w.Batch, w.Window, w.Shape)
	}
	return `Measures pub/sub servers over RESP, the NATS protocol and WebSocket, with one raw-socket generator.

` + workloads.String() + `
A and B are the first two nodes. Payloads are 128 bytes unless stated. A publisher writes a batch of messages at a time, and stays at most a window of messages ahead of the slowest subscriber; both are the same for every system. An unpipelined NATS publisher follows each message with a PING and waits for the PONG.

A run subscribes, waits until a probe has passed between all nodes, and warms up for a fifth of --duration. The clock then runs from the first publish to the last delivery. Every byte of every delivery is checked: a lost, repeated, reordered or damaged message fails the workload, and with it the command.

Idle is the growth of the servers' resident memory after --duration of waiting. It and the CPU figures need Linux.`
}
