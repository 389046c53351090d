// Package watch decides, by Redis's rules, when a WATCH makes EXEC fail. It
// runs under the engine's lock.
package watch

import (
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// Watcher is one client's watched keys. The zero value watches none.
type Watcher struct {
	list *list // nil while it watches none
}

type list struct {
	keys    []key
	bytes   int
	changed bool
}

type key struct {
	db   int
	name string
}

// overhead estimates what a watched key costs beyond its name.
const overhead = 128

// Bytes estimates the memory that the watched keys take.
func (w *Watcher) Bytes() int {
	if w.list == nil {
		return 0
	}
	return w.list.bytes
}

// watchers holds, for each watcher of a key, whether the key was present but
// expired when last checked. Removing such a key changes nothing for that watcher.
type watchers map[*list]bool

// Table is every watched key of a store.
type Table struct {
	store *keyspace.Store
	dbs   []shrinking.Map[string, watchers]
}

// New returns an empty table, whose Changed must be called for each modification of the store.
func New(store *keyspace.Store) *Table {
	return &Table{store: store, dbs: make([]shrinking.Map[string, watchers], store.Databases())}
}

// Watch adds a key to those that a watcher watches.
func (t *Table) Watch(watcher *Watcher, db int, name []byte) {
	if watcher.list == nil {
		watcher.list = new(list)
	}
	w := watcher.list
	all, _ := shrinking.GetBytes(&t.dbs[db], name)
	if _, watching := all[w]; watching {
		return
	}
	k := key{db, string(name)}
	if all == nil {
		all = watchers{}
		t.dbs[db].Put(k.name, all)
	}
	all[w] = t.store.DB(db).Presence(name) == keyspace.Expired
	w.keys, w.bytes = append(w.keys, k), w.bytes+len(name)+overhead
}

// Unwatch forgets all of a watcher's keys, and whether they changed.
func (t *Table) Unwatch(w *Watcher) {
	for t.UnwatchOne(w) {
	}
}

// UnwatchOne is a step of Unwatch. It reports false once there was nothing left to do.
func (t *Table) UnwatchOne(watcher *Watcher) bool {
	w := watcher.list
	if w == nil || len(w.keys) == 0 {
		watcher.list = nil
		return false
	}
	last := len(w.keys) - 1
	k := w.keys[last]
	w.keys, w.bytes = w.keys[:last], w.bytes-len(k.name)-overhead
	all, _ := t.dbs[k.db].Get(k.name)
	if delete(all, w); len(all) == 0 {
		t.dbs[k.db].Delete(k.name)
	}
	return true
}

// Broken reports whether one of a watcher's keys has changed or expired.
func (t *Table) Broken(watcher *Watcher) bool {
	w := watcher.list
	if w == nil {
		return false
	}
	for _, k := range w.keys {
		if w.changed {
			break
		}
		all, _ := t.dbs[k.db].Get(k.name)
		wasExpired := all[w]
		w.changed = !wasExpired && t.store.DB(k.db).Presence([]byte(k.name)) == keyspace.Expired
	}
	return w.changed
}

// Changed marks the watchers of the keys that a modification concerns.
func (t *Table) Changed(change *keyspace.Change) {
	switch change.Kind {
	case keyspace.OneKey:
		if all, watched := shrinking.GetBytes(&t.dbs[change.DB], change.Key); watched {
			all.noteChange(keyspace.Live, t.store.DB(change.DB).Presence(change.Key))
		}
	case keyspace.FlushDB:
		t.replace(change.DB, nil)
	case keyspace.FlushAll:
		for db := range t.dbs {
			t.replace(db, nil)
		}
	case keyspace.SwapDB:
		t.replace(change.DB, t.store.DB(change.OtherDB))
		t.replace(change.OtherDB, t.store.DB(change.DB))
	}
}

// replace handles a database that is about to get another's content, or none.
func (t *Table) replace(db int, with *keyspace.DB) {
	for name, all := range t.dbs[db].All() {
		before, after := t.store.DB(db).Presence([]byte(name)), keyspace.Absent
		if with != nil {
			after = with.Presence([]byte(name))
		}
		all.noteChange(before, after)
	}
}

// noteChange marks the watchers as changed, except those for which the key was missing and still is.
func (all watchers) noteChange(before, after keyspace.Presence) {
	for w, wasExpired := range all {
		if (wasExpired || before == keyspace.Absent) && after != keyspace.Live {
			all[w] = after == keyspace.Expired
		} else {
			w.changed = true
		}
	}
}
