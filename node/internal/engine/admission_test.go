package engine

import (
	"testing"
	"time"
)

func TestASlowQueuesShareFollowsTheTimeOfAllScripts(t *testing.T) {
	const ms = time.Millisecond
	var queue slowQueue
	queue.length.Store(2)
	var ran time.Duration
	for _, step := range []struct {
		name        string
		script, now time.Duration
		want        bool
	}{
		{"before any script", 0, 10 * ms, false},
		{"after a short script", 3 * ms, 20 * ms, true},
		{"within its time", 0, 22 * ms, true},
		{"past its time", 0, 23 * ms, false},
		{"after a long script", time.Second, 2000 * ms, true},
		{"after a short one in its share", ms, 2005 * ms, true},
		{"late in the long one's share", 0, 2000*ms + maxShare, true},
		{"past both", 0, 2001*ms + maxShare, false},
	} {
		ran += step.script
		if got := queue.passesPlaceOn(ran, step.now); got != step.want {
			t.Errorf("%s: got %v", step.name, got)
		}
	}
}
