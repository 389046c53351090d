package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// privateTemp makes the clusters' folders visible, and checks that they go.
func privateTemp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(dir, "grapevine-bench-*")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

// compareBriefly runs every workload but idle and broadcast, whose connections
// need a raised file limit, and tenants, which is slow on Redis, on a real cluster.
func compareBriefly(t *testing.T, system string) {
	privateTemp(t)
	var out bytes.Buffer
	args := "compare -r 1 -d 10ms --json - -w stream,encrypted,fanout,rooms,patterns,unpipelined,chat,large,latency -s " + system
	if err := Main(t.Context(), strings.Fields(args), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	var results report.Report
	if err := json.Unmarshal(out.Bytes(), &results); err != nil {
		t.Fatal(err)
	}
	if len(results.Rows) != 10 || !strings.HasPrefix(results.Systems[0].ClientTLS, "TLS 1.3, ") || results.Systems[0].Version == "" || results.Systems[0].Nodes != 3 {
		t.Fatalf("got %s", &out)
	}
	for _, row := range results.Rows {
		if row.Results[0].Median <= 0 {
			t.Errorf("got %+v", row)
		}
	}
}

func TestCompareOnRedisCluster(t *testing.T) {
	redistest.Long(t)
	redistest.Tool(t, "redis-server")
	compareBriefly(t, "Redis")
}

func TestCompareOnNATS(t *testing.T) {
	if _, err := exec.LookPath("nats-server"); err != nil {
		t.Skip("nats-server is not on PATH")
	}
	compareBriefly(t, "nats")
}

func TestRunAimsAtAServer(t *testing.T) {
	var out, progress bytes.Buffer
	file := filepath.Join(t.TempDir(), "results.json")
	args := []string{"run", "--resp", redistest.StartRedis(t), "-w", " Stream,LATENCY ", "-r", "2", "-d", "10ms", "--json", file}
	if err := Main(t.Context(), args, &out, &progress); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "| latency p99 |") || !strings.Contains(progress.String(), "[4/4] latency on RESP, round 2") {
		t.Errorf("results:\n%s\nprogress:\n%s", &out, &progress)
	}
	if text, err := os.ReadFile(file); err != nil || !json.Valid(text) {
		t.Errorf("got %q, %v", text, err)
	}
	out.Reset()
	if err := Main(t.Context(), []string{"chart", file}, &out, io.Discard); err != nil || !strings.Contains(out.String(), ">latency p99</text>") {
		t.Errorf("got %s, %v", &out, err)
	}
}

// script writes a shell script to stand for a server.
func script(t *testing.T, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	path := filepath.Join(t.TempDir(), "server")
	text := "#!/bin/sh\n[ \"$1\" = --version ] && { echo 1.0; exit; }\n" + body + "\n"
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInterruptStopsTheServers(t *testing.T) {
	privateTemp(t)
	// The fourth argument is the port.
	server := script(t, `echo "$4" > "$0.port"; exec `+redistest.Tool(t, "redis-server")+` "$@"`)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error, 1)
	go func() {
		args := append(strings.Fields("compare -n 1 -d 1h -w latency -s redis --redis-server"), server)
		ended <- Main(ctx, args, io.Discard, io.Discard)
	}()
	var port []byte
	redistest.Eventually(t, "the server to start", func() bool {
		port, _ = os.ReadFile(server + ".port")
		return len(port) > 0
	})
	addr := "127.0.0.1:" + strings.TrimSpace(string(port))
	redistest.AwaitServer(t, addr)
	client := redistest.Dial(t, addr)
	client.Do("SUBSCRIBE", "bench.0000")
	client.Next()

	interrupt()
	if err := <-ended; err == nil || err.Error() != "interrupted" {
		t.Fatalf("got %v", err)
	}
	client.ExpectClosed()
}

func TestMistakesAreExplained(t *testing.T) {
	privateTemp(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	silent := listener.Addr().String()
	broken := script(t, "echo no licence; exit 3")
	for args, want := range map[string]string{
		"run":                               "--resp or --nats",
		"run --resp 6379":                   "is not HOST:PORT",
		"run -w encrypted --resp " + silent: "servers that compare starts",
		"run -w idle --nats " + silent:      "process ids",
		"run -w stream --patience 50ms --resp " + silent: "did not answer",
		"compare -w flood":                     `no workload "flood"`,
		"compare -s kafka":                     `no system "kafka"`,
		"compare -r 0":                         "above zero",
		"browsers --shrink 0":                  "--shrink",
		"browsers -w stream":                   `no workload "stream"`,
		"scale --size 5":                       "--size",
		"soak --samples 0":                     "--samples",
		"costs --size 1":                       "--size",
		"chart " + broken:                      "not the JSON of compare",
		"soak --json " + broken + "x/out.json": "--json: stat",
		"stalls -c flood":                      `no case "flood"`,
		"memory --shrink 0":                    "--shrink",
		"costs -t flood":                       `no table "flood"`,
		"compare -s grapevine --grapevine " + broken + " --baseline " + broken + "x": "no such file",
		"compare -s nats --nats-server " + broken + " --baseline " + broken:          "first system",
		"compare -n 0":                                         "--nodes",
		"compare --grapevine " + broken + "x":                  "no such file",
		"compare -w stream -s grapevine --grapevine " + broken: "no licence",
	} {
		err := Main(t.Context(), strings.Fields(args), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}
