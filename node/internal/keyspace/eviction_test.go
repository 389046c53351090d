package keyspace

import (
	"fmt"
	"strings"
	"testing"
)

// TestPoliciesEvictTheirOwnKindOfKey makes five kinds of key in three databases, and evicts a tenth of all.
func TestPoliciesEvictTheirOwnKindOfKey(t *testing.T) {
	const each, start = 400, 1_000_000_000
	kinds := []struct {
		name     string
		uses     int
		at       int64
		deadline int64
	}{
		{"idle-p", 200, start, NoDeadline},
		{"idle-v", 200, start + 10_000, 3 * start},
		{"rare-p", 0, start + 20_000, NoDeadline},
		{"rare-v", 0, start + 30_000, 3 * start},
		{"soon-v", 200, start + 40_000, 2 * start},
	}
	for name, expected := range map[string][]string{
		"allkeys-lru": {"idle-p"}, "allkeys-lfu": {"rare-p"}, "allkeys-random": {"idle-p", "idle-v", "rare-p", "rare-v", "soon-v"},
		"volatile-lru": {"idle-v"}, "volatile-lfu": {"rare-v"}, "volatile-random": {"idle-v", "rare-v", "soon-v"}, "volatile-ttl": {"soon-v"},
	} {
		evicted := map[string]int{}
		store := New(func(c *Change) {
			if c.Event == "evicted" {
				evicted[string(c.Key[:6])]++
			}
		})
		store.Eviction = Eviction{Policy: PolicyNamed(name), Samples: 10, LogFactor: 10}
		for _, kind := range kinds {
			store.SetTime(kind.at)
			for i := range each {
				db, key := store.DB(i%3*5), fmt.Appendf(nil, "%s%03d", kind.name, i)
				db.SetString(key, nil, kind.deadline)
				for range kind.uses {
					db.Lookup(key, ForReading)
				}
			}
		}
		for target := store.Memory() / 10 * 9; store.Evict(target, 16); {
		}

		right := 0
		for _, kind := range expected {
			if right += evicted[kind]; evicted[kind] == 0 {
				t.Errorf("%s evicted no %s", name, kind)
			}
		}
		spared := !strings.HasPrefix(name, "volatile") || evicted["idle-p"]+evicted["rare-p"] == 0
		if all := int(store.Stats.Evicted); all < each/4 || all > each || right < all*8/10 || !spared || store.Eviction.Policy.String() != name {
			t.Errorf("%s, as %s, counted %d and evicted %v", name, store.Eviction.Policy, all, evicted)
		}
	}
}

func TestEvictionEndsWithTheKeysThatThePolicyAllows(t *testing.T) {
	for _, name := range PolicyNames {
		store := New(nil)
		store.Eviction = Eviction{Policy: PolicyNamed(name), Samples: 5}
		for round := range 2 { // the second meets candidates that a flush has outdated
			store.FlushAll()
			store.SetTime(1000)
			for i := range 300 {
				store.DB(i%4).SetString(fmt.Append(nil, i), make([]byte, i), []int64{NoDeadline, 2000, 9000}[i%3])
			}
			store.SetTime(3000)
			store.Stats = Stats{}
			for store.Evict(0, 7) && round > 0 {
			}
		}
		want := map[byte]Stats{'a': {Expired: 100, Evicted: 200}, 'v': {Expired: 100, Evicted: 100}}[name[0]]
		if store.Stats != want || store.CanEvict() || (store.Memory() == 0) != (name[0] == 'a') {
			t.Errorf("%s: counted %+v and left %d bytes", name, store.Stats, store.Memory())
		}
	}
}

func TestFrequencyRisesEverMoreSlowlyAndDecays(t *testing.T) {
	store, key := New(nil), []byte("k")
	store.Eviction = Eviction{Policy: AllKeysLFU, LogFactor: 10, DecayMinutes: 2}
	db := store.DB(0)
	db.SetString(key, nil, NoDeadline)
	for range 100_000 {
		db.Lookup(key, ForReading)
	}
	// Redis's manual gives 142 for so many uses.
	risen := db.Frequency(key)
	store.SetTime(20 * 60_000)
	if risen < 110 || risen > 185 || db.Frequency(key) != risen-10 || db.Idle(key) != 1200 {
		t.Errorf("rose to %d, and was %d after %d s", risen, db.Frequency(key), db.Idle(key))
	}
}
