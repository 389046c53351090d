package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

const (
	// readingInterval is the usual time between readings. A short run takes them more often.
	readingInterval = 2 * time.Second
	// memoryWarmUp is about twice what the soak's rates need to fill a replay log of 64 MB and a Raft log of 32 MB.
	memoryWarmUp = 5 * time.Minute
)

var (
	memoryTolerance = report.Tolerance{Fraction: 0.1}
	countTolerance  = report.Tolerance{Constant: 10}
)

func levelMethod() string {
	return fmt.Sprintf("The first third of a run is warm-up. On each node, the mean of the last third may exceed that of the middle third "+
		"by %.0f%% in resident memory, and by %.0f goroutines or descriptors (fds); more fails the run. "+
		"Memory rises until the replay logs and the Raft log are full, so it is judged only in a run of %.0f minutes or more.",
		memoryTolerance.Fraction*100, countTolerance.Constant, 3*memoryWarmUp.Minutes())
}

// resource is something that a node must not use ever more of.
type resource struct {
	name      string
	unit      report.Unit
	tolerance report.Tolerance
	// warmUp is how long it may take to become level.
	warmUp  time.Duration
	measure func(ctx context.Context, servers *cluster.Cluster, node int) (int64, error)
}

var resources = []resource{
	{"memory", report.Bytes, memoryTolerance, memoryWarmUp, func(_ context.Context, servers *cluster.Cluster, node int) (int64, error) {
		usage, err := host.Measure(servers.PIDs[node])
		return usage.Resident, err
	}},
	{"goroutines", report.Count, countTolerance, 0, func(ctx context.Context, servers *cluster.Cluster, node int) (int64, error) {
		count, err := servers.Info(ctx, node, "server", "goroutines")
		return int64(count), err
	}},
	{"fds", report.Count, countTolerance, 0, func(_ context.Context, servers *cluster.Cluster, node int) (int64, error) {
		count, err := host.OpenDescriptors(servers.PIDs[node])
		return int64(count), err
	}},
}

// gauge has the readings of one resource on one node.
type gauge struct {
	resource
	node     int
	readings []float64
}

func (g *gauge) label() string { return fmt.Sprintf("%s %c", g.name, 'A'+g.node) }

// gauges has each resource of each node.
type gauges []*gauge

func newGauges(nodes int) (all gauges) {
	for _, r := range resources {
		for node := range nodes {
			all = append(all, &gauge{resource: r, node: node})
		}
	}
	return all
}

// read adds a reading to each gauge.
func (all gauges) read(ctx context.Context, servers *cluster.Cluster, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, g := range all {
		value, err := g.measure(ctx, servers, g.node)
		if err != nil {
			return fmt.Errorf("reading %s: %w", g.label(), err)
		}
		g.readings = append(g.readings, float64(value))
	}
	return nil
}

// means returns the mean of each gauge's latest readings.
func (all gauges) means(latest int) (figures []report.Figure) {
	for _, g := range all {
		figures = append(figures, report.Mean(g.label(), g.unit, g.readings[len(g.readings)-latest:]))
	}
	return figures
}

// judge says of each gauge whether it is level, if a third of the run covers its warm-up.
func (all gauges) judge(run time.Duration) (outcomes []report.Outcome) {
	for _, g := range all {
		if run/3 >= g.warmUp {
			outcomes = append(outcomes, report.Level(g.label(), g.unit, g.readings, g.tolerance))
		}
	}
	return outcomes
}
