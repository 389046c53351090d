package persist

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func startOnTestDisk(t *testing.T, settings Settings) (*engine, *testDisk) {
	d := newTestDisk()
	return start(t, t.TempDir(), settings, d), d
}

func TestWritersShareAnFsync(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	reached, resume := d.stall(t, "sync", "incr.aof")
	acks := []<-chan error{e.submit("RPUSH l a")}
	<-reached
	for range 50 {
		acks = append(acks, e.submit("RPUSH l a"))
	}
	var syncs atomic.Int32
	d.setHook(func(op string) error {
		if matches(op, "sync", "") {
			syncs.Add(1)
		}
		return nil
	})
	for _, ack := range acks {
		equal(t, len(ack), 0)
	}
	resume()
	for _, ack := range acks {
		check(t, <-ack)
	}
	equal(t, syncs.Load(), 1)
}

func TestCommitSyncsWhatWasGatheredAndNeverBesideAnotherFsync(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	first, second := e.add("RPUSH l a"), e.add("RPUSH l b")
	e.Commit()
	check(t, errors.Join(<-first, <-second))
	_, _, powerLost := d.afterCrash(e.dir)
	equal(t, start(t, powerLost.folder(t), logSettings(FsyncAlways), quickDisk{}).list("l"), "ab")

	reached, resume := d.stall(t, "sync", "incr.aof")
	first = e.submit("RPUSH l c")
	<-reached
	second = e.add("RPUSH l d")
	e.Commit() // it would wait here if it synced
	equal(t, len(first)+len(second), 0)
	resume()
	check(t, errors.Join(<-first, <-second))
}

func TestEverysecAcknowledgesAWriteAndSyncsItLater(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncEverysec))
	reached, _ := d.stall(t, "sync", "incr.aof")
	e.write("RPUSH l a")
	<-reached
	e.write("RPUSH l b")
	equal(t, e.afterKill().list("l"), "ab")
}

func TestNoAppendFsyncOnRewriteLeavesAlwaysAlone(t *testing.T) {
	settings := logSettings(FsyncAlways)
	settings.NoAppendFsyncOnRewrite = true
	e, d := startOnTestDisk(t, settings)
	reached, _ := d.stall(t, "create", "base.rdb")
	e.ask(e.RewriteLocked, Now)
	<-reached
	e.write("RPUSH l a")
	_, _, powerLost := d.afterCrash(e.dir)
	equal(t, start(t, powerLost.folder(t), settings, quickDisk{}).list("l"), "a")
}

func TestAFailingDiskRefusesWritesUntilItRecovers(t *testing.T) {
	for _, c := range []struct {
		fsync Fsync
		verb  string
	}{{FsyncAlways, "write"}, {FsyncAlways, "sync"}, {FsyncNo, "write"}} {
		t.Run(c.fsync.String()+" "+c.verb, func(t *testing.T) {
			e, d := startOnTestDisk(t, logSettings(c.fsync))
			e.write("RPUSH l a")
			d.fail(c.verb, "", syscall.ENOSPC)
			wantError(t, <-e.submit("RPUSH l b", "RPUSH l c"), syscall.ENOSPC.Error())
			e.await("a failed repair", func(s Status) bool { return s.LogFailed && s.Rewrite.Failures > 0 })
			wantError(t, <-e.submit("RPUSH l x"), "MISCONF Errors writing to the AOF file: No space left on device")
			e.command(func() {
				e.AppendLocked(1, bytes.Fields([]byte("PEXPIREAT other 1")))
				e.EndLocked()
				equal(t, e.DurableLocked(), e.AppendedLocked())
			})
			d.setHook(func(op string) error {
				if op == "sync appendonly.aof.1.incr.aof" {
					t.Error("the file that failed was synced again")
				}
				return nil
			})
			e.await("the repair", func(s Status) bool { return !s.LogFailed })
			e.write("RPUSH l d")
			e.awaitIdle()
			equal(t, e.afterKill().list("l"), "abcd")
		})
	}
}

func TestCloseRepairsAFailedLogOrSaysSo(t *testing.T) {
	for _, failing := range []string{"1.incr.aof", ""} {
		e, d := startOnTestDisk(t, logSettings(FsyncAlways))
		d.fail("write", failing, syscall.EIO)
		wantError(t, <-e.submit("RPUSH l a"), syscall.EIO.Error())
		if failing == "" {
			wantError(t, e.stop(), "closing the append-only log")
		} else {
			check(t, e.stop())
			equal(t, e.afterKill().list("l"), "a")
		}
	}
}

func TestCloseSyncs(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncNo))
	e.command(func() { e.AppendLocked(1, bytes.Fields([]byte("RPUSH l a"))) })
	check(t, e.stop())
	_, _, powerLost := d.afterCrash(e.dir)
	equal(t, start(t, powerLost.folder(t), logSettings(FsyncNo), quickDisk{}).list("l"), "a")
}

func TestTheLogIsTurnedOnAndOffAtRunTime(t *testing.T) {
	e, d := startOnTestDisk(t, defaultSettings())
	turn := func(on bool) { e.configure(func(s *Settings) { s.AppendOnly = on }) }
	e.write("RPUSH l a")
	reached, resume := d.stall(t, "create", "base.rdb")
	turn(true)
	<-reached
	e.write("RPUSH l b")
	turn(false)
	e.write("RPUSH l c")
	turn(true)
	resume()
	e.awaitIdle()
	e.write("RPUSH l d")
	turn(false)
	e.write("RPUSH l e")
	equal(t, e.afterKill().list("l"), "abcd")

	d.fail("create", "", syscall.EROFS)
	turn(true)
	e.await("the refusal", func(s Status) bool { return s.LogFailed })
	turn(false)
	e.write("RPUSH l f")
	e.awaitIdle()
	d.setHook(nil)
	turn(true)
	e.awaitIdle()
	equal(t, e.afterKill().list("l"), "abcdef")
}

func TestTheBacklogIsBounded(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncNo))
	reached, resume := d.stall(t, "write", "incr.aof")
	go e.submit("SET k v")
	<-reached
	var submitted atomic.Int32
	go func() {
		for range 20 {
			e.submit("SET k " + strings.Repeat("x", 1<<20))
			submitted.Add(1)
		}
	}()
	e.await("a full backlog", func(s Status) bool { return s.LogBuffered >= 16<<20 })
	equal(t, submitted.Load(), 15)
	resume()
	redistest.Eventually(t, "the rest", func() bool { return submitted.Load() == 20 })
}

// BenchmarkAcknowledgedWrite has each client wait for one write at a time.
func BenchmarkAcknowledgedWrite(b *testing.B) {
	for _, fsync := range []Fsync{FsyncEverysec, FsyncAlways} {
		for _, clients := range []int{1, 50} {
			b.Run(fmt.Sprintf("%v/clients=%d", fsync, clients), func(b *testing.B) {
				e := start(b, b.TempDir(), logSettings(fsync), nil)
				b.ResetTimer()
				var writers sync.WaitGroup
				var begun atomic.Int64
				for range clients {
					writers.Go(func() {
						for begun.Add(1) <= int64(b.N) {
							e.write("SET key value")
						}
					})
				}
				writers.Wait()
			})
		}
	}
}

func TestLoggingDoesNotAllocate(t *testing.T) {
	e := start(t, t.TempDir(), logSettings(FsyncNo), quickDisk{})
	args := bytes.Fields([]byte("SET key value"))
	allocations := testing.AllocsPerRun(200, func() {
		e.command(func() {
			e.AppendLocked(0, args)
			e.AppendLocked(1, args)
		})
		e.Flush()
	})
	equal(t, allocations, 0)
}
