package persist

import (
	"errors"
	"strings"
	"syscall"
)

// ReplyError is an error in the words that a client gets from Redis.
type ReplyError string

func (e ReplyError) Error() string { return string(e) }

const (
	errSaving    ReplyError = "ERR Background save already in progress"
	errRewriting ReplyError = "ERR Background append only file rewriting already in progress"
	errBusy      ReplyError = "ERR Another child process is active (AOF?): can't BGSAVE right now. " +
		"Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible."
	errClosing    ReplyError = "ERR the server is shutting down"
	errCannotSave ReplyError = "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. " +
		"Commands that may modify the data set are disabled, because this instance is configured to report errors " +
		"during writes if RDB snapshotting fails (stop-writes-on-bgsave-error option). " +
		"Please check the Redis logs for details about the RDB error."
)

// RefusalLocked returns the error reply for a write while the disk is failing,
// and otherwise nil.
func (m *Manager) RefusalLocked() error {
	if m.saveRefusesLocked() {
		return errCannotSave
	}
	return m.logRefusal
}

func (m *Manager) saveRefusesLocked() bool {
	return m.saves.failures > 0 && m.settings.StopWritesOnBgsaveError && len(m.settings.Save) > 0
}

// describe words a failure for a client: as C's strerror does, where it can.
func describe(cause error) string {
	if errno, ok := errors.AsType[syscall.Errno](cause); ok {
		text := errno.Error()
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return cause.Error()
}

// Timing is how a BGSAVE or BGREWRITEAOF was sent.
type Timing uint8

const (
	// Now is the plain command.
	Now Timing = iota
	// Schedule is BGSAVE SCHEDULE.
	Schedule
	// InTransaction is either command inside EXEC.
	InTransaction
)

// SaveLocked serves SAVE. The channel delivers one result, nil or the error
// reply, for which the caller waits after EndLocked and without the lock.
func (m *Manager) SaveLocked() <-chan error {
	done := make(chan error, 1)
	switch {
	case m.closing:
		done <- errClosing
	case m.runningSave.background:
		done <- errSaving
	default:
		m.saves.requested = true
		m.nextSave.waiters = append(m.nextSave.waiters, done)
	}
	return done
}

// BackgroundSaveLocked serves BGSAVE, and returns its status or error reply.
func (m *Manager) BackgroundSaveLocked(timing Timing) (string, error) {
	switch {
	case m.runningSave.background:
		return "", errSaving
	case m.rewrites.running && timing == Now:
		return "", errBusy
	}
	m.saves.requested, m.nextSave.background = true, true
	if m.busyLocked() || timing == InTransaction {
		return "Background saving scheduled", nil
	}
	return "Background saving started", nil
}

// RewriteLocked serves BGREWRITEAOF, and returns its status or error reply.
func (m *Manager) RewriteLocked(timing Timing) (string, error) {
	if m.rewrites.running {
		return "", errRewriting
	}
	m.rewrites.requested = true
	if m.busyLocked() || timing == InTransaction {
		return "Background append only file rewriting scheduled", nil
	}
	return "Background append only file rewriting started", nil
}
