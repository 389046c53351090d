package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/stress"
)

// stressFlags are the flags that stalls and memory have.
type stressFlags struct {
	Cases  []string      `short:"c" placeholder:"NAME" help:"Cases to run (default: all)."`
	Shrink int           `default:"1" help:"Divide the size of every input by this. The limits stay, so a pass then means little."`
	Limit  time.Duration `default:"60s" help:"Fail a case that takes longer."`
	grapevineFlags
	outputFlags
}

type stallsCommand struct {
	stressFlags
	RedisServer string `placeholder:"PROGRAM" help:"The redis-server to time a PUBLISH beside (default: on PATH; without one the limit is 4 ms)."`
}

// Help is the command's long description.
func (*stallsCommand) Help() string { return describeCases(stress.Stalls(), stress.StallMethod) }

func (c *stallsCommand) Run(ctx context.Context, out console) error {
	var options stress.Options
	redis := cluster.PlainRedis()
	if err := redis.Find(c.RedisServer); err == nil {
		options.Redis = &redis
	} else if c.RedisServer != "" {
		return err
	}
	return c.check(ctx, stress.Stalls(), options, report.Checks{Method: stress.StallMethod, Columns: stress.StallColumns()}, out)
}

type memoryCommand struct{ stressFlags }

// Help is the command's long description.
func (*memoryCommand) Help() string { return describeCases(stress.Memory(), stress.MemoryMethod) }

func (c *memoryCommand) Run(ctx context.Context, out console) error {
	return c.check(ctx, stress.Memory(), stress.Options{}, report.Checks{Method: stress.MemoryMethod}, out)
}

func describeCases(cases []stress.Case, method string) string {
	var text strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&text, "  %-13s %s\n", c.Name, c.Input)
	}
	return "Every case gets new nodes, named A, B and C. The command fails if any case does.\n\n" + text.String() + "\n" + method
}

// check runs the chosen cases, writes their results and returns an error if any failed.
func (f *stressFlags) check(ctx context.Context, all []stress.Case, options stress.Options, results report.Checks, out console) error {
	if f.Shrink < 1 || f.Limit <= 0 {
		return errors.New("--shrink and --limit must be above zero")
	}
	cases, err := choose("case", all, func(c stress.Case) string { return c.Name }, f.Cases)
	if err != nil {
		return err
	}
	if !host.Measurable {
		return errNeedsLinux
	}
	results.Setup = newSetup(1, 0)
	options.Grapevine, options.Shrink, options.Limit = f.program(), f.Shrink, f.Limit
	if err := find(ctx, &options.Grapevine, f.Grapevine, &results.Setup, out); err != nil {
		return err
	}
	if f.Shrink > 1 {
		results.Method += fmt.Sprintf(" The inputs are 1/%d of their size.", f.Shrink)
	}
	for number, c := range cases {
		outcome := c.Run(ctx, options)
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(out.progress, "[%d/%d] %s: %s\n", number+1, len(cases), outcome.Case, outcome.Verdict())
		results.Outcomes = append(results.Outcomes, outcome)
	}
	return errors.Join(f.write(&results, out.results), ctx.Err(), failedCases(results.Outcomes))
}
