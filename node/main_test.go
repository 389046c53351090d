package node_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// TestMain fails the package if any goroutine outlives the node that started it.
func TestMain(m *testing.M) {
	proctest.Parallel(4)
	if m.Run() != 0 {
		return
	}
	if err := findLeaks(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// findLeaks demands that our goroutines are gone at once. memberlist cannot
// cancel a probe, so that one gets the time to end by itself.
func findLeaks(options ...goleak.Option) error {
	probe := goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode")
	if err := goleak.Find(append(options, probe)...); err != nil {
		return err
	}
	for deadline := time.Now().Add(redistest.Patience); ; {
		if err := goleak.Find(options...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
