package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// contestant is a system, and the way to put one workload on it.
type contestant struct {
	report.System
	run func(context.Context, load.Workload, load.Timing) (load.Sample, error)
}

// roundFlags are the flags that compare and run have.
type roundFlags struct {
	Workloads []string      `short:"w" placeholder:"NAME" help:"Workloads to run (default: all; grapevine-bench --help lists them)."`
	Duration  time.Duration `short:"d" default:"2s" help:"How long each run is timed for. Well under the default, nodes are timed before they are warm."`
	Rounds    int           `short:"r" default:"5" help:"Runs of each workload on each system."`
	Patience  time.Duration `default:"30s" help:"Fail a run that makes no progress for this long."`
	outputFlags
}

// selected checks the flags and returns the workloads. Idle needs memory to be
// measurable: otherwise it is left out, or an error if it was asked for.
func (f *roundFlags) selected(measurable bool, out console) ([]load.Workload, error) {
	if f.Rounds < 1 || f.Duration <= 0 || f.Patience <= 0 {
		return nil, errors.New("--rounds, --duration and --patience must be above zero")
	}
	const idleNeeds = "idle needs Linux and the process ids of every system"
	all := load.Workloads()
	var names []string
	for _, w := range all {
		names = append(names, w.Name)
	}
	if len(f.Workloads) == 0 {
		if measurable {
			return all, nil
		}
		fmt.Fprintln(out.progress, "Leaving out a workload:", idleNeeds)
		return slices.DeleteFunc(all, func(w load.Workload) bool { return w.Kind == load.Idle }), nil
	}
	var chosen []load.Workload
	for _, name := range f.Workloads {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(names, ", "))
		}
		if all[i].Kind == load.Idle && !measurable {
			return nil, errors.New(idleNeeds)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// compete runs every round of every workload, and writes the report.
func (f *roundFlags) compete(ctx context.Context, contestants []contestant, workloads []load.Workload, out console) error {
	results := report.Report{Setup: newSetup(f.Rounds, f.Duration)}
	for _, c := range contestants {
		results.Systems = append(results.Systems, c.System)
	}
	done, runs := 0, len(workloads)*f.Rounds*len(contestants)
	for _, w := range workloads {
		samples := make([][]load.Sample, len(contestants))
		for round := range f.Rounds {
			for turn := range contestants {
				// A different system goes first in each round, so that drift favours none.
				i := (round + turn) % len(contestants)
				sample, err := contestants[i].run(ctx, w, load.Timing{Duration: f.Duration, Patience: f.Patience})
				what := fmt.Sprintf("%s on %s, round %d", w.Name, contestants[i].Name, round+1)
				if err != nil {
					return fmt.Errorf("%s: %w", what, err)
				}
				samples[i] = append(samples[i], sample)
				done++
				fmt.Fprintf(out.progress, "[%d/%d] %s: %s\n", done, runs, what, report.Brief(w, sample))
			}
		}
		results.Add(w, samples)
	}
	return f.write(&results, out.results)
}
