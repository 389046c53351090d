// Package cluster starts and stops throwaway clusters on loopback.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/internal/freeport"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 30 * time.Second
	// stopTimeout is how long a server has between SIGTERM and SIGKILL.
	stopTimeout  = 10 * time.Second
	pollInterval = 10 * time.Millisecond
)

var fatalLine = regexp.MustCompile(`(?m)^(fatal error|panic): .*`)

// ports are those of one node: for clients, for its peers, for HTTP and for clients over TLS.
type ports struct{ client, peer, http, tls string }

func address(port string) string { return net.JoinHostPort(loopback, port) }

// Cluster is a set of server processes with a temporary folder.
type Cluster struct {
	load.Target
	program Program
	nodes   []ports
	dir     string
	servers []*server
	// proxies stand before the nodes' mesh ports if the links are slow.
	proxies []*slowProxy
	// broker runs the program's, if it has one.
	broker *Cluster
}

// Start returns a cluster whose nodes are all linked. The caller must Stop it.
func Start(ctx context.Context, program Program, size int) (*Cluster, error) {
	nodes, err := freePorts(size)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "grapevine-bench-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Target: load.Target{Protocol: program.protocol, TLS: program.clientTLS}, program: program, nodes: nodes, dir: dir}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.form(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting %s: %w", program.Path, err)
	}
	return c, nil
}

// Grow starts one more node, and does not wait for it. It suits programs whose
// nodes join by their arguments.
func (c *Cluster) Grow() error {
	node, err := freePorts(1)
	if err != nil {
		return err
	}
	c.nodes = append(c.nodes, node...)
	return c.launch(len(c.nodes) - 1)
}

func (c *Cluster) form(ctx context.Context) error {
	if c.program.broker != nil {
		broker, err := Start(ctx, *c.program.broker, 1)
		if err != nil {
			return err
		}
		c.broker, c.BrokerPIDs = broker, broker.PIDs
	}
	for number, node := range c.nodes {
		if err := c.launch(number); err != nil {
			return err
		}
		// A node that finds an earlier one not yet listening would pause before it retries.
		if err := c.Await(ctx, func() error { return listening(node.client) }); err != nil {
			return err
		}
	}
	if c.program.connect != nil {
		if err := c.program.connect(ctx, c.nodes); err != nil {
			return err
		}
	}
	return c.AwaitLinks(ctx)
}

// AwaitLinks returns once every running node is linked to all the others.
func (c *Cluster) AwaitLinks(ctx context.Context) error {
	running := c.Running()
	for _, node := range running {
		if err := c.Await(ctx, func() error { return c.program.linked(ctx, c.nodes[node], len(running)-1) }); err != nil {
			return err
		}
	}
	return nil
}

// PlainTarget returns the way to the ports without TLS, on nodes that have a TLS port too.
func (c *Cluster) PlainTarget() load.Target {
	target := load.Target{Protocol: c.Protocol, PIDs: c.PIDs}
	for _, node := range c.nodes {
		target.Addrs = append(target.Addrs, address(node.client))
	}
	return target
}

// HTTPAddr returns the address of a node's HTTP port.
func (c *Cluster) HTTPAddr(node int) string { return address(c.nodes[node].http) }

// MeshAddr returns the address of a node's mesh port.
func (c *Cluster) MeshAddr(node int) string { return address(c.nodes[node].peer) }

// Await repeats a check until it passes, a server exits or ctx ends.
func (c *Cluster) Await(ctx context.Context, check func() error) error {
	for {
		err := check()
		if crash := c.Crash(); err == nil || crash != nil {
			return crash
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// Crash returns an error, with the end of its log, if a server has exited unasked.
func (c *Cluster) Crash() error {
	for _, number := range c.Running() {
		select {
		case <-c.servers[number].exited:
			s := c.servers[number]
			log, _ := os.ReadFile(s.log)
			// A Go program gives the reason before the stacks of all its goroutines.
			if reason := fatalLine.Find(log); reason != nil {
				return fmt.Errorf("node %d ended (%s): %s", number+1, s.command.ProcessState, reason)
			}
			return fmt.Errorf("node %d ended (%s); its log ends:\n%s", number+1, s.command.ProcessState, log[max(0, len(log)-2000):])
		default:
		}
	}
	if c.broker != nil {
		if err := c.broker.Crash(); err != nil {
			return fmt.Errorf("%s: %w", c.broker.program.System, err)
		}
	}
	return nil
}

// Stop ends the servers, waits for them and removes their folder.
func (c *Cluster) Stop() {
	c.End(syscall.SIGTERM, stopTimeout, c.Running()...)
	for _, s := range c.servers {
		s.closeLogPipe()
	}
	for _, p := range c.proxies {
		p.close()
	}
	if c.broker != nil {
		c.broker.Stop()
	}
	_ = os.RemoveAll(c.dir)
}

func freePorts(size int) ([]ports, error) {
	nodes := make([]ports, size)
	for i := range nodes {
		for _, port := range []*string{&nodes[i].client, &nodes[i].peer, &nodes[i].http, &nodes[i].tls} {
			number, err := freeport.Reserve()
			if err != nil {
				return nil, err
			}
			*port = strconv.Itoa(number)
		}
	}
	return nodes, nil
}

func listening(port string) error {
	socket, err := net.DialTimeout("tcp", address(port), time.Second)
	if err != nil {
		return err
	}
	return socket.Close()
}
