// Package report turns samples into medians and ratios, as JSON or Markdown.
package report

import (
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
)

// Report is a whole comparison. Its JSON form is the program's.
type Report struct {
	Setup
	Rows []Row `json:"rows"`
}

// Setup is what was measured, where and for how long.
type Setup struct {
	Started time.Time    `json:"started"`
	Machine host.Machine `json:"machine"`
	Rounds  int          `json:"rounds"`
	Seconds float64      `json:"seconds_per_run"`
	// Systems starts with the one that the others are peers of.
	Systems []System `json:"systems"`
}

// System is one of the servers that are compared.
type System struct {
	Name    string   `json:"name"`
	Nodes   int      `json:"nodes,omitempty"`
	Version string   `json:"version,omitempty"`
	Extra   []string `json:"extra_arguments,omitempty"`
	// ClientTLS is the version and cipher suite that clients negotiated in encrypted workloads.
	ClientTLS string `json:"client_tls,omitempty"`
	// Baseline marks another build of the first system, which is no peer of it.
	Baseline bool `json:"baseline,omitempty"`
}

// Row is one figure of one workload, for every system.
type Row struct {
	Workload string `json:"workload"`
	Metric   Metric `json:"metric"`
	Payload  int    `json:"payload_bytes"`
	Batch    int    `json:"batch"`
	Window   int    `json:"window"`
	// Results is in the order of Report.Systems.
	Results []Result `json:"results"`
	// Ratio is how many times better than BestPeer the first system is.
	BestPeer string  `json:"best_peer,omitempty"`
	Ratio    float64 `json:"ratio,omitempty"`
	// OverBaseline is how many times better than the baseline it is, round by round.
	OverBaseline *Figure `json:"over_baseline,omitempty"`
}

// Result is one system's figure over all rounds.
type Result struct {
	System string    `json:"system"`
	Rounds []float64 `json:"rounds"`
	Median float64   `json:"median"`
	// Spread is the range of the rounds as a fraction of the median.
	Spread float64 `json:"spread"`
	// ServerCPU and GeneratorCPU are medians, given with rates only.
	ServerCPU    float64 `json:"server_cpu_ns_per_delivery,omitempty"`
	GeneratorCPU float64 `json:"generator_cpu_ns_per_delivery,omitempty"`
}

// Add appends a workload's rows, from each system's sample of each round.
func (r *Report) Add(w load.Workload, samples [][]load.Sample) {
	if w.Encrypted {
		for i := range r.Systems {
			r.Systems[i].ClientTLS = samples[i][0].TLS
		}
	}
	for _, metric := range metricsOf(w) {
		row := Row{Workload: w.Name, Metric: metric, Payload: w.Payload, Batch: w.Batch, Window: w.Window}
		for i, system := range r.Systems {
			row.Results = append(row.Results, summarize(system.Name, metric, samples[i]))
		}
		for i, peer := range row.Results[1:] {
			if r.Systems[1+i].Baseline {
				ratio := roundRatios(row.Results[0].Rounds, peer.Rounds, metric.advantage)
				row.OverBaseline = &ratio
				continue
			}
			ratio := metric.advantage(row.Results[0].Median, peer.Median)
			if ratio > 0 && (row.BestPeer == "" || ratio < row.Ratio) {
				row.BestPeer, row.Ratio = peer.System, ratio
			}
		}
		r.Rows = append(r.Rows, row)
	}
}

func summarize(system string, metric Metric, samples []load.Sample) Result {
	result := Result{System: system}
	var server, generator []float64
	for _, s := range samples {
		result.Rounds = append(result.Rounds, metric.of(s))
		server = append(server, float64(s.ServerCPU)/float64(s.Deliveries))
		generator = append(generator, float64(s.GeneratorCPU)/float64(s.Deliveries))
	}
	result.Median, result.Spread = median(result.Rounds), spread(result.Rounds)
	if metric == rate {
		result.ServerCPU, result.GeneratorCPU = median(server), median(generator)
	}
	return result
}

// roundRatios compares each round with the one that ran beside it, so that the
// machine's drift cancels.
func roundRatios(ours, theirs []float64, ratio func(ours, theirs float64) float64) Figure {
	f := Figure{Name: "new over baseline", Unit: Times}
	for round := range ours {
		f.Rounds = append(f.Rounds, ratio(ours[round], theirs[round]))
	}
	f.Value = median(f.Rounds)
	return f
}

// spread returns the range as a fraction of the median, if that is above zero.
func spread(values []float64) float64 {
	if middle := median(values); middle > 0 {
		return (slices.Max(values) - slices.Min(values)) / middle
	}
	return 0
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
