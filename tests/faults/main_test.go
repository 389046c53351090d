//go:build linux

package faults

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var full = flag.Bool("full", false, "use faults as long as those in docs/guarantees.md")

func TestMain(m *testing.M) {
	proctest.Parallel(6) // tests that need the processor run alone
	proctest.Main(m)
}

// scaled picks the size of a fault.
func scaled[T int | time.Duration | string](short, long T) T {
	if *full {
		return long
	}
	return short
}

// logFigure logs a measurement.
func logFigure(t testing.TB, format string, args ...any) {
	t.Helper()
	t.Logf("FIGURE %s: %s", t.Name(), fmt.Sprintf(format, args...))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// long is redistest.Long, which -full overrides.
func long(t *testing.T) {
	t.Helper()
	if !*full {
		redistest.Long(t)
	}
}
