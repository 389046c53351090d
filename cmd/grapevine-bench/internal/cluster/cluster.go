// Package cluster starts and stops throwaway clusters on loopback.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 30 * time.Second
	// stopTimeout is how long a server has between SIGTERM and SIGKILL.
	stopTimeout  = 10 * time.Second
	pollInterval = 10 * time.Millisecond
)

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
}

type server struct {
	command *exec.Cmd
	log     string
	// exited is closed once the process has been reaped.
	exited chan struct{}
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
	for number, node := range c.nodes {
		if err := c.launch(number); err != nil {
			return err
		}
		// A node that finds an earlier one not yet listening would pause before it retries.
		if err := c.Await(ctx, func() error { return listening(node.client) }); err != nil {
			return err
		}
	}
	if c.program.introduce != nil {
		if err := c.program.introduce(ctx, c.nodes); err != nil {
			return err
		}
	}
	return c.AwaitLinks(ctx)
}

// AwaitLinks returns once every node is linked to all the others.
func (c *Cluster) AwaitLinks(ctx context.Context) error {
	for _, node := range c.nodes {
		if err := c.Await(ctx, func() error { return c.program.linked(ctx, node, len(c.nodes)-1) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) launch(number int) error {
	program, nodes := c.program, c.nodes
	dir := filepath.Join(c.dir, strconv.Itoa(number))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(program.Path, append(program.arguments(nodes, number), program.Extra...)...)
	port := nodes[number].client
	if program.clientTLS != nil {
		port = nodes[number].tls
		command.Args = append(command.Args, "--tls-port", port)
	}
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	// Settings in the caller's environment would spoil "default settings".
	command.Env = slices.DeleteFunc(command.Environ(), func(v string) bool { return strings.HasPrefix(v, "GRAPEVINE_") })
	command.Env = append(command.Env, "GRAPEVINE_HTTP_PORT="+nodes[number].http)
	if err := command.Start(); err != nil {
		return err
	}
	s := &server{command: command, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(s.exited)
	}()
	c.servers = append(c.servers, s)
	c.Addrs = append(c.Addrs, address(port))
	c.PIDs = append(c.PIDs, command.Process.Pid)
	return nil
}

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

// Crash returns an error, with the end of its log, if a server has exited.
func (c *Cluster) Crash() error {
	for number, s := range c.servers {
		select {
		case <-s.exited:
			log, _ := os.ReadFile(s.log)
			return fmt.Errorf("node %d ended (%s); its log ends:\n%s", number+1, s.command.ProcessState, log[max(0, len(log)-2000):])
		default:
		}
	}
	return nil
}

// Stop ends the servers, waits for them and removes their folder.
func (c *Cluster) Stop() {
	for _, s := range c.servers {
		grace := stopTimeout
		if s.command.Process.Signal(syscall.SIGTERM) != nil {
			grace = 0 // Windows has no such signal.
		}
		defer time.AfterFunc(grace, func() { _ = s.command.Process.Kill() }).Stop()
	}
	for _, s := range c.servers {
		<-s.exited
	}
	_ = os.RemoveAll(c.dir)
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(size int) ([]ports, error) {
	nodes := make([]ports, size)
	for i := range nodes {
		for _, port := range []*string{&nodes[i].client, &nodes[i].peer, &nodes[i].http, &nodes[i].tls} {
			listener, err := net.Listen("tcp", address("0"))
			if err != nil {
				return nil, err
			}
			defer listener.Close()
			*port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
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
