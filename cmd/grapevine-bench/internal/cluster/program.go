package cluster

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const configurationFile = "server.conf"

// Program is a server, and the way to make a cluster of it.
type Program struct {
	// System is its name in reports.
	System string
	// Path is the program's file name until Find has made it absolute.
	Path string
	// Extra arguments go to every node.
	Extra []string
	Environment

	protocol wire.Protocol
	// browserProtocol is set by WithTokens.
	browserProtocol wire.Browser
	// configuration, if set, is written to configurationFile in each node's folder.
	configuration string
	// clientTLS, if set, is what the load connects with.
	clientTLS *tls.Config
	// hasTLSPort gives each node a --tls-port, and sends the load there.
	hasTLSPort bool
	// loadOnHTTP sends it to their HTTP ports.
	loadOnHTTP bool
	// broker, if set, is a server that starts before the nodes and serves them all.
	broker *Program
	// variables, if set, adds to a node's environment, given the address of any broker.
	variables func(broker string) []string
	// version, if set, stands in for --version.
	version   func(path string) (string, error)
	arguments func(nodes []ports, number int) []string
	// connect, if set, joins nodes that their arguments do not.
	connect func(ctx context.Context, nodes []ports) error
	// encrypt, if set, does the work of Encrypted.
	encrypt func(ctx context.Context, p Program, dir string) (Program, error)
	// linked returns nil once the node has its links to that many peers.
	linked func(ctx context.Context, node ports, peers int) error
}

// Environment is what a Grapevine node runs under. The zero value has no limits.
type Environment struct {
	// MemoryBytes is each node's RLIMIT_DATA, and OpenFiles its RLIMIT_NOFILE.
	MemoryBytes, OpenFiles int
	// LinkBytesPerSecond limits each direction of each link.
	LinkBytesPerSecond int
	// UnreadLog makes the first node's standard error a pipe that nobody reads.
	UnreadLog bool
}

// With returns the program with more arguments for every node.
func (p Program) With(arguments ...string) Program {
	p.Extra = slices.Concat(p.Extra, arguments)
	return p
}

// Find sets Path to the given file or, given none, to the program of that name
// beside this one or on PATH.
func (p *Program) Find(given string) error {
	if given == "" {
		given = p.Path
		if self, err := os.Executable(); err == nil {
			if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), p.Path)); err == nil {
				given = beside
			}
		}
	}
	path, err := exec.LookPath(given)
	if err != nil {
		return err
	}
	p.Path, err = filepath.Abs(path)
	return err
}

// Version returns the first line that the program prints for --version.
func (p *Program) Version(ctx context.Context) (string, error) {
	if p.version != nil {
		return p.version(p.Path)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, p.Path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", p.Path, err)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(line), nil
}

func wantLinks(node ports, got, want int) error {
	if got != want {
		return fmt.Errorf("the node on port %s has %d of its %d links", node.client, got, want)
	}
	return nil
}
