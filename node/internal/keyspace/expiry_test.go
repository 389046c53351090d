package keyspace

import (
	"fmt"
	"slices"
	"testing"
)

func TestBackgroundExpiryIsBoundedAndFollowsASwap(t *testing.T) {
	var announced []string
	store := New(func(c *Change) {
		if c.Class == Expiries {
			announced = append(announced, fmt.Sprintf("%d %s %s", c.DB, c.Event, c.Effect))
		}
	})
	for i := range 4 {
		store.DB(0).SetString(name(i), nil, int64(10+i))
	}
	store.DB(5).SetString(name(9), nil, 10)
	store.Swap(0, 1)
	store.SetTime(13)

	store.SetLoading(true)
	if store.ExpireDue(10) || store.DB(5).Presence(name(9)) != Live {
		t.Error("a key expired while loading")
	}
	store.SetLoading(false)
	if store.DB(5).Presence(name(9)) != Expired || len(announced) != 0 {
		t.Errorf("looking at an expired key announced %q", announced)
	}
	if more := store.ExpireDue(2); !more || len(announced) != 2 {
		t.Errorf("first step: more=%v after %q", more, announced)
	}
	if store.ExpireDue(2) {
		t.Error("more is due after the last key")
	}
	want := []string{"1 expired [DEL n0]", "1 expired [DEL n1]", "5 expired [DEL n9]", "1 expired [DEL n2]"}
	if !slices.Equal(announced, want) || store.Stats.Expired != 4 || store.DB(1).Expiring() != 1 {
		t.Errorf("announced %q, counted %d, left %d", announced, store.Stats.Expired, store.DB(1).Expiring())
	}
}

func TestHookSeesKeysAsTheyWereBeforeAFlushOrSwap(t *testing.T) {
	var store *Store
	var seen [][2]Presence
	store = New(func(c *Change) {
		if c.Kind != OneKey {
			seen = append(seen, [2]Presence{store.DB(0).Presence(name(0)), store.DB(1).Presence(name(0))})
		}
	})
	store.DB(0).SetString(name(0), nil, NoDeadline)
	store.Swap(0, 0)
	store.Swap(0, 1)
	store.Flush(1)
	store.FlushAll()
	if want := [][2]Presence{{Live, Absent}, {Absent, Live}, {Absent, Absent}}; !slices.Equal(seen, want) {
		t.Errorf("saw %v, want %v", seen, want)
	}
}
