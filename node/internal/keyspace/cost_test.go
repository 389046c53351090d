package keyspace

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMemoryIsGivenBackAsElementsGo(t *testing.T) {
	const size, left = 50_000, 500
	store, list, set, sorted, hash := New(nil), new(List), new(Set), new(SortedSet), new(Hash)
	for kind, c := range map[string]struct{ add, remove func(name []byte) }{
		"keys": {func(name []byte) { store.DB(0).SetString(name, name, 5) }, func(name []byte) { store.DB(0).Delete(name) }},
		"list": {func(name []byte) { list.Push(Tail, name) }, func([]byte) { list.Pop(Head) }},
		"set":  {func(name []byte) { set.Add(name) }, func(name []byte) { set.Remove(name) }},
		"zset": {func(name []byte) { sorted.Set(name, 1) }, func([]byte) { sorted.RemoveRange(0, 1) }},
		"hash": {func(name []byte) { hash.Set(name, name) }, func(name []byte) { hash.Remove(name) }},
	} {
		empty := liveHeap()
		for i := range size {
			c.add([]byte(strconv.Itoa(i)))
		}
		full := liveHeap() - empty
		for i := range size - left {
			c.remove([]byte(strconv.Itoa(i)))
		}
		if kept := liveHeap() - empty; kept > full/20 {
			t.Errorf("%s: a hundredth of the elements keeps %d of %d bytes", kind, kept, full)
		}
		runtime.KeepAlive(c)
	}
}

func TestLongNamesUseUpAStepOfExpirySooner(t *testing.T) {
	store := New(nil)
	for i := range 10 {
		store.DB(0).SetString([]byte(strings.Repeat("k", 1<<20)+strconv.Itoa(i)), nil, 1)
	}
	store.SetTime(2)
	if more := store.ExpireDue(100); !more || store.DB(0).Len() != 9 {
		t.Errorf("one step left %d keys", store.DB(0).Len())
	}
}

func TestRemovingAFieldMovesOneOtherIfNamesAreLong(t *testing.T) {
	for size, want := range map[int]string{64: "bcd", orderedNameBytes: "dbc"} {
		var hash Hash
		for _, letter := range "abcd" {
			hash.Set([]byte(strings.Repeat(string(letter), size)), nil)
		}
		hash.Remove([]byte(strings.Repeat("a", size)))
		order := ""
		for field := range hash.Elements() {
			order += field.Name[:1]
		}
		if order != want {
			t.Errorf("with names of %d bytes the order is %s", size, order)
		}
	}
}

func TestRemoveRangeKeepsTheRestInRank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var set SortedSet
	var want []string
	for i := range 2000 {
		want = append(want, strconv.Itoa(i))
		set.Set([]byte(want[i]), float64(i))
	}
	for len(want) > 0 {
		start := random.IntN(len(want))
		end := start + random.IntN(min(100, len(want)-start)+1)
		set.RemoveRange(start, end)
		want = slices.Delete(want, start, end)
		for i, member := range want {
			if rank, found := set.Rank([]byte(member)); !found || rank != i || set.Len() != len(want) {
				t.Fatalf("%s has rank %d of %d, want %d of %d", member, rank, set.Len(), i, len(want))
			}
		}
	}
	if set.used != tableOverhead {
		t.Errorf("an empty set counts %d bytes", set.used)
	}
}
