// Package watch decides, by Redis's rules, when a WATCH makes EXEC fail. It
// runs under the node's lock.
package watch

import "github.com/grapevine-pubsub/grapevine/node/internal/keyspace"

// Watcher is one client's watched keys. The zero value watches none.
type Watcher struct {
	keys    []key
	bytes   int
	touched bool
}

type key struct {
	db   int
	name string
}

// overhead estimates what a watched key costs beyond its name.
const overhead = 128

// Bytes estimates the memory that the watched keys take.
func (w *Watcher) Bytes() int { return w.bytes }

// watchers holds, for each watcher of a key, whether the key was present but
// expired when last seen. Removing such a key changes nothing for that watcher.
type watchers map[*Watcher]bool

// Table is every watched key of a store.
type Table struct {
	store *keyspace.Store
	dbs   [keyspace.Databases]map[string]watchers
}

// New returns an empty table, which must hear of the store's changes through Changed.
func New(store *keyspace.Store) *Table {
	t := &Table{store: store}
	for db := range t.dbs {
		t.dbs[db] = map[string]watchers{}
	}
	return t
}

// Watch adds a key to those that a watcher watches.
func (t *Table) Watch(w *Watcher, db int, name []byte) {
	all := t.dbs[db][string(name)]
	if _, watching := all[w]; watching {
		return
	}
	k := key{db, string(name)}
	if all == nil {
		all = watchers{}
		t.dbs[db][k.name] = all
	}
	all[w] = t.store.DB(db).Presence(name) == keyspace.Expired
	w.keys, w.bytes = append(w.keys, k), w.bytes+len(name)+overhead
}

// Unwatch makes a watcher as good as new.
func (t *Table) Unwatch(w *Watcher) {
	for _, k := range w.keys {
		all := t.dbs[k.db][k.name]
		if delete(all, w); len(all) == 0 {
			delete(t.dbs[k.db], k.name)
		}
	}
	*w = Watcher{}
}

// Broken reports whether one of a watcher's keys has changed or expired.
func (t *Table) Broken(w *Watcher) bool {
	for _, k := range w.keys {
		if w.touched {
			break
		}
		wasExpired := t.dbs[k.db][k.name][w]
		w.touched = !wasExpired && t.store.DB(k.db).Presence([]byte(k.name)) == keyspace.Expired
	}
	return w.touched
}

// Changed takes in a modification of the store.
func (t *Table) Changed(change *keyspace.Change) {
	switch change.Kind {
	case keyspace.OneKey:
		if all := t.dbs[change.DB][string(change.Key)]; all != nil {
			all.see(keyspace.Live, t.store.DB(change.DB).Presence(change.Key))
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
	for name, all := range t.dbs[db] {
		before, after := t.store.DB(db).Presence([]byte(name)), keyspace.Absent
		if with != nil {
			after = with.Presence([]byte(name))
		}
		all.see(before, after)
	}
}

// see touches the watchers unless the key was missing to them and still is.
func (all watchers) see(before, after keyspace.Presence) {
	for w, wasExpired := range all {
		if (wasExpired || before == keyspace.Absent) && after != keyspace.Live {
			all[w] = after == keyspace.Expired
		} else {
			w.touched = true
		}
	}
}
