package web

import (
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestReadinessAcrossStartAndStop(t *testing.T) {
	t.Parallel()
	// A seed that never answers holds the start up, and a stuck subscriber the stop.
	seed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer seed.Close()
	port, httpPort := freePort(t), freePort(t)
	p := proctest.Start(t, nil, proctest.Binary(t), "--port", port, "--http-port", httpPort, "--gossip-port", "0", "--join", seed.Addr().String(), "--link-timeout", "20s")
	s := visit(t, "127.0.0.1:"+httpPort)
	expectUnready := func() {
		s.await("/readyz", http.StatusServiceUnavailable)
		s.expect("GET /healthz", "", http.StatusOK, "ok")
		s.expect("POST /publish?channel=c", "", http.StatusServiceUnavailable, "starting or stopping")
		s.expect("GET /subscribe?channel=c", "", http.StatusOK, ": the node is starting or stopping")
		expectRun(t, []string{proctest.Binary(t), "health", "--http-port", httpPort}, 1, "503")
	}
	expectUnready()
	seed.Close()
	s.await("/readyz", http.StatusOK)

	stuck := stall(t, "127.0.0.1:"+port, "stuck")
	must(t, p.Signal(syscall.SIGTERM))
	expectUnready()
	stuck.Close()
	if code := p.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestMetricsFollowTheNode(t *testing.T) {
	t.Parallel()
	const private = "from-a-client"
	nodes := nodetest.Cluster(t, 2, "history", "kept")
	a, b := visit(t, nodes[0].HTTPAddr()), visit(t, nodes[1].HTTPAddr())
	subscriber, c := nodes[1].Dial(), nodes[0].Dial()
	subscriber.Check("+OK", "CLIENT", "SETNAME", private)
	subscriber.Do("SUBSCRIBE", private)
	c.Check(":1", "PUBLISH", private, private)
	c.Check(":0", "PUBLISH", "kept", private)
	c.Check("+OK", "SET", private, private)
	for series, want := range map[string]string{
		"clients": "1", "messages_published_total": "2", "mesh_messages_sent_total": "2", "keys": "1", "snapshot_unsaved_changes": "1",
		"history_messages": "1", "mesh_links": "1", "mesh_gaps_total": "0", "log_lines_dropped_total": "0",
		`peer_up{peer="b"}`: "1", `peer_lag_records{peer="b"}`: "0",
	} {
		a.awaitMetric(series, want)
	}
	b.awaitMetric("subscriptions", "1")
	b.awaitMetric("messages_delivered_total", "1")
	nodes[1].Dial().Check(":1", "CLIENT", "KILL", "TYPE", "pubsub")
	b.awaitMetric(`clients_closed_total{reason="killed"}`, "1")

	for _, s := range []site{a, b} {
		text, _ := s.expect("GET /metrics", "", http.StatusOK, "go_goroutines")
		if strings.Contains(text, private) {
			t.Error("a client's text is in the metrics")
		}
		check := exec.Command(redistest.Tool(t, "promtool"), "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("promtool: %v\n%s", err, out)
		}
	}
}

func TestRunningOutOfFilesDoesNotStopTheNode(t *testing.T) {
	t.Parallel()
	prlimit := redistest.Tool(t, "prlimit")
	p := startProcess(t, prlimit, "--nofile=128", proctest.Binary(t))
	s, admin := visit(t, p.HTTP), redistest.Dial(t, p.Address)
	admin.Check(`*["maxclients" "96"]`, "CONFIG", "GET", "maxclients")
	var conns []*redistest.Client
	fill := func(addr string) {
		for range 128 {
			conns = append(conns, redistest.Dial(t, addr))
		}
	}
	closeAll := func() {
		for _, c := range conns {
			c.Close()
		}
		s.await("/readyz", http.StatusOK)
		s.awaitMetric("clients", "1")
		redistest.AwaitServer(t, p.Address)
	}

	// Both ports together leave files for the disk.
	fill(p.Address)
	conns[len(conns)-1].ExpectClosed()
	s.await("/readyz", http.StatusOK)
	fill(p.HTTP)
	conns[len(conns)-64].ExpectClosed() // to make room for a later one
	admin.Check("+OK", "SAVE")
	closeAll()

	expectRun(t, []string{prlimit, "--pid", strconv.Itoa(p.Pid), "--nofile=32"}, 0)
	fill(p.Address)
	fill(p.HTTP)
	p.AwaitOutput("too many open files")
	admin.Check("+PONG", "PING")
	closeAll()
}
