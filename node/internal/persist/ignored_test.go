package persist

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// withNewest writes the files to a folder, one of them as the last to have changed.
func withNewest(t *testing.T, files image, newest string) string {
	dir, at := files.folder(t), time.Now().Add(-time.Hour)
	for name := range files {
		if name != newest {
			check(t, os.Chtimes(filepath.Join(dir, name), at, at))
		}
	}
	return dir
}

func (e *engine) loggedErrors() int { return e.logs.FilterLevelExact(zap.ErrorLevel).Len() }

func TestTheFileThatIsNotLoadedIsReportedIfItIsNewerAndDiffers(t *testing.T) {
	same, last := twoTransactions(t)
	logOf := func(log string) image {
		return image{"dump.rdb": same["dump.rdb"], manifestFile: same[manifestFile], firstBase: same[firstBase], firstIncrement: log}
	}
	log := same[firstIncrement]
	singleFile := func(log string) image { return image{"dump.rdb": same["dump.rdb"], "appendonly.aof": log} }
	damaged := logOf(log)
	damaged["dump.rdb"] = "REDIS0012"
	for name, c := range map[string]struct {
		files        image
		newest       string
		appendOnly   bool
		loggedErrors int
	}{
		"a newer snapshot with more":         {logOf(log[:last]), "dump.rdb", true, 1},
		"a newer snapshot with less":         {logOf(log + string(redistest.Encode("RPUSH", "m", "a"))), "dump.rdb", true, 1},
		"a newer snapshot that is damaged":   {damaged, "dump.rdb", true, 1},
		"a newer snapshot with the same":     {same, "dump.rdb", true, 0},
		"the same but for an expired key":    {logOf(log + string(redistest.Encode("RPUSH", "m", "a")) + string(redistest.Encode("PEXPIREAT", "m", "5"))), "dump.rdb", true, 0},
		"an older snapshot":                  {logOf(log[:last]), firstIncrement, true, 0},
		"a single file and a newer snapshot": {singleFile(log[:last]), "dump.rdb", true, 1},
		"a single file with the same":        {singleFile(log), "dump.rdb", true, 0},
		"a newer log":                        {same, firstIncrement, false, 1},
		"a newer single file":                {singleFile(log), "appendonly.aof", false, 1},
		"an older log":                       {same, "dump.rdb", false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			settings := defaultSettings()
			settings.AppendOnly = c.appendOnly
			e := start(t, withNewest(t, c.files, c.newest), settings, quickDisk{})
			equal(t, e.loggedErrors(), c.loggedErrors)
			kept, err := filepath.Glob(filepath.Join(e.dir, "dump.rdb.ignored-*"))
			check(t, err)
			equal(t, len(kept) == 1, c.appendOnly && c.loggedErrors == 1)
		})
	}
}

func TestANewerLogThatWasNotLoadedOutlivesItsReplacement(t *testing.T) {
	files, _ := twoTransactions(t)
	e := start(t, withNewest(t, files, firstIncrement), defaultSettings(), quickDisk{})
	e.configure(func(s *Settings) { s.AppendOnly = true })
	e.awaitIdle()
	equal(t, exists(filepath.Join(e.dir, firstIncrement)), false)
	for _, name := range []string{manifestFile, firstBase, firstIncrement} {
		kept, err := filepath.Glob(filepath.Join(e.dir, filepath.Dir(name), "ignored-*", filepath.Base(name)))
		check(t, err)
		equal(t, len(kept), 1)
		content, err := os.ReadFile(kept[0])
		check(t, err)
		equal(t, string(content), files[name])
	}
}

func TestASnapshotThatMissedTheLastWritesIsNotTakenForNewer(t *testing.T) {
	e, d := startOnTestDisk(t, logSettings(FsyncAlways))
	reached, resume := d.stall(t, "write", "temp-dump.rdb")
	e.ask(e.BackgroundSaveLocked, Now)
	<-reached
	e.write("RPUSH l a")
	earlier := time.Now().Add(-time.Hour)
	for _, name := range []string{manifestFile, firstBase, firstIncrement} {
		check(t, os.Chtimes(filepath.Join(e.dir, name), earlier, earlier))
	}
	resume()
	e.awaitIdle()
	check(t, e.stop())
	equal(t, start(t, e.dir, logSettings(FsyncAlways), quickDisk{}).loggedErrors(), 0)
}

func TestOnlyTheOrderOfAListCountsInAComparison(t *testing.T) {
	d := newDigester()
	elements := []rdb.Element{{Name: "a", Value: "1"}, {Name: "b", Score: 2}}
	reversed := slices.Clone(elements)
	slices.Reverse(reversed)
	for _, of := range []rdb.Type{rdb.List, rdb.Set, rdb.Hash, rdb.SortedSet} {
		equal(t, d.ofEntry(rdb.Entry{Type: of, Elements: elements}) == d.ofEntry(rdb.Entry{Type: of, Elements: reversed}), of != rdb.List)
	}
	sums := map[uint64]bool{}
	entries := []rdb.Entry{
		{}, {Key: rdb.Key{DB: 1}}, {Key: rdb.Key{Name: "k"}}, {Key: rdb.Key{Deadline: 1}}, {Value: []byte("v")},
		{Type: rdb.Hash, Elements: []rdb.Element{{Name: "a"}}}, {Type: rdb.Hash, Elements: []rdb.Element{{Name: "a", Value: "1"}}},
		{Type: rdb.SortedSet, Elements: []rdb.Element{{Name: "a"}}}, {Type: rdb.SortedSet, Elements: []rdb.Element{{Name: "a", Score: 1}}},
	}
	for _, entry := range entries {
		sums[d.ofEntry(entry)] = true
	}
	equal(t, len(sums), len(entries))
}
