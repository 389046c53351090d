package journal

import "github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"

// Handover moves the log to the increment that follows a new base.
//
// From the base's snapshot on, writes go to the old increment and the new one.
// So the old log stays whole until one rename of the manifest replaces it, no
// client waits for a switch of files, and a failed rewrite changes nothing.
//
// One goroutine calls Prepare and then Commit, or Abort at any point.
type Handover struct {
	journal *Journal
	next    *increment
}

// BeginHandover takes over an empty file. It calls snapshot with the lock held,
// at the instant from which writes go to that file. Snapshot returns whether to
// log from then on, and must return true if the journal is logging.
func (j *Journal) BeginHandover(file disk.File, snapshot func() (logging bool)) Handover {
	j.lock.Lock()
	defer j.lock.Unlock()
	// A file that has missed writes must not be given later ones.
	j.awaitRetirementLocked()
	j.logging = snapshot()
	j.encoder.Restart()
	j.next = newIncrement(file, j.appended)
	return Handover{journal: j, next: j.next}
}

// Prepare is called once the base is on disk. When it succeeds, all that was
// acknowledged is synced in the new files, and later writes wait for both logs,
// so that the manifest may change at any moment.
func (h Handover) Prepare() error {
	// Sync the bulk of the file while no client depends on it.
	if err := h.next.file.Sync(); err != nil {
		return err
	}
	j := h.journal
	j.lock.Lock()
	defer j.lock.Unlock()
	if h.next.err != nil {
		return h.next.err
	}
	j.committing, h.next.wanted = true, j.appended
	wake(j.wakeWriter)
	wake(j.wakeSyncer)
	for target := j.appended; h.next.healthy() && h.next.synced < target; {
		j.progress.Wait()
	}
	return h.next.err
}

// Commit is called once the new manifest is on disk.
func (h Handover) Commit() {
	j := h.journal
	j.lock.Lock()
	replaced := j.current
	j.current, j.failed = h.next, j.failed && !h.next.healthy()
	h.endUnlocking(replaced)
}

// Abort drops the new file. If there is no old log to continue, FailLocked
// must come first.
func (h Handover) Abort() {
	h.journal.lock.Lock()
	h.endUnlocking(h.next)
}

// endUnlocking releases the lock, and closes the file that is not needed.
func (h Handover) endUnlocking(unneeded *increment) {
	j := h.journal
	j.next, j.committing = nil, false
	wake(j.wakeSyncer)
	j.advanceLocked()
	j.lock.Unlock()
	if unneeded != nil {
		_ = unneeded.file.Close()
	}
}
