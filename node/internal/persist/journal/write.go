package journal

import "time"

// maxPending is the backlog at which AwaitRoom waits.
const maxPending = 16 << 20

// Flush writes the pending bytes from the caller's goroutine, unless another is
// writing, in which case they follow without further help. Under Always
// nothing is gained before the next fsync, so the syncer writes for all at once.
func (j *Journal) Flush() {
	switch {
	case !j.flushable.Load():
	case j.always.Load():
		wake(j.wakeSyncer)
	default:
		j.write(false)
	}
}

// AwaitRoom waits while the backlog is past its bound.
func (j *Journal) AwaitRoom() {
	if !j.full.Load() {
		return
	}
	j.lock.Lock()
	defer j.lock.Unlock()
	for j.full.Load() {
		wake(j.wakeWriter)
		j.progress.Wait()
	}
}

// runWriter writes what is appended during a caller's write, so that no
// connection is kept writing for the others.
func (j *Journal) runWriter() {
	for {
		select {
		case <-j.wakeWriter:
			j.write(false)
		case <-j.quit:
			return
		}
	}
}

// write gives the pending bytes to each open file. It wakes the syncer if need be, unless the caller syncs next.
func (j *Journal) write(syncsNext bool) {
	j.lock.Lock()
	j.flushable.Store(false)
	if j.writing || j.pending.Len() == 0 {
		j.lock.Unlock()
		return
	}
	taken, end := j.pending, j.appended
	j.pending, j.spare, j.writing = j.spare, taken, true
	j.full.Store(false)
	files := [...]*increment{j.current, j.next}
	for i, file := range files {
		if !file.healthy() || file.from >= end {
			files[i] = nil
		}
	}
	j.lock.Unlock()

	began := time.Now()
	var errs [len(files)]error
	for i, file := range files {
		if file != nil {
			// A rewrite's file starts at its snapshot, which may fall among these bytes.
			errs[i] = taken.WriteLast(file.file, int(min(Position(taken.Len()), end-file.from)))
		}
	}
	taken.Reset()
	took := time.Since(began)

	j.lock.Lock()
	defer j.lock.Unlock()
	j.writing = false
	j.reportLocked(Write, took)
	for i, file := range files {
		if errs[i] != nil {
			j.faultLocked(file, errs[i])
		} else if file != nil {
			file.written = end
		}
	}
	if j.pending.Len() > 0 && j.policy == Always {
		wake(j.wakeSyncer)
	} else if j.pending.Len() > 0 {
		wake(j.wakeWriter)
	}
	if !syncsNext && (j.syncDueLocked(j.current) || j.syncDueLocked(j.next)) {
		wake(j.wakeSyncer)
	}
	j.advanceLocked()
}
