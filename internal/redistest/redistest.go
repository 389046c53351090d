// Package redistest gives tests a raw RESP client and a real redis-server to
// compare against.
package redistest

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/freeport"
)

// Patience bounds every wait in a test. Only a failing test uses it up.
const Patience = 30 * time.Second

// Tool returns the path of a program that the test needs. Where it is missing
// the test is skipped, or fails if REQUIRE_TEST_TOOLS is set, as it is in CI.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Missing skips the test for want of a tool, or fails it if REQUIRE_TEST_TOOLS is set.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("REQUIRE_TEST_TOOLS") != "" {
		t.Fatalf("%s is not installed, and REQUIRE_TEST_TOOLS is set", what)
	}
	t.Skipf("%s is not installed", what)
}

// Long skips a test that takes long unless LONG_TESTS is set, as it is in CI.
// Unlike a flag, a variable can be given to all packages at once.
func Long(t testing.TB) {
	t.Helper()
	if os.Getenv("LONG_TESTS") == "" {
		t.Skip("takes long; set LONG_TESTS=1")
	}
}

// Eventually polls until the condition holds, and fails the test after Patience.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// FreePort returns a loopback TCP port that is reserved for a server which the test is about to start.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// StartRedis runs a redis-server on loopback until the test ends, and returns
// its address. It saves nothing unless the extra arguments say so.
func StartRedis(t testing.TB, extra ...string) string {
	t.Helper()
	port := strconv.Itoa(FreePort(t))
	args := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir()}
	server := exec.Command(Tool(t, "redis-server"), append(args, extra...)...)
	// Wait then returns only once this pipe has closed, and so once the processes that Redis forks to save have ended too.
	server.Stderr = io.Discard
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	addr := net.JoinHostPort("127.0.0.1", port)
	AwaitServer(t, addr)
	return addr
}

// AwaitServer waits until the server at addr answers and has loaded its data.
func AwaitServer(t testing.TB, addr string) {
	t.Helper()
	Eventually(t, "a server at "+addr, func() bool {
		conn, err := Connect(addr)
		if err != nil {
			return false
		}
		defer conn.Close()
		if conn.Write(Encode("PING")) != nil {
			return false
		}
		reply, err := conn.Read()
		return err == nil && !reply.IsError("LOADING")
	})
}
