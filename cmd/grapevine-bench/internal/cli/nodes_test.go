package cli

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/freeport"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

const oneProcessPatience = time.Minute

var linkTimeout = flag.String("link-timeout", "2s", "that of the nodes in one process; a busy machine needs more")

// BenchmarkNodesInOneProcess is the nodes table of scale, for a machine with too few cores for a
// process each. The figures include the generator, and memory that an earlier size left behind.
func BenchmarkNodesInOneProcess(b *testing.B) {
	if !host.Measurable {
		b.Skip("needs Linux")
	}
	for _, nodes := range []int{10, 30, 100} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			for b.Loop() {
				mesh := &oneProcessMesh{b: b}
				costs := nodeCosts{nodes: nodes, channels: 5000, timing: load.Timing{Duration: 2 * time.Second, Patience: oneProcessPatience}}
				var figures []report.Figure
				err := mesh.grow()
				if err == nil {
					figures, err = costs.measureOn(b.Context(), mesh)
				}
				if mesh.stop(); err != nil {
					b.Fatal(err)
				}
				b.Log(report.Case{Name: "nodes " + strconv.Itoa(nodes), Figures: figures})
			}
		})
	}
}

// oneProcessMesh is a growingMesh of nodes in this process.
type oneProcessMesh struct {
	b         *testing.B
	addrs     []string
	meshAddrs []string
	starting  errgroup.Group
	nodes     []*startedNode
}

// startedNode has its Node once starting has been waited for, unless the start failed.
type startedNode struct{ *node.Node }

func (m *oneProcessMesh) target() load.Target {
	return load.Target{Protocol: wire.RESP{}, Addrs: m.addrs, PIDs: []int{os.Getpid()}}
}

func (m *oneProcessMesh) grow() (err error) {
	config := nodetest.Config(m.b, "name", cluster.NodeName(len(m.nodes)), "link-timeout", *linkTimeout)
	if config.Port, err = freeport.Reserve(); err != nil {
		return err
	}
	if config.GossipPort, err = freeport.Reserve(); err != nil {
		return err
	}
	m.addrs = append(m.addrs, fmt.Sprint("127.0.0.1:", config.Port))
	m.meshAddrs = append(m.meshAddrs, fmt.Sprint("127.0.0.1:", config.GossipPort))
	if err := config.Set("join", strings.Join(m.meshAddrs, ",")); err != nil {
		return err
	}
	config.Logger = zap.NewNop()
	started := new(startedNode)
	m.nodes = append(m.nodes, started)
	m.starting.Go(func() (err error) {
		started.Node, err = node.Start(m.b.Context(), config)
		return err
	})
	return nil
}

func (m *oneProcessMesh) stopLast() error {
	last := m.nodes[len(m.nodes)-1]
	m.nodes = m.nodes[:len(m.nodes)-1]
	return last.Close()
}

func (m *oneProcessMesh) awaitLinks(ctx context.Context) (opened int, err error) {
	if err := m.starting.Wait(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, oneProcessPatience)
	defer cancel()
	for _, n := range m.nodes {
		c := redistest.Dial(m.b, n.Addr())
		info := c.Do("MESH", "INFO")
		for ; info.InfoField("mesh_links") != strconv.Itoa(len(m.nodes)-1); info = c.Do("MESH", "INFO") {
			if err := sleep(ctx, 10*time.Millisecond); err != nil {
				return 0, fmt.Errorf("%s has %s links: %w", n.Addr(), info.InfoField("mesh_links"), err)
			}
		}
		c.Close()
		own, err := strconv.Atoi(info.InfoField("mesh_links_opened"))
		if err != nil {
			return 0, err
		}
		opened += own
	}
	return opened, nil
}

func (m *oneProcessMesh) stop() {
	_ = m.starting.Wait() // awaitLinks has reported any error
	var closing errgroup.Group
	for _, n := range m.nodes {
		if n.Node != nil {
			closing.Go(n.Close)
		}
	}
	if err := closing.Wait(); err != nil {
		m.b.Error(err)
	}
}
