package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// server is one node's process.
type server struct {
	command *exec.Cmd
	log     string
	// exited is closed once the process has been reaped.
	exited chan struct{}
	// ended is set by End, after which an exit is no crash.
	ended bool

	// The ends of the pipe under Environment.UnreadLog, and FillLog's goroutine.
	logReader, logWriter *os.File
	filling              sync.WaitGroup
}

func (c *Cluster) launch(number int) error {
	program, node := c.program, c.nodes[number]
	dir := filepath.Join(c.dir, strconv.Itoa(number))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if program.configuration != "" {
		if err := os.WriteFile(filepath.Join(dir, configurationFile), []byte(program.configuration), 0o600); err != nil {
			return err
		}
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	words := slices.Concat(program.limiter(), []string{program.Path}, program.arguments(c.nodes, number), program.Extra)
	port := node.client
	if program.hasTLSPort {
		port = node.tls
		words = append(words, "--tls-port", port)
	}
	if program.loadOnHTTP {
		port = node.http
	}
	if program.LinkBytesPerSecond > 0 {
		proxy, err := startSlowProxy(address(node.peer), program.LinkBytesPerSecond)
		if err != nil {
			return err
		}
		c.proxies = append(c.proxies, proxy)
		words = append(words, "--advertise", proxy.streams.Addr().String())
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	// Settings in the caller's environment would change the defaults that the report claims.
	command.Env = slices.DeleteFunc(command.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GRAPEVINE_") || strings.HasPrefix(v, "CENTRIFUGO_")
	})
	command.Env = append(command.Env, "GRAPEVINE_HTTP_PORT="+node.http)
	if program.variables != nil {
		var broker string
		if c.broker != nil {
			broker = c.broker.Addrs[0]
		}
		command.Env = append(command.Env, program.variables(broker)...)
	}
	s := &server{command: command, log: log.Name(), exited: make(chan struct{})}
	if program.UnreadLog && number == 0 {
		if s.logReader, s.logWriter, err = os.Pipe(); err != nil {
			return err
		}
		command.Stderr = s.logWriter
	}
	if err := command.Start(); err != nil {
		s.closeLogPipe()
		return err
	}
	go func() {
		_ = command.Wait()
		close(s.exited)
	}()
	c.servers = append(c.servers, s)
	c.Addrs = append(c.Addrs, address(port))
	c.PIDs = append(c.PIDs, command.Process.Pid)
	return nil
}

// limiter returns the words to put before a command so that it starts under
// the limits. The shell sets the hard limits too, so a node cannot raise them.
func (e Environment) limiter() []string {
	var script string
	if e.MemoryBytes > 0 {
		script += fmt.Sprintf("ulimit -d %d && ", e.MemoryBytes>>10)
	}
	if e.OpenFiles > 0 {
		script += fmt.Sprintf("ulimit -n %d && ", e.OpenFiles)
	}
	if script == "" {
		return nil
	}
	return []string{"sh", "-c", script + `exec "$@"`, "sh"}
}

// FillLog fills the pipe of Environment.UnreadLog, so that the next write to it blocks.
func (c *Cluster) FillLog() {
	s := c.servers[0]
	// More than a pipe holds: the write blocks until Stop closes the other end.
	s.filling.Go(func() { _, _ = s.logWriter.Write(make([]byte, 2<<20)) })
}

func (s *server) closeLogPipe() {
	if s.logReader != nil {
		_ = s.logReader.Close()
		s.filling.Wait()
		_ = s.logWriter.Close()
	}
}

// Running returns the numbers of the nodes that End has not been called for.
func (c *Cluster) Running() (nodes []int) {
	for number, s := range c.servers {
		if !s.ended {
			nodes = append(nodes, number)
		}
	}
	return nodes
}

// Signal sends a signal to a node.
func (c *Cluster) Signal(node int, signal os.Signal) error {
	return c.servers[node].command.Process.Signal(signal)
}

// End signals the nodes, and returns how long the last took to exit. It kills
// any that is left after the limit.
func (c *Cluster) End(signal os.Signal, limit time.Duration, nodes ...int) time.Duration {
	start := time.Now()
	for _, node := range nodes {
		c.servers[node].ended = true
		grace := limit
		if c.Signal(node, signal) != nil {
			grace = 0 // Windows can only kill.
		}
		defer time.AfterFunc(grace, func() { _ = c.Signal(node, os.Kill) }).Stop()
	}
	for _, node := range nodes {
		<-c.servers[node].exited
	}
	return time.Since(start)
}
