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

// runBrowsers runs the command at a tiny scale. It lets a target be missed,
// which says only that this machine is busy, and lets nothing else fail.
func runBrowsers(t *testing.T, args string, rows, cases int) report.Targets {
	if !host.Measurable {
		t.Skip("needs Linux")
	}
	var out bytes.Buffer
	words := append(strings.Fields("browsers -r 1 -d 20ms --json - "+args), "--grapevine", proctest.Binary(t))
	err := Main(t.Context(), words, &out, io.Discard)
	var results report.Targets
	if json.Unmarshal(out.Bytes(), &results) != nil || len(results.Rows) != rows || len(results.Outcomes) != cases {
		t.Fatalf("got %s, %v", &out, err)
	}
	for _, outcome := range results.Outcomes {
		if outcome.Error != "" {
			t.Fatalf("%s: %s", outcome.Name, outcome.Error)
		}
	}
	if missed := failedCases(results.Outcomes); (err == nil) != (missed == nil) {
		t.Fatalf("got %v, but the report has %v", err, missed)
	}
	return results
}

// .ci/run names this test, to run it once Centrifugo has been built.
func TestBrowsersBesideCentrifugo(t *testing.T) {
	t.Parallel()
	redistest.Tool(t, "centrifugo")
	redistest.Tool(t, "redis-server")
	results := runBrowsers(t, "-w chat,idle --shrink 100", 2, 2)
	chat, target := results.Rows[0], results.Outcomes[0].Figures[0]
	if chat.BestPeer != "Centrifugo" || chat.Ratio <= 0 || target.Value != chat.Ratio || target.Least != 2 {
		t.Errorf("got %+v and %+v", chat, target)
	}
	if version := results.Systems[1].Version; !strings.HasPrefix(version, "Centrifugo v6.") {
		t.Errorf("got the version %q", version)
	}
}

func TestBrowsersFanOut(t *testing.T) {
	t.Parallel()
	for _, row := range runBrowsers(t, "-w fanout,crowd -s grapevine", 2, 0).Rows {
		if row.Results[0].Median <= 0 {
			t.Errorf("got %+v", row)
		}
	}
}

func TestBrowsersResume(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	figures := runBrowsers(t, "-w resume --shrink 500", 0, 1).Outcomes[0].Figures
	if clients, elapsed, recovered := figures[1], figures[2], figures[3]; clients.Value != 10 || elapsed.Value <= 0 || recovered.Value == 0 {
		t.Errorf("got %+v", figures)
	}
}

func TestBrowsersJoin(t *testing.T) {
	t.Parallel()
	outcome := runBrowsers(t, "-w join --shrink 300", 0, 1).Outcomes[0]
	const frame = 2 + len(`{"event":"join","channel":"bench.room","user":"u00000001"}`)
	if !outcome.Passed() || outcome.Figures[1].Value != 1 || int(outcome.Figures[2].Value) != frame {
		t.Errorf("got %+v", outcome)
	}
}
