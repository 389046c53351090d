package tests

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	repository = "../.."
	// commandTimeout leaves room for a cold compile on a busy machine.
	commandTimeout = 8 * time.Minute
)

// runName starts the name of everything that this run makes in Docker.
var runName = "grapevine-test-" + strings.ToLower(rand.Text()[:8])

// run returns what a command printed. It runs in the repository's root, with
// the given variables in place of any GRAPEVINE_ ones of the test.
func run(env []string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = repository, &stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GRAPEVINE_") }), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%q: %w\n%s%s", command, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func mustRun(t *testing.T, env []string, command ...string) string {
	t.Helper()
	out, err := run(env, command...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return mustRun(t, nil, append([]string{"docker"}, args...)...)
}

func inspect(t *testing.T, object, template string) string {
	t.Helper()
	return docker(t, "inspect", "--format", template, object)
}

// showLogOnFailure must be called before the container is removed.
func showLogOnFailure(t *testing.T, container string) {
	if t.Failed() {
		log, _ := exec.Command("docker", "logs", "--tail", "60", container).CombinedOutput()
		t.Logf("%s logged:\n%s", container, log)
	}
}

// await is redistest.Eventually at a pace that suits a condition which runs a program.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	redistest.Eventually(t, what, func() bool {
		if holds() {
			return true
		}
		time.Sleep(100 * time.Millisecond)
		return false
	})
}

// endpoint is a node as the test reaches it, through a port on loopback.
type endpoint struct {
	name, addr, password string
	secure               *tls.Config // nil without TLS
}

// connect returns a client that has not logged in.
func (e endpoint) connect(t *testing.T) *redistest.Client {
	t.Helper()
	if e.secure == nil {
		return redistest.Dial(t, e.addr)
	}
	socket, err := tls.DialWithDialer(&net.Dialer{Timeout: redistest.Patience}, "tcp", e.addr, e.secure)
	if err != nil {
		t.Fatal(err)
	}
	return redistest.Adopt(t, redistest.Wrap(socket))
}

func (e endpoint) dial(t *testing.T) *redistest.Client {
	t.Helper()
	c := e.connect(t)
	if e.password != "" {
		c.Check("+OK", "AUTH", e.password)
	}
	return c
}

// awaitMembers waits until the node sees exactly these peers, given in order as "name state".
func (e endpoint) awaitMembers(t *testing.T, want ...string) {
	t.Helper()
	c := e.dial(t)
	defer c.Close()
	await(t, fmt.Sprintf("%s to see %q", e.name, want), func() bool {
		var peers []string
		for _, member := range c.Do("MESH", "NODES").Items[1:] {
			peers = append(peers, member.Field("name").Text+" "+member.Field("state").Text)
		}
		return slices.Equal(peers, want)
	})
}

// awaitMesh waits until each node is linked to all the others, and knows no more.
func awaitMesh(t *testing.T, nodes ...endpoint) {
	t.Helper()
	for _, node := range nodes {
		var peers []string
		for _, peer := range nodes {
			if peer != node {
				peers = append(peers, peer.name+" alive")
			}
		}
		node.awaitMembers(t, peers...)
	}
}
