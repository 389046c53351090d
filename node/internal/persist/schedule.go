package persist

import (
	"errors"
	"time"

	"go.uber.org/zap"
)

const (
	// schedulePeriod is how often the rules are checked, and the first pause
	// before a retry. The pause doubles up to longestPause.
	schedulePeriod = 100 * time.Millisecond
	longestPause   = 10 * time.Second
)

var errAbandoned = errors.New("abandoned for the shutdown")

// job is the state of saving or of rewriting. One job runs at a time.
type job struct {
	requested bool
	running   bool
	began     time.Time
	took      time.Duration // by the last run, or negative before the first
	runs      int64
	failures  int64 // in a row
	pause     time.Duration
	retryAt   time.Time // holds back automatic runs only
}

func (j *job) begin() {
	j.requested, j.running, j.began = false, true, time.Now()
	j.runs++
}

func (j *job) end(failed bool) {
	j.running, j.took = false, time.Since(j.began)
	if failed {
		j.failures++
		j.pause = min(max(2*j.pause, schedulePeriod), longestPause)
	} else {
		j.failures, j.pause = 0, 0
	}
	j.retryAt = time.Now().Add(j.pause)
}

func (m *Manager) busyLocked() bool { return m.saves.running || m.rewrites.running }

// runScheduler starts the saves and rewrites that the settings call for.
func (m *Manager) runScheduler() {
	ticker := time.NewTicker(schedulePeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-m.quit:
			return
		}
		m.lock.Lock()
		if !m.busyLocked() {
			m.requestDueLocked(time.Now())
			m.startRequestedLocked()
		}
		m.lock.Unlock()
	}
}

func (m *Manager) requestDueLocked(now time.Time) {
	saveDue := m.saveRefusesLocked() || m.settings.Save.met(now.Sub(m.lastSave), m.changes)
	if saveDue && now.After(m.saves.retryAt) {
		m.saves.requested, m.nextSave.background = true, true
	}
	rewriteDue := !m.journal.LiveLocked() || m.settings.hasGrownEnough(m.logSizeLocked(), m.baseSize)
	if m.settings.AppendOnly && rewriteDue && now.After(m.rewrites.retryAt) {
		m.rewrites.requested = true
	}
}

// startRequestedLocked starts a job if none is running. When both are asked for
// they take turns, so that repeated saves cannot delay the rewrite of a failed log for ever.
func (m *Manager) startRequestedLocked() {
	switch {
	case m.busyLocked() || m.closing:
		return
	case m.saves.requested && (!m.rewrites.requested || !m.saves.began.After(m.rewrites.began)):
		m.startSaveLocked()
	case m.rewrites.requested:
		m.startRewriteLocked()
	}
	m.applyPolicyLocked()
}

func (m *Manager) logOutcome(what string, began time.Time, err error) {
	switch {
	case err == nil:
		m.logger.Info(what+" finished", zap.Duration("took", time.Since(began)))
	case !errors.Is(err, errAbandoned):
		m.logger.Error(what+" failed", zap.Error(err))
	}
}
