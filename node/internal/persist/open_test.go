package persist

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	manifestFile   = "appendonlydir/appendonly.aof.manifest"
	firstBase      = "appendonlydir/appendonly.aof.1.base.rdb"
	firstIncrement = "appendonlydir/appendonly.aof.1.incr.aof"
)

// twoTransactions returns a folder with a snapshot and a log, and the offset in
// the log of the last transaction.
func twoTransactions(t *testing.T) (files image, last int) {
	e := start(t, t.TempDir(), logSettings(FsyncAlways), quickDisk{})
	e.write("RPUSH l a")
	last = len(capture(t, e.dir)[firstIncrement])
	e.write("RPUSH l b", "RPUSH l c")
	check(t, e.save())
	check(t, e.stop())
	files = capture(t, e.dir)
	delete(files, "grapevine.lock")
	return files, last
}

func TestATailCutAtAnyByteLosesOnlyItsTransaction(t *testing.T) {
	files, last := twoTransactions(t)
	log := files[firstIncrement]
	for cut := last; cut <= len(log); cut++ {
		for _, zeros := range []int{0, 5000} {
			files[firstIncrement] = log[:cut] + strings.Repeat("\x00", zeros)
			e := start(t, files.folder(t), logSettings(FsyncAlways), quickDisk{})
			torn := zeros > 0 || (cut > last && cut < len(log))
			equal(t, e.logs.FilterMessageSnippet("torn tail").Len() == 1, torn)
			e.write("RPUSH l z")
			want := "az"
			if cut == len(log) {
				want = "abcz"
			}
			equal(t, e.afterKill().list("l"), want)
		}
	}
}

func TestDamageStopsTheStartAndChangesNothing(t *testing.T) {
	sound, last := twoTransactions(t)
	log := sound[firstIncrement]
	for want, damage := range map[string]func(image){
		fmt.Sprintf("1.incr.aof: offset %d: expected '*'", last): func(f image) { f[firstIncrement] = log[:last] + "?" + log[last+1:] },
		fmt.Sprintf("1.incr.aof: offset %d: unknown command", len(log)): func(f image) {
			f[firstIncrement] += string(redistest.Encode("XADD", "s")) + "*1"
		},
		fmt.Sprintf("1.incr.aof: offset %d: the file ends", last): func(f image) {
			f[firstIncrement], f["appendonlydir/next"] = log[:len(log)-1], ""
			f[manifestFile] += "file next seq 2 type i\n"
		},
		"1.base.rdb: offset 27: wrong checksum": func(f image) { f[firstBase] = strings.Replace(f[firstBase], "ctime", "mtime", 1) },
		"1.base.rdb: ":                          func(f image) { delete(f, firstBase) },
		"manifest: offset 0: malformed":         func(f image) { f[manifestFile] = "junk\n" },
		"manifest is missing":                   func(f image) { delete(f, manifestFile) },
	} {
		files := maps.Clone(sound)
		files["temp-dump.rdb"], files["appendonlydir/appendonly.aof.7.base.rdb"] = "left", "over"
		damage(files)
		dir := files.folder(t)
		_, err := tryStart(t, dir, logSettings(FsyncAlways), nil)
		wantError(t, err, want)
		equal(t, maps.Equal(capture(t, dir), files), true)
	}
}

func TestTheFirstLogIsBuiltFromOlderFiles(t *testing.T) {
	files, _ := twoTransactions(t)
	singleFile := files["dump.rdb"] + string(redistest.Encode("SELECT", "1")) + string(redistest.Encode("RPUSH", "l", "d"))
	for want, older := range map[string]image{
		"abc":  {"dump.rdb": files["dump.rdb"]},
		"abcd": {"dump.rdb": files["dump.rdb"], "appendonly.aof": singleFile},
	} {
		e := start(t, older.folder(t), logSettings(FsyncEverysec), nil)
		e.write("RPUSH l z")
		equal(t, e.afterKill().list("l"), want+"z")
	}
}

func TestHistoryIsRemovedNotLoaded(t *testing.T) {
	files, _ := twoTransactions(t)
	files["appendonlydir/old"], files["appendonlydir/notes"] = "junk", "mine"
	files[manifestFile] += "file old seq 1 type h\n"
	e := start(t, files.folder(t), logSettings(FsyncAlways), nil)
	equal(t, e.list("l"), "abc")
	left := capture(t, e.dir)
	equal(t, left["appendonlydir/old"]+left["appendonlydir/notes"], "mine")
}

func TestWithPersistenceOffADumpLoadsAndNothingIsWritten(t *testing.T) {
	files, _ := twoTransactions(t)
	e := start(t, files.folder(t), DefaultSettings(), nil)
	e.write("RPUSH l z")
	equal(t, e.list("l"), "abcz")
	check(t, e.stop())
	equal(t, maps.Equal(capture(t, e.dir), files), true)
}

func TestExpiredKeysAreDroppedFromADumpButNotFromABase(t *testing.T) {
	e := start(t, t.TempDir(), logSettings(FsyncAlways), quickDisk{})
	e.write("RPUSH l a", "PEXPIREAT l 5")
	check(t, e.save())
	e.ask(e.RewriteLocked, Now)
	e.awaitIdle()
	e.write("PEXPIREAT l 99999999999999")
	equal(t, e.afterKill().list("l"), "a")
	fromDump := start(t, e.dir, DefaultSettings(), nil)
	equal(t, fromDump.list("l"), "")
	equal(t, fromDump.status().KeysExpired, 1)
}

func TestTwoNodesCannotPersistToOneFolder(t *testing.T) {
	first := start(t, t.TempDir()+"/new/folder", logSettings(FsyncAlways), nil)
	_, err := tryStart(t, first.dir, logSettings(FsyncAlways), nil)
	wantError(t, err, "another node")
	second := start(t, first.dir, DefaultSettings(), nil)
	wantError(t, second.save(), "ERR", "another node")
	check(t, first.stop())
	check(t, second.save())
}

func TestALongLoadLogsItsProgress(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	l := loader{ctx: t.Context(), logger: zap.New(core)}
	check(t, l.read(image{"file": "1234"}.folder(t)+"/file", func(file *loadingFile) error {
		file.reported = time.Now().Add(-progressPeriod)
		_, err := file.section(3, 4).ReadByte()
		return err
	}))
	equal(t, logs.FilterMessage("still loading").FilterField(zap.Int64("percent", 75)).Len(), 1)
}

func TestOpenRefusesPathsAndCanBeCancelled(t *testing.T) {
	files, _ := twoTransactions(t)
	options := Options{Files: DefaultFiles(files.folder(t)), Lock: new(sync.Mutex), Data: mapData{}, Logger: zap.NewNop()}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Open(ctx, options)
	wantError(t, err, context.Canceled.Error())
	options.Files.DBFilename = "../dump.rdb"
	_, err = Open(t.Context(), options)
	wantError(t, err, "dbfilename")
}
