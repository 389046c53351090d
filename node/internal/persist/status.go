package persist

import "time"

// Status is what INFO persistence and LASTSAVE report.
type Status struct {
	ChangesSinceSave int64     // rdb_changes_since_last_save
	LastSave         time.Time // rdb_last_save_time; the start, before any save
	KeysLoaded       int64     // rdb_last_load_keys_loaded
	KeysExpired      int64     // rdb_last_load_keys_expired
	Save             JobStatus
	Rewrite          JobStatus
	LogEnabled       bool  // aof_enabled
	LogFailed        bool  // aof_last_write_status is err
	LogSize          int64 // aof_current_size
	LogBaseSize      int64 // aof_base_size
	LogBuffered      int64 // aof_buffer_length
}

// JobStatus describes saves or rewrites.
type JobStatus struct {
	InProgress     bool  // rdb_bgsave_in_progress, aof_rewrite_in_progress
	Scheduled      bool  // aof_rewrite_scheduled
	Runs           int64 // rdb_saves, aof_rewrites
	Failures       int64 // in a row; the last status is err unless this is 0
	LastSeconds    int64 // of the last run, or -1
	CurrentSeconds int64 // of the run in progress, or -1
}

// StatusLocked returns the present state.
func (m *Manager) StatusLocked() Status {
	_, buffered := m.journal.SizesLocked()
	return Status{
		ChangesSinceSave: m.changes, LastSave: m.lastSave,
		KeysLoaded: m.loaded.keys, KeysExpired: m.loaded.expired,
		Save: m.saves.status(), Rewrite: m.rewrites.status(),
		LogEnabled: m.settings.AppendOnly, LogFailed: m.logRefusal != nil,
		LogSize: m.logSizeLocked(), LogBaseSize: m.baseSize, LogBuffered: buffered,
	}
}

func (m *Manager) logSizeLocked() int64 {
	written, _ := m.journal.SizesLocked()
	return m.earlierSize + written
}

func (j *job) status() JobStatus {
	status := JobStatus{
		InProgress: j.running, Scheduled: j.requested, Runs: j.runs, Failures: j.failures,
		LastSeconds: -1, CurrentSeconds: -1,
	}
	if j.took >= 0 {
		status.LastSeconds = int64(j.took / time.Second)
	}
	if j.running {
		status.CurrentSeconds = int64(time.Since(j.began) / time.Second)
	}
	return status
}
