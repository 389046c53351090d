package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// measuredSystem is a system, and the way to put one workload on it.
type measuredSystem struct {
	report.System
	run func(context.Context, load.Workload, load.Timing) (load.Sample, error)
}

// onNewClusters returns a system that starts a cluster for each run.
func onNewClusters(ctx context.Context, program cluster.Program, nodes int, out console) (measuredSystem, error) {
	system, err := describe(ctx, program, out)
	system.Nodes = nodes
	return measuredSystem{
		System: system,
		run: func(ctx context.Context, w load.Workload, timing load.Timing) (load.Sample, error) {
			start := onCluster[load.Sample]
			if w.Encrypted {
				start = onEncryptedCluster[load.Sample]
			}
			return start(ctx, program, nodes, func(ctx context.Context, servers *cluster.Cluster) (load.Sample, error) {
				return load.Run(ctx, servers.Target, w, timing)
			})
		},
	}, err
}

// onEncryptedCluster is onCluster with TLS for clients and between nodes, and keys that last no longer.
func onEncryptedCluster[T any](ctx context.Context, program cluster.Program, nodes int, measure func(context.Context, *cluster.Cluster) (T, error)) (result T, err error) {
	dir, err := os.MkdirTemp("", "grapevine-bench-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	if program, err = program.Encrypted(ctx, dir); err != nil {
		return result, err
	}
	return onCluster(ctx, program, nodes, measure)
}

// roundFlags are the flags that compare and run have.
type roundFlags struct {
	Workloads []string      `short:"w" placeholder:"NAME" help:"Workloads to run (default: all; grapevine-bench --help lists them)."`
	Duration  time.Duration `short:"d" default:"2s" help:"How long each run is timed for. Well under the default, nodes are timed before they are warm."`
	Rounds    int           `short:"r" default:"5" help:"Runs of each workload on each system."`
	Patience  time.Duration `default:"30s" help:"Fail a run that makes no progress for this long."`
	outputFlags
}

// selected checks the flags and returns the workloads. Idle needs memory to be measurable.
func (f *roundFlags) selected(measurable bool, out console) ([]load.Workload, error) {
	if f.Rounds < 1 || f.Duration <= 0 || f.Patience <= 0 {
		return nil, errors.New("--rounds, --duration and --patience must be above zero")
	}
	chosen, err := choose("workload", load.Workloads(), func(w load.Workload) string { return w.Name }, f.Workloads)
	if measurable || err != nil {
		return chosen, err
	}
	isIdle := func(w load.Workload) bool { return w.Kind == load.Idle }
	return f.leaveOut(chosen, isIdle, "idle needs Linux and the process ids of every system", out)
}

// leaveOut drops the workloads that cannot run. One that was asked for is an error.
func (f *roundFlags) leaveOut(chosen []load.Workload, cannotRun func(load.Workload) bool, reason string, out console) ([]load.Workload, error) {
	if !slices.ContainsFunc(chosen, cannotRun) {
		return chosen, nil
	}
	if len(f.Workloads) > 0 {
		return nil, errors.New(reason)
	}
	fmt.Fprintln(out.progress, "Leaving out a workload:", reason)
	return slices.DeleteFunc(chosen, cannotRun), nil
}

// runRounds measures the workloads, and writes the report. A missed target is
// in the report, and is no error.
func (f *roundFlags) runRounds(ctx context.Context, systems []measuredSystem, workloads []load.Workload, targets []report.Target, allPeers bool, out console) error {
	results, err := f.measureRounds(ctx, systems, workloads, out)
	if len(results.Rows) > 0 {
		judged := results.Against(targets, allPeers)
		err = errors.Join(err, f.write(&judged, out.results))
	}
	return errors.Join(err, ctx.Err())
}

// measureRounds runs every round of every workload. A failure costs only its own workload.
func (f *roundFlags) measureRounds(ctx context.Context, systems []measuredSystem, workloads []load.Workload, out console) (report.Report, error) {
	results := report.Report{Setup: newSetup(f.Rounds, f.Duration)}
	for _, c := range systems {
		results.Systems = append(results.Systems, c.System)
	}
	done, runs := 0, len(workloads)*f.Rounds*len(systems)
	measure := func(w load.Workload) error {
		samples := make([][]load.Sample, len(systems))
		for round, i := range turns(f.Rounds, len(systems)) {
			sample, err := systems[i].run(ctx, w, load.Timing{Duration: f.Duration, Patience: f.Patience})
			what := fmt.Sprintf("%s on %s, round %d", w.Name, systems[i].Name, round+1)
			if err != nil {
				return fmt.Errorf("%s: %w", what, err)
			}
			samples[i] = append(samples[i], sample)
			done++
			fmt.Fprintf(out.progress, "[%d/%d] %s: %s\n", done, runs, what, report.Brief(w, sample))
		}
		results.Add(w, samples)
		return nil
	}
	var failures []error
	for _, w := range workloads {
		if failures = append(failures, measure(w)); ctx.Err() != nil {
			break
		}
	}
	return results, errors.Join(failures...)
}

// turns yields the round and the number of each run. A different one goes
// first in each round, so that the machine's drift favours none.
func turns(rounds, runs int) iter.Seq2[int, int] {
	return func(yield func(round, run int) bool) {
		for round := range rounds {
			for turn := range runs {
				if !yield(round, (round+turn)%runs) {
					return
				}
			}
		}
	}
}
