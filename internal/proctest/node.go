package proctest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Node is a grapevine process that is ready for clients.
type Node struct {
	*Process
	Address, Mesh string
}

// NodeCommand returns the command line of a node on free ports and a folder.
func NodeCommand(t testing.TB, dir string, flags ...string) []string {
	return append([]string{Binary(t), "--port", "0", "--gossip-port", "0", "--http-port", "0", "--dir", dir}, flags...)
}

// StartNode runs a NodeCommand, and waits until the node is ready.
func StartNode(t testing.TB, dir string, flags ...string) *Node {
	t.Helper()
	return Start(t, nil, NodeCommand(t, dir, flags...)...).AwaitReady()
}

// AwaitReady waits for the line in which a node gives its addresses.
func (p *Process) AwaitReady() *Node {
	p.t.Helper()
	const ready = "ready for clients"
	n := &Node{Process: p}
	redistest.Eventually(p.t, "the node to be "+ready, func() bool {
		for line := range strings.Lines(p.Output()) {
			if strings.Contains(line, ready) {
				return json.Unmarshal([]byte(line), n) == nil
			}
		}
		return false
	})
	return n
}
