package keyspace

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

func name(i int) []byte { return strconv.AppendInt([]byte("n"), int64(i), 10) }

func edit[C any, P Pointer[C]](db *DB, key string, change func(P)) {
	collection := Open[C, P](db, []byte(key), ForWriting)
	change(collection)
	db.Commit([]byte(key), collection, Event{}, nil)
}

// writers add, or else change or remove, the i-th key or element.
var writers = []struct {
	name  string
	write func(db *DB, i int, add bool)
}{
	{"keys", func(db *DB, i int, add bool) {
		switch {
		case add:
			db.SetString(name(i), name(i+db.Len()), int64(i%2*(i+1)))
		case i%2 == 0:
			db.Append(name(i), []byte("+"))
		default:
			db.Delete(name(i))
		}
	}},
	{"hash", func(db *DB, i int, add bool) {
		edit(db, "hash", func(h *Hash) {
			if add || !h.Remove(name(i)) {
				h.Set(name(i), name(h.Len()))
			}
		})
	}},
	{"set", func(db *DB, i int, add bool) {
		edit(db, "set", func(s *Set) {
			if add || !s.Remove(name(i)) {
				s.Add(name(i))
			}
		})
	}},
	{"zset", func(db *DB, i int, add bool) {
		edit(db, "zset", func(z *SortedSet) {
			if add || !z.Remove(name(i)) {
				z.Set(name(i), float64(z.Len()))
			}
		})
	}},
	{"list", func(db *DB, i int, add bool) {
		edit(db, "list", func(l *List) {
			switch end := End(i%2 == 0); {
			case add || l.Len() == 0:
				l.Push(end, name(i))
			case i%3 == 0:
				l.Set(i%l.Len(), name(i))
			default:
				l.Pop(end)
			}
		})
	}},
}

func contents(snapshot *Snapshot) map[string]string {
	keys := map[string]string{}
	for db := range DefaultDatabases {
		for record := range snapshot.Records(db) {
			text := fmt.Sprint(db, record.Type(), record.Deadline, string(record.Bytes))
			if record.Collection != nil {
				text += fmt.Sprint(record.Collection.Len(), slices.Collect(record.Collection.Elements()))
			}
			keys[record.Key] = text
		}
	}
	return keys
}

func TestSnapshotsHoldStillUnderWrites(t *testing.T) {
	store, random := New(nil), rand.New(rand.NewPCG(1, 2))
	var readers sync.WaitGroup
	var checks []func()
	for round := range 8 {
		for range 2500 {
			for _, writer := range writers {
				writer.write(store.DB(0), random.IntN(12000), random.IntN(8) >= round)
			}
		}
		snapshot := store.Snapshot()
		want := contents(snapshot)
		check := func() {
			if !maps.Equal(contents(snapshot), want) || snapshot.Len(0) != len(want) {
				t.Errorf("snapshot %d has changed", round)
			}
		}
		readers.Go(check)
		checks = append(checks, check)
	}
	store.FlushAll()
	readers.Wait()
	for _, check := range checks {
		check()
	}
}

func TestRestore(t *testing.T) {
	store := New(func(change *Change) { t.Errorf("loading announced %v", change) })
	store.SetLoading(true)
	db, list := store.DB(3), new(List)
	list.Push(Tail, []byte("a"))
	for _, record := range []Record{{Key: "s", Bytes: []byte("v"), Deadline: 5}, {Key: "l", Collection: list}, {Key: "empty", Collection: new(Set)}} {
		if err := db.Restore(record); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Restore(Record{Key: "s"}); !errors.Is(err, ErrDuplicateKey) {
		t.Errorf("restoring a key twice: %v", err)
	}
	edit(db, "l", func(l *List) { l.Push(Tail, []byte("b")) })
	snapshot := store.Snapshot()
	want := map[string]string{"s": "3 string 5v", "l": "3 list 02 [{a  0} {b  0}]"}
	if got := contents(snapshot); !maps.Equal(got, want) || snapshot.Expiring(3) != 1 {
		t.Errorf("got %q, with %d expiring", got, snapshot.Expiring(3))
	}
}

// BenchmarkSnapshotPause takes snapshots of a million keys or elements, and
// writes all over them while each is read. It reports the longest that taking a
// snapshot or one write lasted, and the estimate of memory over the real heap.
func BenchmarkSnapshotPause(b *testing.B) {
	const size = 1_000_000
	for _, writer := range writers {
		b.Run(writer.name, func(b *testing.B) {
			store, empty := New(nil), liveHeap()
			for i := range size {
				writer.write(store.DB(0), i, true)
			}
			accuracy := float64(store.Memory()) / float64(liveHeap()-empty)
			var taking, writing time.Duration
			for b.Loop() {
				start := time.Now()
				snapshot := store.Snapshot()
				taking = max(taking, time.Since(start))
				var reader sync.WaitGroup
				reader.Go(func() { readAll(snapshot) })
				for i := range 50_000 {
					start := time.Now()
					writer.write(store.DB(0), rand.IntN(size), i%2 == 0)
					writing = max(writing, time.Since(start))
				}
				reader.Wait()
			}
			b.ReportMetric(taking.Seconds()*1000, "longest-snapshot-ms")
			b.ReportMetric(writing.Seconds()*1000, "longest-write-ms")
			b.ReportMetric(accuracy, "estimate/heap")
		})
	}
}

func readAll(snapshot *Snapshot) {
	for record := range snapshot.Records(0) {
		if record.Collection != nil {
			for element := range record.Collection.Elements() {
				runtime.KeepAlive(element)
			}
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
