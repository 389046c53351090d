//go:build linux

// Package systemd checks the unit with systemd-analyze, and runs its commands without systemd.
package systemd

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// install returns the unit with the paths of the built program and of a file with this configuration.
func install(t *testing.T, configuration string) string {
	t.Helper()
	unit, err := os.ReadFile("grapevine.service")
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("/usr/local/bin/grapevine", proctest.Binary(t),
		"/etc/grapevine/grapevine.conf", write(t, "grapevine.conf", configuration)).Replace(string(unit))
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, unit, directive string, env ...string) *proctest.Process {
	t.Helper()
	line := regexp.MustCompile(`(?m)^` + directive + `=(.+)$`).FindStringSubmatch(unit)
	if line == nil {
		t.Fatalf("the unit has no %s", directive)
	}
	return proctest.Start(t, env, strings.Fields(line[1])...)
}

func TestSystemdAcceptsTheUnitAndRatesItAsConfined(t *testing.T) {
	analyze := redistest.Tool(t, "systemd-analyze")
	path := write(t, "grapevine.service", install(t, ""))
	// A misspelt directive is only a warning.
	if out, err := exec.Command(analyze, "verify", path).CombinedOutput(); err != nil || strings.Contains(string(out), "grapevine.service") {
		t.Errorf("verify: %v\n%s", err, out)
	}
	// A unit without any confinement has an exposure of 96.
	if out, err := exec.Command(analyze, "security", "--offline=true", "--threshold=20", path).CombinedOutput(); err != nil {
		t.Errorf("security: %v\n%s", err, out)
	}
}

func TestCommandsOfTheUnitCheckStartAndStopANode(t *testing.T) {
	freePorts := fmt.Sprintf("port %d\ngossip-port 0\nhttp-port 0\n", redistest.FreePort(t))
	unit := install(t, freePorts+"requirepass secret\n")
	if code := start(t, unit, "ExecStartPre").Wait(); code != 0 {
		t.Fatalf("the check exited with %d", code)
	}
	// An abstract address, since the path of a temporary folder may be too long for a socket.
	manager, err := net.ListenPacket("unixgram", "@"+rand.Text())
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	node := start(t, unit, "ExecStart", "NOTIFY_SOCKET="+manager.LocalAddr().String()).AwaitReady()
	_ = manager.SetDeadline(time.Now().Add(redistest.Patience))
	state := make([]byte, 64)
	if n, _, err := manager.ReadFrom(state); err != nil || string(state[:n]) != "READY=1" {
		t.Fatalf("systemd would wait for ever: it got %q, %v", state[:n], err)
	}
	redistest.Dial(t, node.Address).Check("+OK", "AUTH", "secret")
	// Any other code would mark the unit as failed.
	if err := node.Signal(syscall.SIGTERM); err != nil || node.Wait() != 0 {
		t.Errorf("the stop was not clean: %v", err)
	}

	check := start(t, install(t, freePorts+"requirpass secret\n"), "ExecStartPre")
	if code := check.Wait(); code == 0 || !strings.Contains(check.Output(), "requirpass") {
		t.Errorf("the check of a misspelt directive exited with %d", code)
	}
}
