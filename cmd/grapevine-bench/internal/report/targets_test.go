package report

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

func TestTargetsNameWhatIsMissed(t *testing.T) {
	targets := Targets{Outcomes: []Outcome{
		Judge(Case{"met", []Figure{{Name: "ratio", Unit: Times, Value: 3, Least: 3}, {Name: "frames", Value: 1, Limit: 1}}}, nil),
		Judge(Case{"missed", []Figure{{Name: "ratio", Unit: Times, Value: 2.9, Least: 3}, {Name: "frames", Value: 2, Limit: 1}}}, nil),
		Judge(Case{Name: "broken"}, errors.New("a message was lost")),
	}}
	text := targets.Markdown()
	for _, want := range []string{"| pass ", "ratio 2.90× (at least 3.00×)", "| FAIL: ratio; frames ", "| FAIL: a message was lost "} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestAComparisonIsHeldToItsTargets(t *testing.T) {
	r := Report{Setup: Setup{Systems: []System{{Name: "Ours"}, {Name: "X"}}}}
	rates := [][]load.Sample{{{Deliveries: 400, Elapsed: time.Second}}, {{Deliveries: 100, Elapsed: time.Second}}}
	r.Add(load.Named("stream"), rates)
	r.Add(load.Named("encrypted"), rates)
	r.Add(load.Named("fanout").WithEncryption(), rates)
	r.Add(load.Named("latency"), [][]load.Sample{{{P50: 10, P99: 90}}, {{P50: 20, P99: 30}}})
	r.Add(load.Named("idle"), [][]load.Sample{{{BytesPerConnection: 1600}}, {{BytesPerConnection: 50000}}})
	for _, c := range []struct {
		nodes    int
		allPeers bool
		want     []string
	}{
		{3, true, []string{"stream FAIL: against X", "encrypted pass", "latency p50 pass", "idle FAIL: each connection"}},
		{3, false, []string{"idle FAIL: each connection"}},
		{9, true, []string{"stream FAIL: against X"}},
		{1, true, nil},
	} {
		var got []string
		for _, outcome := range r.Against(CompareTargets(c.nodes), c.allPeers).Outcomes {
			got = append(got, outcome.Name+" "+outcome.Verdict())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d nodes, all peers %t: got %q, want %q", c.nodes, c.allPeers, got, c.want)
		}
	}
}
