package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { proctest.Main(m) }

// runStudy runs a command on the real grapevine.
func runStudy(t *testing.T, args string) ([]report.Table, error) {
	if !host.Measurable {
		t.Skip("needs Linux")
	}
	program := proctest.Binary(t)
	privateTemp(t)
	var out bytes.Buffer
	err := Main(t.Context(), append(strings.Fields(args), "--json", "-", "--grapevine", program), &out, io.Discard)
	var study report.Study
	if json.Unmarshal(out.Bytes(), &study) != nil {
		t.Fatalf("got %q, %v", &out, err)
	}
	return study.Tables, err
}

// expectMeasured checks the figures that are above zero in the shortest run.
func expectMeasured(t *testing.T, cases []report.Case) {
	t.Helper()
	for _, c := range cases {
		for _, f := range c.Figures {
			coarse := strings.Contains(f.Name, "CPU") || strings.Contains(f.Name, "per subscription") || strings.Contains(f.Name, "resets")
			if f.Value <= 0 && !coarse {
				t.Errorf("%s: got %+v", c.Name, f)
			}
		}
	}
}

func TestScale(t *testing.T) {
	redistest.Long(t)
	tables, err := runStudy(t, "scale --size 300 -d 10ms")
	if err != nil || len(tables) != 4 || tables[0].Cases[1].Name != "3000" {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		expectMeasured(t, table.Cases)
	}
}

// The run is long enough for the first WebSocket visitors' leaves to be checked.
func TestSoak(t *testing.T) {
	tables, err := runStudy(t, "soak -d 4s --samples 2 --size 10")
	if err != nil || len(tables) != 2 || len(tables[0].Cases) != 2 || len(tables[0].Cases[0].Figures) != 9 || len(tables[1].Cases[0].Figures) != 9 {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		expectMeasured(t, table.Cases)
	}
}

func TestSoakFailsAtAWrongReply(t *testing.T) {
	if !host.Measurable {
		t.Skip("needs Linux")
	}
	program := proctest.Binary(t)
	privateTemp(t)
	args := "soak -d 1m --size 1 --grapevine-arg=--maxmemory=10kb --grapevine " + program
	err := Main(t.Context(), strings.Fields(args), io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "the server said") || !strings.Contains(err.Error(), "was due") {
		t.Errorf("got %v", err)
	}
}

func TestCostsKeepsItsOtherTablesWhenOneFails(t *testing.T) {
	redistest.Long(t)
	redistest.Tool(t, "redis-benchmark")
	noLog := script(t, `case "$*" in *always*) echo no disk; exit 1;; esac; exec `+redistest.Tool(t, "redis-server")+` "$@"`)
	tables, err := runStudy(t, "costs --size 1000 -r 1 -d 10ms --redis-server "+noLog)
	if err == nil || !strings.Contains(err.Error(), "no disk") || len(tables) != 2 {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		expectMeasured(t, table.Cases)
	}
}

func TestCostsComparesWithABaseline(t *testing.T) {
	redistest.Tool(t, "redis-benchmark")
	tables, err := runStudy(t, "costs -t keys --size 1000 -r 1 -d 10ms --baseline "+proctest.Binary(t))
	if err != nil || len(tables) != 2 || len(tables[0].Cases) != 2 || tables[1].Cases[0].Name != "Grapevine" {
		t.Fatalf("got %v, %v", tables, err)
	}
	expectMeasured(t, tables[1].Cases)
}

func TestKeysComparesEveryTableWithRedis(t *testing.T) {
	redistest.Tool(t, "redis-server")
	tables, err := runStudy(t, "keys --size 2500 -r 1 -d 10ms")
	if err != nil || len(tables) != 8 {
		t.Fatalf("got %v, %v", tables, err)
	}
	for _, table := range tables {
		if expectMeasured(t, table.Cases); table.Cases[0].Name != "Redis" || table.Cases[1].Figures[0].Ratio <= 0 {
			t.Errorf("got %v", table)
		}
	}
}

func TestKeysFailsTheTablesInWhichAReplyIsWrong(t *testing.T) {
	redistest.Tool(t, "redis-server")
	tables, err := runStudy(t, "keys -t get,zadd,key-memory --size 2500 -r 1 -d 10ms --grapevine-arg=--maxmemory=100kb")
	if err == nil || !strings.Contains(err.Error(), "key-memory, Grapevine") || !strings.Contains(err.Error(), "was due") || len(tables) != 2 {
		t.Fatalf("got %v, %v", tables, err)
	}
}

func TestCompareKeepsItsOtherWorkloadsWhenTheBaselineFailsOne(t *testing.T) {
	program := proctest.Binary(t)
	privateTemp(t)
	// The baseline refuses the patterns, as too many.
	baseline := script(t, "exec "+program+` "$@" --max-subscriptions 10`)
	var out bytes.Buffer
	args := "compare -n 1 -r 1 -d 10ms -w patterns,stream -s grapevine --json - --grapevine " + program + " --baseline " + baseline
	err := Main(t.Context(), strings.Fields(args), &out, io.Discard)
	var results report.Report
	if err == nil || !strings.Contains(err.Error(), "patterns on Baseline") || json.Unmarshal(out.Bytes(), &results) != nil {
		t.Fatalf("got %s, %v", &out, err)
	}
	if row := results.Rows[0]; row.Workload != "stream" || row.BestPeer != "" || row.OverBaseline.Value <= 0 {
		t.Errorf("got %+v", row)
	}
}

func TestCompareEncryptsAnyWorkload(t *testing.T) {
	program := proctest.Binary(t)
	privateTemp(t)
	var out bytes.Buffer
	args := "compare --encrypt -r 1 -d 10ms -w stream,encrypted,large -s grapevine --json - --grapevine " + program
	err := Main(t.Context(), strings.Fields(args), &out, io.Discard)
	var results report.Report
	if err != nil || json.Unmarshal(out.Bytes(), &results) != nil || len(results.Rows) != 2 {
		t.Fatalf("got %s, %v", &out, err)
	}
	if results.Rows[0].Workload != "encrypted" || results.Rows[1].Workload != "large+tls" || !strings.HasPrefix(results.Systems[0].ClientTLS, "TLS 1.3, ") {
		t.Errorf("got %s", &out)
	}
}

func TestStallsFailsWithAReportWhenACaseDoes(t *testing.T) {
	if !host.Measurable {
		t.Skip("needs Linux")
	}
	program := proctest.Binary(t)
	privateTemp(t)
	var out bytes.Buffer
	args := "stalls -c subscribe --shrink 1000 --grapevine-arg=--max-subscriptions=10 --grapevine " + program
	err := Main(t.Context(), strings.Fields(args), &out, io.Discard)
	if err == nil || err.Error() != "failed: subscribe" || !strings.Contains(out.String(), "the server said") {
		t.Errorf("got %s, %v", &out, err)
	}
}
