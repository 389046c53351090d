//go:build linux

package stress

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(8)
	proctest.Main(m)
}

func playSmall(t *testing.T, c Case) report.Outcome {
	t.Parallel()
	program := cluster.Grapevine()
	program.Path = proctest.Binary(t)
	return c.Run(t.Context(), Options{Grapevine: program, Shrink: 500, Limit: redistest.Patience})
}

// The figures depend on the machine, so only the right results are asserted.
func TestEveryCaseReachesItsResult(t *testing.T) {
	t.Parallel()
	for _, c := range slices.Concat(Stalls(), Memory()) {
		t.Run(c.Name, func(t *testing.T) {
			if outcome := playSmall(t, c); outcome.Error != "" || len(outcome.Figures) == 0 {
				t.Errorf("%s: %s", outcome.Case, outcome.Verdict())
			}
		})
	}
}

func TestStalledNodeFailsOnItsPingAndItsLink(t *testing.T) {
	redistest.Long(t)
	outcome := playSmall(t, Case{play: on(2, func(r *run) {
		r.watched(func(*watch) {
			r.check(r.Signal(nodeB, freezeSignal))
			r.await(func() bool { return r.info(nodeA, "mesh_links") == 0 })
			r.check(r.Signal(nodeB, thawSignal))
		})
	})})
	if !slices.Contains(outcome.Exceeded, longestPing) || !slices.Contains(outcome.Exceeded, linksReopened) {
		t.Errorf("%s: %s", outcome.Case, outcome.Verdict())
	}
}

func TestCaseFailsWhenItsNodeEnds(t *testing.T) {
	outcome := playSmall(t, Case{play: on(1, func(r *run) {
		r.check(r.Signal(nodeA, syscall.SIGKILL))
		r.await(func() bool { return r.Crash() != nil })
	})})
	if !strings.Contains(outcome.Verdict(), "FAIL: node 1 ended") {
		t.Error(outcome.Verdict())
	}
}

func TestCaseEndsAtItsTimeLimit(t *testing.T) {
	outcome := Case{play: func(r *run) { r.await(func() bool { return false }) }}.Run(t.Context(), Options{Limit: time.Millisecond})
	if got := outcome.Verdict(); got != "FAIL: not done after 1ms" {
		t.Error(got)
	}
}

func TestNodesRunUnderTheirLimits(t *testing.T) {
	var limits []byte
	outcome := playSmall(t, Case{play: under(cluster.Environment{MemoryBytes: 1 << 30, OpenFiles: 256}, 1, func(r *run) {
		var err error
		limits, err = os.ReadFile(fmt.Sprintf("/proc/%d/limits", r.PIDs[nodeA]))
		r.check(err)
	})})
	for _, want := range []string{"Max data size 1073741824 1073741824", "Max open files 256 256"} {
		if !strings.Contains(strings.Join(strings.Fields(string(limits)), " "), want) {
			t.Errorf("no %q in %s (%s)", want, limits, outcome.Verdict())
		}
	}
}

func FuzzReadReplyTakesNoMoreThanOneReply(f *testing.F) {
	for _, seed := range []string{"+OK\r\n", ":-1\r\n", "$-1\r\n", "$3\r\na\nb\r\n", "*2\r\n*1\r\n:1\r\n$0\r\n\r\n", "-ERR no\r\n", "\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		alone := bufio.NewReader(strings.NewReader(reply))
		if _, err := readReply(alone); err != nil {
			return
		}
		if _, err := alone.Peek(1); err == nil {
			return
		}
		followed := bufio.NewReader(strings.NewReader(reply + ":7\r\n"))
		_, _ = readReply(followed) // It has just been read without an error.
		if next, err := readReply(followed); next != 7 || err != nil {
			t.Errorf("after %q came %d, %v", reply, next, err)
		}
	})
}
