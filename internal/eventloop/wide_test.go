package eventloop

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestWideOutputIsWrittenInTheBackgroundAndPacesItsSource(t *testing.T) {
	r, release := newRig(t), make(chan struct{})
	defer close(release)
	publisher := r.connect(func(_ *client, _ string, turn *Turn) Next {
		turn.Clients = output{wideWrites, func() { <-release }}
		return Again
	})
	other := r.connect(echo)
	publisher.send("x")
	for turns := int32(1 + maxWideFlushes); turns < 5; turns++ {
		publisher.awaitTurns(t, turns)
		other.send("now")
		other.expect(t, "now")
		if got := publisher.turns.Load(); got != turns {
			t.Fatalf("the publisher has had %d turns, want %d", got, turns)
		}
		release <- struct{}{}
	}
}

// yielding is wide output that is given the function by which it yields.
type yielding struct {
	output
	flushWide func(yield func())
}

func (y yielding) FlushWide(yield func()) { y.flushWide(yield) }

// twoWideTurns has one source leave two outputs, of so many writes. Once both have
// begun the first yields, and then calls resumed. The second calls writing.
func twoWideTurns(t *testing.T, first, second int, resumed, writing func()) {
	begun, ended := make(chan struct{}), make(chan struct{})
	outputs := []Output{
		yielding{output{writes: first}, func(yield func()) {
			defer close(ended)
			<-begun
			yield()
			resumed()
		}},
		output{second, func() {
			close(begun)
			writing()
		}},
	}
	newRig(t).connect(func(_ *client, _ string, turn *Turn) Next {
		if len(outputs) == 0 {
			return Input
		}
		turn.Clients, outputs = outputs[0], outputs[1:]
		return Again
	}).send("x")
	<-ended
}

func everyCore() int { return runtime.GOMAXPROCS(0) * WritesPerCore }

func TestWideOutputPausesForTheNextFromItsSource(t *testing.T) {
	var written atomic.Bool
	twoWideTurns(t, everyCore(), maxOvertaking*everyCore(), func() {
		if !written.Load() {
			t.Error("the earlier output went on beside the later")
		}
	}, func() {
		for range 10_000 { // chances for the earlier one to go on
			runtime.Gosched()
		}
		written.Store(true)
	})
}

func TestWideOutputDoesNotPauseForOneThatIsMuchLargerOrLeavesACoreIdle(t *testing.T) {
	for _, second := range []int{maxOvertaking*everyCore() + 1, everyCore() - 1} {
		resumed := make(chan struct{})
		twoWideTurns(t, everyCore(), second, func() { close(resumed) }, func() {
			select {
			case <-resumed:
			case <-time.After(redistest.Patience):
				t.Errorf("the earlier output waited for one of %d writes", second)
			}
		})
	}
}
