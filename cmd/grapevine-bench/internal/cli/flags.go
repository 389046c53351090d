package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
)

var errNeedsLinux = errors.New("this command needs Linux, for the servers' CPU and memory")

// grapevineFlags are the flags of every command that starts Grapevine nodes.
type grapevineFlags struct {
	Grapevine    string   `placeholder:"PROGRAM" help:"The grapevine to run (default: beside this program, or on PATH)."`
	GrapevineArg []string `placeholder:"ARG" sep:"none" help:"An argument for every Grapevine node, shown in the report. Repeatable."`
}

// program returns a Grapevine that has yet to be found.
func (f *grapevineFlags) program() cluster.Program {
	return cluster.Grapevine().With(f.GrapevineArg...)
}

const baselineName = "Baseline"

// baseline is program under another name in reports.
func (f *grapevineFlags) baseline() cluster.Program {
	program := f.program()
	program.System = baselineName
	return program
}

// find locates a program and lists it in the report.
func find(ctx context.Context, program *cluster.Program, path string, setup *report.Setup, out console) error {
	if err := program.Find(path); err != nil {
		return err
	}
	system, err := describe(ctx, *program, out)
	setup.Systems = append(setup.Systems, system)
	return err
}

// describe returns a program's entry in the report.
func describe(ctx context.Context, program cluster.Program, out console) (report.System, error) {
	fmt.Fprintf(out.progress, "%s is %s\n", program.System, program.Path)
	version, err := program.Version(ctx)
	return report.System{Name: program.System, Version: version, Extra: program.Extra}, err
}

// choose returns the items with the wanted names, in any letter case, or all if none is wanted.
func choose[T any](noun string, all []T, nameOf func(T) string, wanted []string) ([]T, error) {
	if len(wanted) == 0 {
		return all, nil
	}
	var names []string
	for _, item := range all {
		names = append(names, nameOf(item))
	}
	var chosen []T
	for _, name := range wanted {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("there is no %s %q; choose from %s", noun, name, strings.Join(names, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
