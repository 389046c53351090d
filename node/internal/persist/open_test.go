package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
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
	whole, last := twoTransactions(t)
	log := whole[firstIncrement]
	replace := func(file, from, to string) func(image) {
		return func(f image) { f[file] = strings.Replace(f[file], from, to, 1) }
	}
	for want, damage := range map[string]func(image){
		fmt.Sprintf(`1.incr.aof: offset %d: expected '\*'`, last): func(f image) { f[firstIncrement] = log[:last] + "?" + log[last+1:] },
		fmt.Sprintf("1.incr.aof: offset %d: unknown command", len(log)): func(f image) {
			f[firstIncrement] += string(redistest.Encode("XADD", "s")) + "*1"
		},
		fmt.Sprintf("1.incr.aof: offset %d: the file ends", last): func(f image) {
			f[firstIncrement], f["appendonlydir/next"] = log[:len(log)-1], ""
			f[manifestFile] += "file next seq 2 type i\n"
		},
		`1.incr.aof: offset \d+: expected '\$'`:             replace(firstIncrement, "$5\r\nRPUSH", "?5\r\nRPUSH"),
		`1.incr.aof: offset \d+: the length of an argument`: replace(firstIncrement, "$5\r\nRPUSH", "$5000\r\nRPUSH"),
		`1.incr.aof: offset \d+: an argument of 5 bytes`:    replace(firstIncrement, "MULTI\r\n", "\x00\x00\x00\x00\x00\x00\x00"),
		"1.base.rdb: offset 27: wrong checksum":             replace(firstBase, "ctime", "mtime"),
		"1.base.rdb: ":                                      func(f image) { delete(f, firstBase) },
		"manifest: offset 0: malformed":                     func(f image) { f[manifestFile] = "junk\n" },
		"manifest is missing":                               func(f image) { delete(f, manifestFile) },
		`dump.rdb: offset \d+: wrong checksum`:              replace("dump.rdb", "\x01a\x01b", "\x01a\x01x"),
		"dump.rdb: offset 0: RDB version 99":                replace("dump.rdb", "REDIS0010", "REDIS0099"),
		`dump.rdb: offset \d+: key "l": .*99`:               replace("dump.rdb", "\x01\x01l", "\x63\x01l"),
	} {
		files, settings := maps.Clone(whole), logSettings(FsyncAlways)
		if strings.HasPrefix(want, "dump.rdb") {
			settings.AppendOnly, settings.Save = false, Rules{{1, 1}}
		}
		files["temp-dump.rdb"], files["appendonlydir/appendonly.aof.7.base.rdb"] = "left", "over"
		damage(files)
		dir := files.folder(t)
		if _, err := tryStart(t, dir, settings, nil); err == nil || !regexp.MustCompile(regexp.QuoteMeta(dir)+".*"+want).MatchString(err.Error()) {
			t.Errorf("got error %v, want %s", err, want)
		}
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
		equal(t, capture(t, e.dir)["appendonly.aof"], "")
	}
}

func TestTheSingleFileOutlivesAFailureToBuildTheLog(t *testing.T) {
	files, d := image{"appendonly.aof": string(redistest.Encode("RPUSH", "l", "a"))}, newTestDisk()
	dir := files.folder(t)
	d.fail("rename", "manifest", syscall.ENOSPC)
	_, err := tryStart(t, dir, logSettings(FsyncAlways), d)
	wantError(t, err, "no space")
	equal(t, maps.Equal(capture(t, dir), files), true)
}

func TestARewriteRemovesTheOldBaseWhateverItsName(t *testing.T) {
	for _, name := range []string{"appendonly.aof", "restored.rdb"} {
		files, _ := twoTransactions(t)
		files["appendonlydir/"+name] = files[firstBase]
		files[manifestFile] = strings.Replace(files[manifestFile], "appendonly.aof.1.base.rdb", name, 1)
		e := start(t, files.folder(t), logSettings(FsyncAlways), quickDisk{})
		equal(t, capture(t, e.dir)["appendonlydir/"+name], files[firstBase])
		e.ask(e.RewriteLocked, Now)
		e.awaitIdle()
		equal(t, capture(t, e.dir)["appendonlydir/"+name], "")
		equal(t, e.afterKill().list("l"), "abc")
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
	e := start(t, files.folder(t), defaultSettings(), nil)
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
	fromDump := start(t, e.dir, defaultSettings(), nil)
	equal(t, fromDump.list("l"), "")
	equal(t, fromDump.status().KeysExpired, 1)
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

func TestOpenRefusesPaths(t *testing.T) {
	options := Options{Files: defaultFiles(t.TempDir())}
	options.Files.DBFilename = "../dump.rdb"
	_, err := Open(t.Context(), options)
	wantError(t, err, "dbfilename")
}

// cancellingData ends a context at one stage of a start.
type cancellingData struct {
	mapData
	stage  string
	cancel func()
}

func (d cancellingData) reach(stage string) {
	if stage == d.stage {
		d.cancel()
	}
}

func (d cancellingData) Restore(entry rdb.Entry) error {
	d.reach("restore")
	return d.mapData.Restore(entry)
}

func (d cancellingData) Apply(db int, args [][]byte) error {
	d.reach("apply")
	return d.mapData.Apply(db, args)
}

func TestACancelledStartSaysSoAndChangesNothing(t *testing.T) {
	torn, _ := twoTransactions(t)
	torn[firstIncrement] += "*1"
	for _, c := range []struct {
		stage string
		files image
	}{
		{"before", image{}}, {"before", torn}, {"apply", torn},
		{"restore", image{"dump.rdb": torn["dump.rdb"]}}, {"apply", image{"appendonly.aof": torn[firstIncrement]}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		data, dir := cancellingData{mapData{}, c.stage, cancel}, c.files.folder(t)
		data.reach("before")
		_, err := Open(ctx, Options{Files: defaultFiles(dir), Settings: logSettings(FsyncAlways), Lock: new(sync.Mutex), Data: data, Logger: zap.NewNop()})
		if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "offset") {
			t.Errorf("%s: got %v", c.stage, err)
		}
		equal(t, maps.Equal(capture(t, dir), c.files), true)
	}
}

func TestCloseSavesOnlyIfTheLoadedSnapshotLacksSomething(t *testing.T) {
	files, _ := twoTransactions(t)
	settings := defaultSettings()
	settings.Save = Rules{{3600, 1}}
	for want, meanwhile := range map[string]func(*engine){
		"":     func(*engine) {},
		"abcd": func(e *engine) { e.write("RPUSH l d") },
		"abc":  func(e *engine) { check(t, os.Remove(e.files.dump())) },
	} {
		e := start(t, image{"dump.rdb": files["dump.rdb"]}.folder(t), settings, quickDisk{})
		meanwhile(e)
		check(t, e.stop())
		equal(t, e.loadedDumpIsInPlace(), want == "")
		equal(t, e.dumped(), cmp.Or(want, "abc"))
	}
}
