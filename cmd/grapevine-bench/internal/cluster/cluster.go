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

// ports are those of one node: for clients, for its peers and for HTTP.
type ports struct{ client, peer, http string }

func address(port string) string { return net.JoinHostPort(loopback, port) }

// Cluster is a set of server processes with a temporary folder.
type Cluster struct {
	load.Target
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
	c := &Cluster{Target: load.Target{Protocol: program.protocol}, dir: dir}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.form(ctx, program, nodes); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting %s: %w", program.Path, err)
	}
	return c, nil
}

func (c *Cluster) form(ctx context.Context, program Program, nodes []ports) error {
	for number, node := range nodes {
		if err := c.launch(program, nodes, number); err != nil {
			return err
		}
		// A node that finds an earlier one not yet listening would pause before it retries.
		if err := c.await(ctx, func() error { return listening(node.client) }); err != nil {
			return err
		}
	}
	if program.introduce != nil {
		if err := program.introduce(ctx, nodes); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		if err := c.await(ctx, func() error { return program.linked(ctx, node, len(nodes)-1) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) launch(program Program, nodes []ports, number int) error {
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
	c.Addrs = append(c.Addrs, address(nodes[number].client))
	c.PIDs = append(c.PIDs, command.Process.Pid)
	return nil
}

// await repeats a check until it passes, a server exits or ctx ends.
func (c *Cluster) await(ctx context.Context, check func() error) error {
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
		for _, port := range []*string{&nodes[i].client, &nodes[i].peer, &nodes[i].http} {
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
