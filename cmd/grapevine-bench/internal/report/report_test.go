package report

import (
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

func TestMediansSpreadAndRatios(t *testing.T) {
	rates := func(perSecond ...int) (samples []load.Sample) {
		for _, n := range perSecond {
			samples = append(samples, load.Sample{Deliveries: 2 * n, Elapsed: 2 * time.Second, ServerCPU: 2 * time.Second})
		}
		return samples
	}
	delay := func(p50, p99 time.Duration) []load.Sample {
		return []load.Sample{{P50: p50 * time.Microsecond, P99: p99 * time.Microsecond}}
	}
	r := Report{Setup: Setup{Systems: []System{{Name: "Ours"}, {Name: "X"}, {Name: "Y"}}}}
	r.Add(load.Workload{Name: "stream"}, [][]load.Sample{rates(2.2e6, 1.8e6, 2e6), rates(9e4, 11e4), rates(5e5)})
	r.Add(load.Workload{Name: "latency", Kind: load.Latency}, [][]load.Sample{delay(50, 400), delay(75, 300), delay(100, 200)})
	r.Add(load.Workload{Name: "idle", Kind: load.Idle}, [][]load.Sample{{{}}, {{BytesPerConnection: 5300}}, {{}}})

	got := strings.Join(strings.Fields(r.Markdown()), " ")
	for _, want := range []string{
		"| Workload | Ours | X | Y | Ours against the best peer |",
		"| stream | 2.00M/s ±10% | 100k/s ±10% | 500k/s ±0% | 4.00× (Y) |",
		"| latency p50 | 50.0 µs ±0% | 75.0 µs ±0% | 100 µs ±0% | 1.50× (X) |",
		"| latency p99 | 400 µs ±0% | 300 µs ±0% | 200 µs ±0% | 0.50× (Y) |",
		"| idle | 0.00 B ±0% | 5.30 KB ±0% | 0.00 B ±0% | – |",
		"| stream | 500 ns (–) | 10.1 µs (–) | 2.00 µs (–) |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, r.Markdown())
		}
	}
}

func TestBaselineIsComparedRoundByRoundAndIsNoPeer(t *testing.T) {
	delays := func(p50s ...time.Duration) (samples []load.Sample) {
		for _, p50 := range p50s {
			samples = append(samples, load.Sample{P50: p50, P99: p50})
		}
		return samples
	}
	r := Report{Setup: Setup{Systems: []System{{Name: "Ours"}, {Name: "Old", Baseline: true}, {Name: "X"}}}}
	r.Add(load.Workload{Name: "latency", Kind: load.Latency}, [][]load.Sample{delays(10, 20, 40), delays(22, 36, 80), delays(60, 60, 60)})
	if got := strings.Join(strings.Fields(r.Markdown()), " "); !strings.Contains(got, "| 3.00× (X) | 2.00× ±10% |") {
		t.Errorf("got\n%s", r.Markdown())
	}
	if chart := r.Chart(); strings.Contains(chart, "Old") || !strings.Contains(chart, ">X<") {
		t.Errorf("got\n%s", chart)
	}
}
