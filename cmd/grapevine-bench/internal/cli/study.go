package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/load"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

// studyFlags are the flags that scale, soak, costs, keys, replicated and browsers have.
type studyFlags struct {
	grapevineFlags
	Patience time.Duration `default:"30s" help:"Fail a run that makes no progress for this long."`
	outputFlags
}

// study is one of those commands at work.
type study struct {
	report.Study
	*studyFlags
	out       console
	grapevine cluster.Program
	// baseline, if set, is the path of another Grapevine that repeats each of its trials.
	baseline string
	timing   load.Timing
	// failures are those of the tables that are missing.
	failures []error
}

// trial is one column of a table: a measurement on a new cluster.
type trial struct {
	name    string
	program cluster.Program
	nodes   int
	measure measurement
}

// measurement returns the same figures, in the same order, every time.
type measurement func(context.Context, *cluster.Cluster) ([]report.Figure, error)

func (f *studyFlags) begin(ctx context.Context, rounds int, duration time.Duration, out console) (*study, error) {
	if !host.Measurable {
		return nil, errNeedsLinux
	}
	if rounds < 1 || duration <= 0 || f.Patience <= 0 {
		return nil, errors.New("rounds, --duration and --patience must be above zero")
	}
	s := &study{
		Study: report.Study{Setup: newSetup(rounds, duration)}, studyFlags: f, out: out,
		grapevine: f.program(), timing: load.Timing{Duration: duration, Patience: f.Patience},
	}
	return s, find(ctx, &s.grapevine, f.Grapevine, &s.Setup, out)
}

// tabulate has the trials take turns, and adds their table. A failure costs
// only this table, and is kept for finish.
func (s *study) tabulate(ctx context.Context, title string, trials ...trial) {
	// The baseline's trials follow the others, and repeated has the numbers of those that they repeat.
	var repeated []int
	own := len(trials)
	for i, t := range trials[:own] {
		if s.baseline != "" && t.program.System == s.grapevine.System {
			t.name, t.program.Path = t.name+", baseline", s.baseline
			repeated, trials = append(repeated, i), append(trials, t)
		}
	}
	cases := make([]report.Case, len(trials))
	for round, i := range turns(s.Rounds, len(trials)) {
		if ctx.Err() != nil {
			return
		}
		t := trials[i]
		figures, err := onCluster(ctx, t.program, t.nodes, t.measure)
		if err != nil {
			s.failures = append(s.failures, fmt.Errorf("%s, %s: %w", title, t.name, err))
			return
		}
		fmt.Fprintf(s.out.progress, "%s, round %d, %s\n", title, round+1, report.Case{Name: t.name, Figures: figures})
		cases[i].Name = t.name
		cases[i].AddRound(figures)
	}
	s.Tables = append(s.Tables, report.Compare(title, cases[:own]))
	if len(repeated) > 0 {
		var originals []report.Case
		for _, i := range repeated {
			originals = append(originals, cases[i])
		}
		s.Tables = append(s.Tables, report.OverBaseline(title+": new over baseline", originals, cases[own:]))
	}
}

// judge reports whether figures meet their targets. A miss is no failure of the command.
func (s *study) judge(name string, figures ...report.Figure) {
	s.Outcomes = append(s.Outcomes, report.Judge(report.Case{Name: name, Figures: figures}, nil))
}

// finish writes the tables that there are, and returns why any is missing.
func (s *study) finish(ctx context.Context) error {
	if len(s.Tables) > 0 {
		s.failures = append(s.failures, s.write(&s.Study, s.out.results))
	}
	return errors.Join(append(s.failures, ctx.Err())...)
}

// onCluster takes a measurement on a cluster that lasts no longer.
func onCluster[T any](ctx context.Context, program cluster.Program, nodes int, measure func(context.Context, *cluster.Cluster) (T, error)) (result T, err error) {
	servers, err := cluster.Start(ctx, program, nodes)
	if err != nil {
		return result, err
	}
	defer servers.Stop()
	result, err = measure(ctx, servers)
	return result, errors.Join(err, servers.Crash())
}

// traffic returns a sample's rate and cost, counted in what is named.
func traffic(each string, sample load.Sample) []report.Figure {
	return []report.Figure{
		report.Measured(each+" rate", report.PerSecond, sample.Rate()),
		report.Measured("server CPU per "+each, report.Nanoseconds, float64(sample.ServerCPU)/float64(sample.Deliveries)),
	}
}

// resident returns each node's resident bytes.
func resident(servers *cluster.Cluster) ([]int64, error) {
	var bytes []int64
	for _, pid := range servers.PIDs {
		usage, err := host.Measure(pid)
		if err != nil {
			return nil, err
		}
		bytes = append(bytes, usage.Resident)
	}
	return bytes, nil
}
