package journal

import "time"

// Operation is a call to the disk whose time is reported.
type Operation uint8

// The operations. Writers wait for an AwaitedSync, which is one under Always.
const (
	Write Operation = iota
	BackgroundSync
	AwaitedSync
)

func (j *Journal) reportLocked(op Operation, took time.Duration) {
	if op == BackgroundSync && j.policy == Always {
		op = AwaitedSync
	}
	if j.OnDiskTime != nil {
		j.OnDiskTime(op, took)
	}
}
