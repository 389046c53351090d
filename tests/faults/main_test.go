//go:build linux

package faults

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
)

var full = flag.Bool("full", false, "use long faults and assert the time targets; needs a quiet machine")

func TestMain(m *testing.M) {
	// Tests that mostly wait are parallel, so more of them fit than there are
	// cores. Those that need the processor run alone. -parallel still overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	proctest.Main(m)
}

// scaled picks the size of a fault.
func scaled[T int | time.Duration | string](short, long T) T {
	if *full {
		return long
	}
	return short
}

// figure logs a measurement.
func figure(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf("FIGURE %s: %s", t.Name(), fmt.Sprintf(format, args...))
}

// timed logs a time, and under -full holds it to its target.
func timed(t *testing.T, what string, took, target time.Duration) {
	t.Helper()
	figure(t, "%s %v (target %v)", what, took.Round(time.Millisecond), target)
	if *full && took > target {
		t.Errorf("%s: %v exceeds %v", what, took, target)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
