package durability_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestNothingIsWrittenByDefault(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	run(t, s.dial(), "SET a 1; MULTI; INCR a; PUBLISH c x; EXEC; FLUSHALL; SET b 1")
	s.stop()
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("the folder holds %v, error %v", files, err)
	}
}

func TestSaveRulesSaveAtShutdown(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir, "--save", "3600 1000")
	run(t, s.dial(), "SET a 1")
	s.stop()

	s = start(t, dir)
	run(t, s.dial(), "INCR a")
	s.dial().Check("+OK", "CONFIG", "SET", "save", "3600 1000")
	s.stop()
	start(t, dir).dial().Check(`"2"`, "GET", "a")
}

func TestSaveRulesSaveInTheBackground(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir, "--save", "1 2")
	c := s.dial()
	started := c.Do("LASTSAVE").Text
	run(t, c, "SET a 1; SET b 1")
	redistest.Eventually(t, "a later LASTSAVE", func() bool { return c.Do("LASTSAVE").Text != started })
	run(t, c, "SET unsaved 1")
	s.Crash()
	start(t, dir).dial().Check(`*["1" "1" $-1]`, "MGET", "a", "b", "unsaved")
}

func TestConfigSetTurnsTheLogOnAndOff(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	c := s.dial()
	run(t, c, "INCR n; CONFIG SET appendonly yes appendfsync always; INCR n")
	awaitJobs(t, c)
	run(t, c, "INCR n")
	s.Crash()

	s = start(t, dir, always...)
	c = s.dial()
	c.Check(`"3"`, "GET", "n")
	run(t, c, "CONFIG SET appendonly no; INCR n; MULTI; INCR n; CONFIG SET appendonly yes; INCR n; EXEC")
	awaitJobs(t, c)
	run(t, c, "INCR n; CONFIG SET appendonly no; SET unlogged 1")
	s.Crash()
	start(t, dir, always...).dial().Check(`*["7" $-1]`, "MGET", "n", "unlogged")
}

func TestTransactionThatTurnsTheLogOffIsNotTorn(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir, always...)
	run(t, s.dial(), "SET n 0; MULTI; INCR n; CONFIG SET appendonly no; INCR n; EXEC")
	s.stop()
	if n := start(t, dir, always...).dial().Do("GET", "n").Text; n != "0" && n != "2" {
		t.Errorf("n is %q: half of the transaction was logged", n)
	}
}

func TestTheLogIsRewrittenByItself(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir, "--appendonly", "yes", "--auto-aof-rewrite-min-size", "64kb")
	c := s.dial()
	for range 100 {
		run(t, c, "INCR n; SET padding "+strings.Repeat("x", 1000))
	}
	redistest.Eventually(t, "a smaller log", func() bool {
		size, err := strconv.Atoi(c.Do("INFO", "persistence").InfoField("aof_current_size"))
		return err == nil && size < 64<<10
	})
	s.Crash()
	start(t, dir, always...).dial().Check(`"100"`, "GET", "n")
}

func TestKeysExpireWhileTheNodeIsDown(t *testing.T) {
	const lifetime = 200 * time.Millisecond
	dir := t.TempDir()
	s := start(t, dir, always...)
	px := strconv.FormatInt(lifetime.Milliseconds(), 10)
	run(t, s.dial(), "MULTI; SET a 1 PX "+px+"; INCR a; SET b 1 PX "+px+"; EXPIRE b 1000; EXEC")
	s.Crash()
	time.Sleep(lifetime)
	start(t, dir, always...).dial().Check(`*[$-1 "1"]`, "MGET", "a", "b")
}
