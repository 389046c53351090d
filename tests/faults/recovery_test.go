//go:build linux

package faults

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// scenario is a fault with its assertions. A test runs it for those, and
// BenchmarkRecovery for the times that it returns.
type scenario struct {
	name string
	run  func(testing.TB) timings
}

type timings []timing

type timing struct {
	what         string
	took, target time.Duration
}

func (t *timings) add(what string, took, target time.Duration) {
	*t = append(*t, timing{what, took, target})
}

func runInParallel(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t)
		})
	}
}

// BenchmarkRecovery reports the worst of each time beside its target, and fails
// on a miss. It needs a quiet machine.
func BenchmarkRecovery(b *testing.B) {
	for _, s := range slices.Concat(cutPathScenarios, frozenPeerScenarios, killedNodeScenarios, []scenario{
		{"five resets", resetFiveTimes},
		{"publisher cut off", cutOffPublisher},
		{"node cut off and rejoining", cutOffAndRejoin},
		{"unreachable peer", publishToUnreachablePeer},
		{"vanished subscriber", cutOffSubscriber},
		{"rolling restart", restartThreeNodes},
		{"stop with a frozen peer", stopWithFrozenPeer},
		{"25 nodes start", startTwentyFiveNodes},
	}) {
		b.Run(s.name, func(b *testing.B) {
			worst := map[string]timing{}
			for b.Loop() {
				for _, t := range s.run(b) {
					if t.took >= worst[t.what].took {
						worst[t.what] = t
					}
				}
			}
			b.ReportMetric(0, "ns/op") // Zero leaves it out: it would be the length of the fault.
			for what, t := range worst {
				unit := strings.ReplaceAll(what, " ", "-")
				b.ReportMetric(t.took.Seconds()*1000, unit+"-ms")
				b.ReportMetric(t.target.Seconds()*1000, unit+"-target-ms")
				if t.took > t.target {
					b.Errorf("%s: %v exceeds the target of %v", what, t.took, t.target)
				}
			}
		})
	}
}
