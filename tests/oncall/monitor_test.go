package oncall

import (
	"regexp"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func startMonitor(t *testing.T, addr string) *redistest.Client {
	t.Helper()
	monitor := redistest.Dial(t, addr)
	monitor.Check("+OK", "MONITOR")
	return monitor
}

var monitorTime = regexp.MustCompile(`^\d{10}\.\d{6} `)

// monitored returns what a monitor has been shown so far, without the times and with "client" for a client's address.
func monitored(t *testing.T, monitor, client *redistest.Client) (lines []string) {
	t.Helper()
	redistest.Dial(t, monitor.Socket.RemoteAddr().String()).Do("ECHO", "the end")
	for {
		line := monitor.Next()
		switch {
		case line.Type != '+' || !monitorTime.MatchString(line.Text):
			t.Fatalf("a monitor got %s", line)
		case strings.HasSuffix(line.Text, `"the end"`):
			return lines
		}
		lines = append(lines, strings.Replace(monitorTime.ReplaceAllString(line.Text, ""), client.Socket.LocalAddr().String(), "client", 1))
	}
}

func TestMonitorShowsWhatRedisShows(t *testing.T) {
	t.Parallel()
	var shown [2][]string
	for i, addr := range redisAndNode(t) {
		c := redistest.Dial(t, addr)
		pipeline(c, 1000, "PUBLISH", "c", "x") // so that the next ones would not be timed
		monitor := startMonitor(t, addr)
		play(c, traffic...)
		play(c, "config|set|maxmemory|0", "acl|setuser|u|>secret")
		pipeline(c, 300, "PUBLISH", "c", "x")
		shown[i] = monitored(t, monitor, c)
	}
	if sameLines(t, shown[1], shown[0]); len(shown[1]) < 320 || strings.Contains(strings.Join(shown[1], ""), "secret") {
		t.Errorf("the monitor saw %q", shown[1])
	}
}

func TestMonitorShowsABlockedCommandOnceAndEndsWithReset(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c, other := n.Dial(), n.Dial()
	c.Send("BLPOP", "before", "0")
	awaitInfo(t, other, "blocked_clients", "1")
	monitor := startMonitor(t, n.Addr())
	other.Do("RPUSH", "before", "x")
	c.Next()
	c.Do("BLPOP", "none", "0.01")
	sameLines(t, monitored(t, monitor, c)[1:], []string{`[0 client] "BLPOP" "none" "0.01"`})

	monitor.Check("+RESET", "RESET")
	if list := other.Do("CLIENT", "LIST").Text; strings.Contains(list, "flags=O") {
		t.Errorf("still a monitor: %s", list)
	}
	monitor.Check("+PONG", "PING")
	play(monitor, "multi", "monitor")
	if reply := monitor.Do("EXEC"); !reply.Items[0].IsError("ERR MONITOR isn't allowed") {
		t.Errorf("MONITOR in a transaction gave %s", reply)
	}
}

func TestMonitorsShareLinesThatAreCutShort(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	var monitors []*redistest.Client
	for range 10 {
		monitors = append(monitors, startMonitor(t, n.Addr()))
	}
	c := n.Dial()
	c.Check("+OK", "SET", "k", strings.Repeat("\x01", 1<<20), "EX", "100")
	want := `[0 client] "SET" "k" "` + strings.Repeat(`\x01`, 16<<10) + `... (1032192 more bytes)" "... (2 more arguments)"`
	for _, monitor := range monitors {
		sameLines(t, monitored(t, monitor, c), []string{want})
	}
}

func TestAMonitorThatDoesNotReadIsClosedAndOneThatIsIdleIsNot(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "client-output-buffer-limit", "pubsub 256kb 0 0", "timeout", "1")
	monitor, idle := startMonitor(t, n.Addr()), n.Dial()
	idle.ExpectClosed()
	c := n.Dial()
	if list := c.Do("CLIENT", "LIST").Text; !strings.Contains(list, "flags=O") {
		t.Fatalf("no monitor among %s", list)
	}
	redistest.Eventually(t, "the monitor to be closed", func() bool {
		pipeline(c, 10, "PUBLISH", "c", strings.Repeat("\x00", 8<<10))
		return c.Do("INFO").InfoField("clients_closed_pending_messages") == "1"
	})
	monitor.ExpectClosed()
}
