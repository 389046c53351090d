package persist

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// pairs writes transactions that each add to two lists, and counts those that
// were acknowledged.
type pairs struct {
	*engine
	acknowledged atomic.Int32
}

func (p *pairs) add() {
	if <-p.submit("RPUSH left x", "RPUSH right x") == nil {
		p.acknowledged.Add(1)
	}
}

// crash is the disk at one moment, and what had been acknowledged by then.
type crash struct {
	before       string
	files        image
	acknowledged int
}

func (p *pairs) crashes(d *testDisk, op string, fsync Fsync) []crash {
	acknowledged := int(p.acknowledged.Load())
	killed, namesEarly, namesLate := d.afterCrash(p.dir)
	surviving := acknowledged
	if fsync != FsyncAlways {
		surviving = 0
	}
	return []crash{{op, killed, acknowledged}, {op, namesEarly, surviving}, {op, namesLate, surviving}}
}

func (c crash) verify(t *testing.T, atMost int) {
	t.Helper()
	e, err := tryStart(t, c.files.folder(t), logSettings(FsyncAlways), quickDisk{})
	if err != nil {
		t.Fatalf("crash before %q: %v", c.before, err)
	}
	if left, right := len(e.list("left")), len(e.list("right")); left != right || left < c.acknowledged || left > atMost {
		t.Fatalf("crash before %q: %d and %d items, of %d acknowledged", c.before, left, right, c.acknowledged)
	}
	check(t, e.stop())
	if files := capture(t, e.dir); len(files) != 4 {
		t.Fatalf("crash before %q: %d files, want a lock, a manifest, a base and an increment", c.before, len(files))
	}
}

func TestACrashAtAnyStepOfARewriteLosesNothing(t *testing.T) {
	for _, fsync := range []Fsync{FsyncAlways, FsyncNo} {
		e, d := startOnTestDisk(t, logSettings(fsync))
		p := &pairs{engine: e}
		var mu sync.Mutex
		var crashes []crash
		d.setHook(func(op string) error {
			// Write between all steps but those that a write itself waits for.
			if !strings.HasSuffix(op, "incr.aof") {
				p.add()
			}
			mu.Lock()
			defer mu.Unlock()
			crashes = append(crashes, p.crashes(d, op, fsync)...)
			return nil
		})
		e.ask(e.RewriteLocked, Now)
		e.awaitIdle()
		p.add()
		equal(t, e.status().Rewrite.Failures, 0)
		check(t, e.stop())
		for _, c := range append(crashes, p.crashes(d, "the end", fsync)...) {
			c.verify(t, int(p.acknowledged.Load()))
		}
	}
}

func TestACrashWhileTheFirstLogIsBuiltKeepsTheDump(t *testing.T) {
	files, _ := twoTransactions(t)
	dir, d := image{"dump.rdb": files["dump.rdb"]}.folder(t), newTestDisk()
	var crashes []image
	d.setHook(func(string) error {
		killed, namesEarly, namesLate := d.afterCrash(dir)
		crashes = append(crashes, killed, namesEarly, namesLate)
		return nil
	})
	check(t, start(t, dir, logSettings(FsyncAlways), d).stop())
	for _, left := range crashes {
		left["dump.rdb"] = files["dump.rdb"]
		equal(t, start(t, left.folder(t), logSettings(FsyncAlways), quickDisk{}).list("l"), "abc")
	}
}

func TestAFailureAtAnyStepOfARewriteLosesNothing(t *testing.T) {
	for failing, reached := int32(1), true; reached; failing++ {
		e, d := startOnTestDisk(t, logSettings(FsyncAlways))
		p := &pairs{engine: e}
		var step atomic.Int32
		d.setHook(func(op string) error {
			if strings.HasSuffix(op, "base.rdb") || matches(op, "rename", "") {
				p.add()
			}
			if !strings.HasSuffix(op, "1.incr.aof") && step.Add(1) == failing {
				return syscall.EIO
			}
			return nil
		})
		e.ask(e.RewriteLocked, Now)
		e.awaitIdle()
		reached = step.Load() >= failing
		d.setHook(nil)
		crashes := p.crashes(d, fmt.Sprint("the repair of step ", failing), FsyncAlways)
		e.await("the repair", func(s Status) bool { return !s.LogFailed })
		p.add()
		for _, c := range append(crashes, p.crashes(d, "the end", FsyncAlways)...) {
			c.verify(t, len(e.list("left")))
		}
	}
}

func TestAFailedRewriteLeavesTheLogRunning(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	d.fail("write", "base.rdb", syscall.ENOSPC)
	e.ask(e.RewriteLocked, Now)
	e.awaitIdle()
	equal(t, e.status().Rewrite.Failures, 1)
	e.write("RPUSH l a")
	equal(t, len(capture(t, e.dir)), 4)
	equal(t, e.afterKill().list("l"), "a")
}

func TestConcurrentWritersAcrossRewrites(t *testing.T) {
	for _, fsync := range []Fsync{FsyncAlways, FsyncEverysec} {
		p := &pairs{engine: start(t, t.TempDir(), logSettings(fsync), quickDisk{})}
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				for range 300 {
					p.add()
					p.ask(p.RewriteLocked, Now)
				}
			})
		}
		writers.Wait()
		p.awaitIdle()
		crash{"the end", capture(t, p.dir), 2400}.verify(t, 2400)
	}
}

func TestALogThatOutgrowsItsBaseIsRewritten(t *testing.T) {
	settings := logSettings(FsyncNo)
	settings.AutoAOFRewriteMinSize = 1000
	e := start(t, t.TempDir(), settings, quickDisk{})
	for range 50 {
		e.write("SET key value")
	}
	e.await("the rewrite", func(s Status) bool { return s.Rewrite.Runs > 0 && s.LogSize < 1000 })
	equal(t, settings.hasGrownEnough(1000, 10), false)
	equal(t, settings.hasGrownEnough(3999, 2000), false)
	equal(t, settings.hasGrownEnough(4000, 2000), true)
	settings.AutoAOFRewritePercentage = 0
	equal(t, settings.hasGrownEnough(4000, 10), false)
}

func TestWhileTheManifestChangesAWriteWaitsForBothLogs(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	renaming, rename := d.stall(t, "rename", "manifest")
	e.ask(e.RewriteLocked, Now)
	<-renaming
	syncing, finishSync := d.stall(t, "sync", "2.incr.aof")
	first := e.submit("RPUSH l a")
	<-syncing
	second := e.submit("RPUSH l b") // makes the journal look at its positions again
	equal(t, len(first), 0)
	finishSync()
	rename()
	check(t, <-first)
	check(t, <-second)
}
