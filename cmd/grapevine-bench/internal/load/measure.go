package load

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
)

// Sample is the result of one run. What the run could not measure is zero.
type Sample struct {
	Deliveries int
	// Elapsed runs from the first timed publish to the last delivery.
	Elapsed time.Duration
	// ServerCPU, of all nodes together, and GeneratorCPU were used in that time.
	ServerCPU    time.Duration
	GeneratorCPU time.Duration
	// P50 and P99 are percentiles of a Latency workload.
	P50, P99 time.Duration
	// BytesPerConnection is how far resident memory grew in an Idle workload.
	BytesPerConnection float64
	// Reconnect is how long ManySubscribers took to reconnect and be confirmed.
	Reconnect time.Duration
	// TLS is the version and cipher suite that the first publisher negotiated.
	TLS string
}

// Rate returns the deliveries in a second.
func (s Sample) Rate() float64 { return float64(s.Deliveries) / s.Elapsed.Seconds() }

// measureTraffic starts and stops the clock with nothing in flight, so every
// delivery that it counts was paid for inside the interval.
func (r *run) measureTraffic(ctx context.Context, duration time.Duration) (Sample, error) {
	if err := r.publish(ctx, duration/5); err != nil {
		return Sample{}, err
	}
	timed := r.publishers[0]
	timed.latencies = timed.latencies[:0]
	before, err := r.totals()
	if err != nil {
		return Sample{}, err
	}
	start := time.Now()
	if err := r.publish(ctx, duration); err != nil {
		return Sample{}, err
	}
	elapsed := time.Since(start)
	sample, err := r.totals()
	sample.Elapsed, sample.Reconnect = elapsed, r.reconnected
	sample.Deliveries -= before.Deliveries
	sample.ServerCPU -= before.ServerCPU
	sample.GeneratorCPU -= before.GeneratorCPU
	if n := len(timed.latencies); n > 0 {
		slices.Sort(timed.latencies)
		sample.P50, sample.P99 = timed.latencies[n/2], timed.latencies[n*99/100]
	}
	return sample, err
}

// totals returns the deliveries and CPU times so far. Nothing may be in flight.
func (r *run) totals() (Sample, error) {
	var totals Sample
	for _, p := range r.publishers {
		totals.Deliveries += p.sent() * len(r.subscribers) / r.frames.stride
	}
	if !host.Measurable {
		return totals, nil
	}
	servers, err := host.Measure(slices.Concat(r.target.PIDs, r.target.BrokerPIDs)...)
	if err != nil {
		return Sample{}, err
	}
	generator, err := host.Measure(os.Getpid())
	totals.ServerCPU, totals.GeneratorCPU = servers.CPU, generator.CPU
	return totals, err
}

func (r *run) measureMemory(ctx context.Context, w Workload, duration time.Duration) (Sample, error) {
	before, err := host.Measure(r.target.PIDs...)
	if err != nil {
		return Sample{}, err
	}
	if err := r.connect(ctx, w); err != nil {
		return Sample{}, err
	}
	if err := r.pause(ctx, duration); err != nil {
		return Sample{}, err
	}
	after, err := host.Measure(r.target.PIDs...)
	return Sample{BytesPerConnection: float64(after.Resident-before.Resident) / float64(len(r.subscribers))}, err
}
