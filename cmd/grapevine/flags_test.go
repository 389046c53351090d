package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

func portOf(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

func printed(t *testing.T, args ...string) string {
	t.Helper()
	p := launch(t, nil, args...)
	if code := p.Wait(); code != 0 {
		t.Fatalf("%s: the exit code is %d", args, code)
	}
	return p.Output()
}

func savedAs(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my secret.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	if version := printed(t, "--version"); !regexp.MustCompile(`^grapevine \S+\n$`).MatchString(version) {
		t.Errorf("--version printed %q", version)
	}
	help := printed(t, "--help")
	wanted := []string{"grapevine dev", "keygen", "GRAPEVINE_"}
	for _, s := range setting.Of(new(node.Config)) {
		wanted = append(wanted, "--"+s.Name+"="+s.Placeholder)
	}
	for _, text := range wanted {
		if !strings.Contains(help, text) {
			t.Errorf("--help does not mention %s", text)
		}
	}
}

func TestBadCommandLineNamesItsCause(t *testing.T) {
	t.Parallel()
	missing, empty := filepath.Join(t.TempDir(), "missing"), savedAs(t, " \r\n")
	for _, c := range []struct{ args, mentions []string }{
		{[]string{"--prot", "1"}, []string{"--prot", "--port"}},
		{[]string{"serve"}, []string{"serve"}},
		{[]string{"--port"}, []string{"--port"}},
		{[]string{"--port", "http"}, []string{"--port", `"http"`, "integer"}},
		{[]string{"--port", "70000"}, []string{"--port", "65535"}},
		{[]string{"--link-timeout", "2"}, []string{"--link-timeout", "unit"}},
		{[]string{"--replay-bytes", "lots"}, []string{"--replay-bytes", "memory value"}},
		{[]string{"--on-gap", "panic"}, []string{"--on-gap", "notify, disconnect"}},
		{[]string{"--appendonly", "maybe"}, []string{"--appendonly", "'yes' or 'no'"}},
		{[]string{"--join", "127.0.0.1:port"}, []string{"join", "127.0.0.1:port"}},
		{[]string{"--name", "two\nlines"}, []string{"name", `"two\nlines"`}},
		{[]string{"--requirepass-file", missing}, []string{"requirepass-file", missing}},
		{[]string{"--cluster-key-file", empty}, []string{"cluster-key-file", "empty"}},
		{[]string{"--requirepass", "a", "--requirepass-file", empty}, []string{"not both"}},
	} {
		expectRefusal(t, launch(t, nil, c.args...), c.mentions...)
	}
	expectRefusal(t, launch(t, []string{"GRAPEVINE_MAXCLIENTS=many"}), "GRAPEVINE_MAXCLIENTS", `"many"`)
}

func TestTakenPortIsNamed(t *testing.T) {
	t.Parallel()
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer udp.Close()
	stream, datagram := portOf(tcp.Addr().String()), portOf(udp.LocalAddr().String())
	expectRefusal(t, launch(t, nil, "--port", stream), "port", stream, "bind")
	expectRefusal(t, launch(t, nil, "dev", "--port", stream), "node a", stream, "bind")
	expectRefusal(t, launch(t, nil, "--gossip-port", stream), "gossip-port", stream, "bind")
	expectRefusal(t, launch(t, nil, "--http-port", stream), "http-port", stream, "bind")
	expectRefusal(t, launch(t, nil, "--gossip-port", datagram), "gossip-port", datagram, "bind")
}

func TestFlagsWinOverTheEnvironment(t *testing.T) {
	t.Parallel()
	port := strconv.Itoa(redistest.FreePort(t))
	s := serve(t, []string{
		"GRAPEVINE_PORT=" + port, "GRAPEVINE_NAME=variable", "GRAPEVINE_REPLAY_BYTES= 2 MB\n", "GRAPEVINE_ON_GAP=Disconnect", "GRAPEVINE_TIMEOUT=",
	}, "--name", "flag", "--client-output-buffer-limit", "pubsub 1mb 0 0", "--save", "")
	c := redistest.Dial(t, s.addr)
	for name, want := range map[string]string{
		"port": port, "name": "flag", "replay-bytes": "2097152", "on-gap": "disconnect", "timeout": "0",
		"client-output-buffer-limit": "normal 268435456 0 0 slave 0 0 0 pubsub 1048576 0 0",
	} {
		c.Check(fmt.Sprintf("*[%q %q]", name, want), "CONFIG", "GET", name)
	}
}

// With these ignored a node would take the default ports, so this test starts none.
func TestVariablesFromKubernetesAreIgnored(t *testing.T) {
	for _, service := range []string{"GRAPEVINE", "GRAPEVINE_GOSSIP", "GRAPEVINE_HTTP"} {
		t.Setenv(service+"_PORT", "tcp://127.0.0.1:1")
		t.Setenv(service+"_PORT_1_TCP", "tcp://127.0.0.1:1")
		t.Setenv(service+"_SERVICE_PORT", "1")
	}
	if config, err := loadSetup(newSettingFlags(), ""); err != nil || config.Port != 6379 || config.GossipPort != 7946 {
		t.Errorf("got the ports %d and %d, and %v", config.Port, config.GossipPort, err)
	}
}

func TestSecretFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const password = "open sésame"
	keygen, spare := printed(t, "keygen"), printed(t, "keygen")
	key := strings.TrimSpace(keygen)
	first := serve(t, []string{"GRAPEVINE_REQUIREPASS=" + password + "\n", "GRAPEVINE_CLUSTER_KEY=" + keygen})
	subscriber := redistest.Dial(t, first.addr)
	subscriber.Check("+OK", "AUTH", password)
	subscriber.Do("SUBSCRIBE", "c")

	for _, files := range [][2]string{
		{password, key},
		{password + "\n", keygen + "\n" + spare},
		{"\ufeff" + password + "\r\n", "\ufeff" + key + " \r\n" + spare},
	} {
		s := serve(t, nil, "--join", first.mesh, "--loglevel", "debug",
			"--requirepass-file", savedAs(t, files[0]), "--cluster-key-file", savedAs(t, files[1]))
		c := redistest.Dial(t, s.addr)
		c.Check("-NOAUTH Authentication required.", "PING")
		c.Check("+OK", "AUTH", password)
		c.Check(":1", "PUBLISH", "c", "x")
		if shown := s.Output() + c.Do("INFO").Text; strings.Contains(shown, password) || strings.Contains(shown+c.Do("CONFIG", "GET", "*").String(), key) {
			t.Error("a secret is shown")
		}
	}
}

func TestProtectedModeRefusesToListenBeyondLoopback(t *testing.T) {
	t.Parallel()
	// The client port is taken, so on Linux even a node that failed to refuse could not listen.
	taken, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	exposed := []string{"GRAPEVINE_BIND=0.0.0.0", "GRAPEVINE_PORT=" + portOf(taken.Addr().String())}
	expectRefusal(t, launch(t, exposed), "protected mode", "0.0.0.0", "--requirepass", "--cluster-key", "--protected-mode no")
	expectRefusal(t, launch(t, exposed, "--requirepass", "sesame"), "protected mode", "needs a cluster key")
	expectRefusal(t, launch(t, exposed, "--cluster-key", printed(t, "keygen")), "protected mode", "needs a password")
}
