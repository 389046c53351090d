//go:build unix

package node_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

// socketPath is short enough for a socket, which a path in t.TempDir may not be.
func socketPath(t *testing.T) string {
	folder, err := os.MkdirTemp("", "socket") //nolint:usetesting // for its length
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return filepath.Join(folder, "s")
}

func dialSocket(t *testing.T, path string) *redistest.Client {
	t.Helper()
	conn, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	return redistest.Adopt(t, redistest.Wrap(conn))
}

// expectNoStart checks that Start fails with an error that has this part.
func expectNoStart(t *testing.T, config node.Config, part string) {
	t.Helper()
	n, err := node.Start(t.Context(), config)
	if err == nil {
		n.Close()
	}
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("Start does not mention %q: %v", part, err)
	}
}

func TestEveryAddressOfBindServesClientsAndHTTP(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	probe.Close()
	n := nodetest.Start(t, "bind", "127.0.0.1 -::1, 127.0.0.1")
	_, port, _ := net.SplitHostPort(n.Addr())
	_, httpPort, _ := net.SplitHostPort(n.HTTPAddr())
	for _, host := range []string{"127.0.0.1", "::1"} {
		redistest.Dial(t, net.JoinHostPort(host, port)).Check("+PONG", "PING")
		response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + net.JoinHostPort(host, httpPort) + "/readyz")
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Errorf("HTTP on %s: %v", host, err)
		}
	}
	if !strings.HasPrefix(n.MeshAddr(), "127.0.0.1:") {
		t.Errorf("the mesh is at %s", n.MeshAddr())
	}
	if mesh := nodetest.Start(t, "gossip-bind", "::1").MeshAddr(); !strings.HasPrefix(mesh, "[::1]:") {
		t.Errorf("with gossip-bind, the mesh is at %s", mesh)
	}
}

// No machine has 240.0.0.1, which is reserved.
func TestOnlyAnOptionalAddressMayBeMissing(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "bind", "-240.0.0.1 127.0.0.1", "protected-mode", "no")
	if n.Dial().Check("+PONG", "PING"); !strings.HasPrefix(n.MeshAddr(), "127.0.0.1:") {
		t.Errorf("the mesh is at %s", n.MeshAddr())
	}
	expectNoStart(t, nodetest.Config(t, "bind", "127.0.0.1 240.0.0.1", "protected-mode", "no"), "write -240.0.0.1")
	expectNoStart(t, nodetest.Config(t, "bind", "-240.0.0.1", "protected-mode", "no"), "none of the addresses")
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	path := socketPath(t)
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	stale.SetUnlinkOnClose(false) // as after a crash
	stale.Close()

	n := nodetest.Start(t, "unixsocket", path, "unixsocketperm", "760", "port", strconv.Itoa(redistest.FreePort(t)))
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o760 {
		t.Errorf("the socket is %v: %v", info, err)
	}
	expectNoStart(t, nodetest.Config(t, "unixsocket", path), "another server is listening")

	local := dialSocket(t, path)
	if info := local.Do("CLIENT", "INFO").Text; !strings.Contains(info, " addr="+path+":0 laddr="+path+":0 ") || !strings.Contains(info, " flags=U ") {
		t.Errorf("CLIENT INFO is %s", info)
	}
	monitor := n.Dial()
	monitor.Check("+OK", "MONITOR")
	local.Do("PING")
	if line := monitor.Next().Text; !strings.Contains(line, "[0 unix:"+path+"]") {
		t.Errorf("MONITOR shows %s", line)
	}
	monitor.Close()
	local.Do("SUBSCRIBE", "c")
	large := strings.Repeat("x", 4<<20) // more than the socket holds
	n.Dial().Check(":1", "PUBLISH", "c", large)
	if got := local.Next().Items[2].Text; got != large {
		t.Errorf("got %d bytes", len(got))
	}
	local.Close()
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestPortZeroBesideASocketIsNoPort(t *testing.T) {
	t.Parallel()
	path := socketPath(t)
	if n := nodetest.Start(t, "unixsocket", path); n.Addr() != path {
		t.Errorf("the node is at %s", n.Addr())
	}
	dialSocket(t, path).Check(`*["port" "0"]`, "CONFIG", "GET", "port")
}

// These settings are only checked, so nothing listens beyond loopback.
func TestCheckFindsWhatStartWouldRefuse(t *testing.T) {
	t.Parallel()
	file := socketPath(t)
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		part     string
		settings []string
	}{
		{"protected mode", []string{"bind", "127.0.0.1 *"}},
		{"protected mode", []string{"bind", "127.0.0.1 -::*"}},
		{"protected mode", []string{"gossip-bind", "0.0.0.0"}},
		{"gossip-bind", []string{"gossip-bind", "127.0.0.1 ::1"}},
		{"is not an address", []string{"bind", "127.0.0.1 -"}},
		{"is not a socket", []string{"unixsocket", file}},
		{"does not exist", []string{"unixsocket", file + ".d/s"}},
		{"at most", []string{"unixsocket", strings.Repeat("s", 200)}},
		{"http-port: 1 is the port too", []string{"port", "1", "http-port", "1"}},
		{"requirepass-file", []string{"requirepass-file", file}},
		{"cluster key 1 is shorter", []string{"cluster-key", "short"}},
		{"tls-cert-file", []string{"tls-port", "1", "tls-cert-file", file, "tls-key-file", file, "tls-auth-clients", "no"}},
		{"join", []string{"join", "127.0.0.1:port"}},
		{"advertise", []string{"advertise", "127.0.0.1:port"}},
		{"named twice", []string{"shared-keys", "a,a"}},
		{"dbfilename", []string{"dbfilename", "a/b"}},
		{"is not a folder", []string{"dir", file, "appendonly", "yes"}},
	} {
		if err := nodetest.Config(t, c.settings...).Check(); err == nil || !strings.Contains(err.Error(), c.part) {
			t.Errorf("%q: got %v, want %q", c.settings, err, c.part)
		}
	}
}
