package clustertest

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Node is a name, an address and a folder, which outlast its processes.
type Node struct {
	// Process is the latest run.
	*proctest.Process
	Name, Dir string
	// The addresses of the three ports.
	Address, Mesh, HTTP string

	cluster *Cluster
	host    Host
	running bool
	admin   *redistest.Client // opened on first use in each run
}

// Launch starts a process that joins all the other nodes, and does not wait for it.
func (n *Node) Launch(flags ...string) {
	c := n.cluster
	c.t.Helper()
	var join []string
	for _, other := range c.Nodes {
		join = append(join, other.Mesh)
	}
	n.admin, n.running = nil, true
	n.Process = proctest.Start(c.t, nil, slices.Concat(n.host.Prefix, []string{
		proctest.Binary(c.t), "--name", n.Name, "--dir", n.Dir, "--cluster-name", c.name, "--join", strings.Join(join, ","),
		"--bind", n.host.IP, "--port", clientPort, "--gossip-port", meshPort, "--http-port", httpPort,
	}, c.Flags, flags)...)
}

// Start is Launch that waits until the node takes clients.
func (n *Node) Start(flags ...string) {
	n.cluster.t.Helper()
	n.Launch(flags...)
	n.AwaitReady()
}

// Crash kills the process and waits until it is gone.
func (n *Node) Crash() {
	n.running = false
	n.Process.Crash()
}

// Terminate sends SIGTERM and waits for a clean exit.
func (n *Node) Terminate() {
	n.cluster.t.Helper()
	n.running = false
	n.must(n.Signal(syscall.SIGTERM))
	if code := n.Wait(); code != 0 {
		n.cluster.t.Fatalf("%s exited with code %d", n.Name, code)
	}
}

// Wipe empties the folder of a node that does not run.
func (n *Node) Wipe() {
	n.cluster.t.Helper()
	n.must(os.RemoveAll(n.Dir))
	n.must(os.Mkdir(n.Dir, 0o700))
}

// Connect opens a connection from the node's own host. Any goroutine may call it.
func (n *Node) Connect() (*redistest.Conn, error) {
	socket, err := n.host.Dial("tcp", n.Address)
	if err != nil {
		return nil, err
	}
	return redistest.Wrap(socket), nil
}

// Dial opens a client that is closed when the test ends.
func (n *Node) Dial() *redistest.Client {
	n.cluster.t.Helper()
	conn, err := n.Connect()
	n.must(err)
	return redistest.Adopt(n.cluster.t, conn)
}

// Do sends a command on a connection that the node keeps for such questions.
func (n *Node) Do(args ...string) redistest.Frame {
	n.cluster.t.Helper()
	if n.admin == nil {
		n.admin = n.Dial()
	}
	return n.admin.Do(args...)
}

// Keys returns a field of MESH KEYS.
func (n *Node) Keys(field string) string {
	n.cluster.t.Helper()
	return n.Do("MESH", "KEYS").Field(field).Text
}

func (n *Node) must(err error) {
	n.cluster.t.Helper()
	if err != nil {
		n.cluster.t.Fatalf("%s: %v", n.Name, err)
	}
}
