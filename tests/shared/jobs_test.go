//go:build linux

package shared

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

const jobsKey = "jobs"

// jobs accounts for what clients push to one list, and what others wait for and pop.
type jobs struct {
	// unansweredPops may each have taken one job with them.
	unansweredPops atomic.Int64

	mu           sync.Mutex
	acknowledged map[string]bool // false for a push whose outcome is unknown
	taken        map[string]int
}

func (j *jobs) pushed(job string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !errors.Is(err, errRefused) {
		j.acknowledged[job] = err == nil
	}
}

func (j *jobs) popped(job string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.taken[job]++
}

// check is for when the list is empty and the clients have ended.
func (j *jobs) check(t testing.TB) {
	t.Helper()
	for job, times := range j.taken {
		if _, pushed := j.acknowledged[job]; !pushed || times > 1 {
			t.Errorf("job %s was popped %d times; pushed: %t", job, times, pushed)
		}
	}
	var missing []string
	for job, acknowledged := range j.acknowledged {
		if acknowledged && j.taken[job] == 0 {
			missing = append(missing, job)
		}
	}
	if excused := j.unansweredPops.Load(); int64(len(missing)) > excused {
		t.Errorf("the jobs %v are missing, and only %d pops went unanswered", missing, excused)
	}
}
