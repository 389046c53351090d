package oncall

import (
	"bufio"
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func cli(t *testing.T, addr string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	t.Cleanup(cancel)
	host, port, _ := net.SplitHostPort(addr)
	return exec.CommandContext(ctx, redistest.Tool(t, "redis-cli"), append([]string{"-h", host, "-p", port}, args...)...)
}

func runCLI(t *testing.T, addr string, args ...string) string {
	t.Helper()
	output, err := cli(t, addr, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("redis-cli %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// forEachKindOfNode runs a test on a node with keys of its own, and on the nodes of a cluster with a gateway.
func forEachKindOfNode(t *testing.T, test func(*testing.T, []*nodetest.Node), settings ...string) {
	t.Run("own keys", func(t *testing.T) {
		t.Parallel()
		test(t, []*nodetest.Node{nodetest.Start(t, settings...)})
	})
	t.Run("shared keys", func(t *testing.T) {
		t.Parallel()
		test(t, nodetest.Shared(t, 4, settings...))
	})
}

func TestTheModesOfRedisCLIWorkOnAnyNode(t *testing.T) {
	t.Parallel()
	forEachKindOfNode(t, func(t *testing.T, nodes []*nodetest.Node) {
		c := nodes[0].Dial()
		play(c, "set|small|x", "set|big|"+strings.Repeat("x", 5000), "rpush|l|a|b|c", "hset|h|f|v", "sadd|s|a", "zadd|z|1|a", "xadd|x|*|f|v")
		pipeline(c, 500, "GET", "small")
		for _, n := range nodes {
			for mode, want := range map[string]string{
				"--bigkeys": `Biggest string found '"big"' has 5000 bytes`,
				"--memkeys": `Biggest string found '"big"' has ` + c.Do("MEMORY", "USAGE", "big").Text + " bytes",
				"--hotkeys": `keyname: "small"`,
			} {
				// Releases of redis-cli differ in their quotes.
				if output := runCLI(t, n.Addr(), mode); !strings.Contains(strings.ReplaceAll(output, "'", ""), strings.ReplaceAll(want, "'", "")) {
					t.Errorf("%s lacks %s:\n%s", mode, want, output)
				}
			}
			if fields := strings.Fields(runCLI(t, n.Addr(), "--latency", "-i", "0.05")); len(fields) != 4 {
				t.Errorf("--latency gave %q", fields)
			}
			redistest.Eventually(t, "--stat to count the keys", func() bool { return firstStat(t, n.Addr()) == "7" })
		}
		c.Check("-ERR This instance has cluster support disabled", "READONLY") // which later releases of redis-cli send first
	}, "maxmemory-policy", "allkeys-lfu")
}

// firstStat returns the first figure that --stat prints. It runs under stdbuf, since it never flushes a pipe.
func firstStat(t *testing.T, addr string) string {
	t.Helper()
	stat := cli(t, addr, "--stat", "-i", "0.1")
	stat.Path, stat.Args = redistest.Tool(t, "stdbuf"), append([]string{"stdbuf", "-oL"}, stat.Args...)
	output, _ := stat.StdoutPipe()
	if err := stat.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = stat.Process.Kill()
		_ = stat.Wait()
	}()
	lines := bufio.NewScanner(output)
	for range 3 { // the first two are headings
		lines.Scan()
	}
	first, _, _ := strings.Cut(lines.Text(), " ")
	return first
}
