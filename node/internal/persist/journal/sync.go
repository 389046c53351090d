package journal

import (
	"runtime"
	"time"
)

// quickSync is the time of an fsync below which handing it to the syncer costs more than waiting for it.
const quickSync = time.Millisecond

// Commit is Flush for a caller that has gathered the writes of all who were ready. Under Always
// it makes the fsync too, if those are quick and no other is under way.
func (j *Journal) Commit() {
	if j.flushable.Load() && j.always.Load() && j.syncTime.Load() < int64(quickSync) && j.syncing.TryLock() {
		defer j.syncing.Unlock()
		j.writeAndSync(false)
	} else {
		j.Flush()
	}
}

// runSyncer makes the fsyncs that Commit does not. What is written during
// one fsync shares the next, which is how commits are grouped.
func (j *Journal) runSyncer() {
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for {
		ticked := false
		select {
		case <-j.wakeSyncer:
		case <-second.C:
			ticked = true
		case <-j.quit:
			return
		}
		j.yieldToWriters()
		j.syncing.Lock()
		j.writeAndSync(ticked)
		j.syncing.Unlock()
	}
}

// writeAndSync needs syncing held.
func (j *Journal) writeAndSync(ticked bool) {
	j.write(true)
	j.lock.Lock()
	defer j.lock.Unlock()
	for _, file := range [...]*increment{j.current, j.next} {
		if ticked && j.policy == EverySecond && file != nil {
			file.wanted = max(file.wanted, file.written)
		}
		if j.syncDueLocked(file) {
			j.syncUnlocking(file)
		}
	}
	if j.retiringLocked() && (j.current.err != nil || j.current.synced == j.appended) {
		j.retireUnlocking()
	}
	j.advanceLocked()
}

// maxYields bounds how often the syncer yields the processor to clients before an fsync.
const maxYields = 32

// yieldToWriters lets the clients that are ready to run add their writes first. Being
// woken puts the syncer ahead of them, and each fsync would serve only a few.
func (j *Journal) yieldToWriters() {
	for range maxYields {
		runtime.Gosched()
		select {
		case <-j.wakeSyncer:
		default:
			return
		}
	}
}

func (j *Journal) syncDueLocked(file *increment) bool {
	return file.healthy() && j.loadableLocked(file) && file.synced < file.written &&
		(j.policy == Always || !j.logging || file.synced < file.wanted)
}

// syncUnlocking is called with the lock held, and releases it for the fsync.
func (j *Journal) syncUnlocking(file *increment) {
	written := file.written
	j.lock.Unlock()
	began := time.Now()
	err := file.file.Sync()
	took := time.Since(began)
	j.syncTime.Store((7*j.syncTime.Load() + int64(took)) / 8)
	j.lock.Lock()
	j.reportLocked(BackgroundSync, took)
	if err != nil {
		j.faultLocked(file, err)
	} else {
		file.synced = written
	}
}

// retiringLocked reports whether the current file takes no more writes.
func (j *Journal) retiringLocked() bool { return j.current != nil && !j.logging }

// retireUnlocking is called with the lock held, and releases it for the close.
func (j *Journal) retireUnlocking() {
	retired := j.current
	j.current = nil
	j.lock.Unlock()
	_ = retired.file.Close() // It is synced, or has failed already.
	j.lock.Lock()
}

func (j *Journal) awaitRetirementLocked() {
	for j.retiringLocked() {
		j.progress.Wait()
	}
}
