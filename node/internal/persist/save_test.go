package persist

import (
	"syscall"
	"testing"
)

func withRules(rules ...Rule) Settings {
	settings := defaultSettings()
	settings.Save = rules
	return settings
}

// dumped returns the list l of the folder's snapshot.
func (e *engine) dumped() string { return start(e.t, e.dir, defaultSettings(), nil).list("l") }

func TestBackgroundSaveCapturesTheInstantOfItsCommand(t *testing.T) {
	e, d := startOnTestDisk(t, defaultSettings())
	_, resume := d.stall(t, "create", "dump.rdb")
	e.write("RPUSH l a")
	equal(t, e.ask(e.BackgroundSaveLocked, Now), "Background saving started")
	e.write("RPUSH l b")
	equal(t, e.ask(e.BackgroundSaveLocked, Schedule), "ERR Background save already in progress")
	wantError(t, e.save(), "ERR Background save already in progress")
	equal(t, e.ask(e.RewriteLocked, Now), "Background append only file rewriting scheduled")
	resume()
	e.awaitIdle()
	equal(t, e.dumped(), "a")
	equal(t, e.status().ChangesSinceSave, 1)
	equal(t, e.afterKill().list("l"), "ab")
}

func TestSavesWaitForARewrite(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	_, resume := d.stall(t, "create", "base.rdb")
	equal(t, e.ask(e.RewriteLocked, Now), "Background append only file rewriting started")
	equal(t, e.ask(e.RewriteLocked, Now), "ERR Background append only file rewriting already in progress")
	equal(t, e.ask(e.BackgroundSaveLocked, Now), string(errBusy))
	equal(t, e.ask(e.BackgroundSaveLocked, Schedule), "Background saving scheduled")
	var saved <-chan error
	e.command(func() { saved = e.SaveLocked() })
	e.write("RPUSH l a")
	resume()
	check(t, <-saved)
	equal(t, e.dumped(), "a")
}

func TestRulesSaveAndSoDoesShutdown(t *testing.T) {
	e, _ := startOnTestDisk(t, withRules(Rule{3600, 1}, Rule{1, 2}))
	began := e.status().LastSave
	e.write("RPUSH l a", "RPUSH l b")
	e.await("the save", func(s Status) bool { return s.LastSave.After(began) })
	equal(t, e.dumped(), "ab")
	e.write("RPUSH l c")
	check(t, e.stop())
	equal(t, e.dumped(), "abc")
}

func TestAFailedBackgroundSaveRefusesWritesUntilOneSucceeds(t *testing.T) {
	e, d := startOnTestDisk(t, withRules(Rule{3600, 1}))
	e.write("RPUSH l a")
	check(t, e.save())
	d.fail("sync", "dump.rdb", syscall.ENOSPC)
	wantError(t, e.save(), "ERR", "No space left on device")
	e.write("RPUSH l b")
	e.ask(e.BackgroundSaveLocked, Now)
	e.awaitIdle()
	wantError(t, e.refusal(), "MISCONF Redis is configured to save RDB snapshots")
	equal(t, e.dumped(), "a")
	e.configure(func(s *Settings) { s.StopWritesOnBgsaveError = false })
	check(t, e.refusal())
	e.configure(func(s *Settings) { s.StopWritesOnBgsaveError = true })
	d.setHook(nil)
	e.await("a retry", func(s Status) bool { return s.Save.Failures == 0 })
	check(t, e.refusal())
	_, _, powerLost := d.afterCrash(e.dir)
	equal(t, start(t, powerLost.folder(t), defaultSettings(), nil).list("l"), "ab")
}

func TestSettingsAsTyped(t *testing.T) {
	for text, want := range map[string]string{"": "", `""`: "", " 900 1  60 0\n": "900 1 60 0"} {
		rules, err := ParseRules(text)
		check(t, err)
		equal(t, rules.String(), want)
	}
	for _, text := range []string{"1", "0 1", "1 -1", "a b"} {
		_, err := ParseRules(text)
		wantError(t, err, "Invalid save parameters")
	}
	fsync, err := ParseFsync(" Always\n")
	check(t, err)
	equal(t, fsync.String(), "always")
	_, err = ParseFsync("often")
	wantError(t, err, "everysec, always, no")
}
