package keyspace

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

type modelKey struct {
	text     string
	deadline int64
}

func stringsOf(snapshot *Snapshot) map[string]modelKey {
	keys := map[string]modelKey{}
	for record := range snapshot.Records(0) {
		keys[record.Key] = modelKey{string(record.Bytes), record.Deadline}
	}
	return keys
}

func TestStringsOfEverySizeFollowAModelUnderSnapshots(t *testing.T) {
	store, model, random := New(nil), map[string]modelKey{}, rand.New(rand.NewPCG(3, 4))
	db := store.DB(0)
	size := func() int { return random.IntN([]int{4, 40, 300, 700}[random.IntN(4)]) }
	text := func() []byte { return bytes.Repeat([]byte{byte(random.Uint32())}, size()) }
	pick := func() string {
		n := random.IntN(3000)
		return strings.Repeat(fmt.Sprint(n, ":"), []int{1, 1, 1, 30, 60}[n%5]*min(n, 1))
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	for step := range 120_000 {
		name, other := pick(), pick()
		key := []byte(name)
		before, found := model[name]
		value := db.Lookup(key, ForReading)
		if found != (value != nil) || found && (modelKey{string(value.Bytes()), value.Deadline()}) != before {
			t.Fatalf("step %d: %q holds %v, want %v", step, name, value, before)
		}
		switch action := random.IntN(8); {
		case action == 0 || step/20_000%2 == 1 && action < 6:
			db.Delete(key)
			delete(model, name)
		case action == 1:
			added := text()
			db.Append(key, added)
			model[name] = modelKey{before.text + string(added), before.deadline}
		case action == 2:
			at := size()
			db.EditString(key, at+1)[at] = 'x'
			padded := before.text + string(make([]byte, max(at+1-len(before.text), 0)))
			model[name] = modelKey{padded[:at] + "x" + padded[at+1:], before.deadline}
		case action == 3 && found && name != other:
			db.Rename(key, []byte(other))
			model[other] = before
			delete(model, name)
		case action == 4 && found && name != other:
			db.Copy(key, db, []byte(other))
			model[other] = before
		default:
			now := modelKey{string(text()), int64(random.IntN(2) * (1 + random.IntN(100)))}
			db.SetString(key, []byte(now.text), now.deadline)
			model[name] = now
		}
		if step%3000 == 0 {
			snapshot, want := store.Snapshot(), maps.Clone(model)
			readers.Go(func() {
				if !maps.Equal(stringsOf(snapshot), want) {
					t.Errorf("the snapshot of step %d has changed", step)
				}
			})
		}
	}
	store.SetTime(51)
	store.ExpireDue(len(model))
	maps.DeleteFunc(model, func(_ string, k modelKey) bool { return k.deadline != NoDeadline && k.deadline < 51 })
	if !maps.Equal(stringsOf(store.Snapshot()), model) {
		t.Error("other keys have expired than were due")
	}
	for name := range model {
		db.Delete([]byte(name))
	}
	if store.Memory() != 0 || db.Len() != 0 || db.Expiring() != 0 {
		t.Errorf("%d keys, %d deadlines and %d bytes are left", db.Len(), db.Expiring(), store.Memory())
	}
}

func TestAValueOutlastsChangesToOtherKeys(t *testing.T) {
	db := New(nil).DB(0)
	for i := range 200 {
		db.SetString(name(i), name(i), NoDeadline)
	}
	value := db.Lookup(name(199), ForReading)
	for i := range 199 {
		db.Delete(name(i))
		db.SetString(name(1000+i), name(i), NoDeadline)
	}
	if got := string(value.Bytes()); got != "n199" {
		t.Errorf("got %q", got)
	}
}

func TestReadsAndRewritesDoNotAllocate(t *testing.T) {
	db, key := New(nil).DB(0), []byte("key")
	for _, text := range [][]byte{[]byte("short"), make([]byte, 1000)} {
		if n := testing.AllocsPerRun(100, func() {
			db.SetString(key, text, NoDeadline)
			db.EditString(key, 1)[0] = db.Lookup(key, ForReading).Bytes()[1]
		}); n != 0 {
			t.Errorf("%d bytes: %v allocations", len(text), n)
		}
	}
}
