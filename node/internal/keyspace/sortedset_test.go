package keyspace

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace/ranked"
)

func TestNewScoresInASmallSortedSetLeaveItsSnapshotsAndCopies(t *testing.T) {
	store, random := New(nil), rand.New(rand.NewPCG(3, 4))
	db, scores := store.DB(0), map[string]float64{}
	rescore := func() {
		member := name(random.IntN(100))
		score := [...]float64{0, float64(random.IntN(9) - 4), float64(random.IntN(1 << 30)), random.NormFloat64()}[random.IntN(4)]
		scores[string(member)] = score
		edit(db, "z", func(z *SortedSet) { z.Set(member, score) })
	}
	inOrder := func(key string) []ranked.Item {
		z := Open[SortedSet](db, []byte(key), Quietly)
		return slices.Collect(z.Range(0, z.Len(), false))
	}
	check := func(key string, want map[string]float64) {
		t.Helper()
		items, got := inOrder(key), map[string]float64{}
		for i, item := range items {
			if got[item.Member] = item.Score; i > 0 && !items[i-1].Before(item) {
				t.Fatalf("%s is out of order: %v", key, items)
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("%s is %v, want %v", key, got, want)
		}
	}
	for range 200 {
		rescore()
		db.Copy([]byte("z"), db, []byte("copy"))
		copied := maps.Clone(scores)
		rescore()
		snapshot := store.Snapshot()
		saved := contents(snapshot)
		for range 10 {
			rescore()
			check("z", scores)
		}
		if check("copy", copied); !maps.Equal(contents(snapshot), saved) {
			t.Fatal("a snapshot has changed")
		}
	}
}

func TestANewScoreOfTheSameSizeAllocatesNothing(t *testing.T) {
	var z SortedSet
	for i := range 100 {
		z.Set(name(i), float64(i)+0.1)
	}
	member, score := name(7), 0.0
	if n := testing.AllocsPerRun(100, func() { score++; z.Set(member, score) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
