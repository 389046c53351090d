// Package nodetest starts nodes inside a test's process, on free loopback ports.
package nodetest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

// Node is a running node and what it has logged.
type Node struct {
	*node.Node
	Logs *observer.ObservedLogs
	t    testing.TB
}

// Config returns the defaults with free ports and a folder of its own, changed
// by settings given as names and values in turn.
func Config(t testing.TB, settings ...string) node.Config {
	t.Helper()
	config := node.DefaultConfig()
	config.Port, config.GossipPort, config.HTTPPort, config.Dir = 0, 0, 0, t.TempDir()
	// The program reads the same variable, so one setting puts every test's nodes on the other transport.
	if choice := os.Getenv("GRAPEVINE_EVENT_LOOP"); choice != "" {
		settings = append([]string{"event-loop", choice}, settings...)
	}
	for pair := range slices.Chunk(settings, 2) {
		if err := config.Set(pair[0], pair[1]); err != nil {
			t.Fatal(err)
		}
	}
	return config
}

// Start runs a node until the test ends. If the test fails, it shows the node's log.
func Start(t testing.TB, settings ...string) *Node {
	t.Helper()
	config := Config(t, settings...)
	core, logs := observer.New(zap.DebugLevel)
	config.Logger = zap.New(core)
	n, err := node.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Errorf("closing the node on %s: %v", n.Addr(), err)
		}
		if t.Failed() {
			for _, entry := range logs.All() {
				t.Logf("%s %s %s %s %v", entry.Time.Format("05.000"), n.Addr(), entry.Level, entry.Message, entry.ContextMap())
			}
		}
	})
	return &Node{Node: n, Logs: logs, t: t}
}

// Cluster runs linked nodes, named a, b, c and so on, until the test ends.
func Cluster(t testing.TB, size int, settings ...string) []*Node {
	t.Helper()
	nodes := make([]*Node, size)
	for i := range nodes {
		own := []string{"name", string(rune('a' + i))}
		if i > 0 {
			own = append(own, "join", nodes[0].MeshAddr())
		}
		nodes[i] = Start(t, append(own, settings...)...)
	}
	// Each takes a moment to leave, so they do it together. Start's cleanup reports errors.
	t.Cleanup(func() {
		var closing sync.WaitGroup
		for _, n := range nodes {
			closing.Go(func() { _ = n.Close() })
		}
		closing.Wait()
	})
	password := Config(t, settings...).RequirePass
	for _, n := range nodes {
		c := n.Dial()
		if password != "" {
			c.Check("+OK", "AUTH", password)
		}
		redistest.Eventually(t, fmt.Sprintf("the links of %s", n.Addr()), func() bool {
			return c.Do("MESH", "INFO").InfoField("mesh_links") == strconv.Itoa(size-1)
		})
		c.Check("+OK", "QUIT")
	}
	return nodes
}

// Dial opens a raw client that is closed when the test ends.
func (n *Node) Dial() *redistest.Client {
	n.t.Helper()
	return redistest.Dial(n.t, n.Addr())
}
