package dataset

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

var fileTypes = map[keyspace.Type]rdb.Type{
	keyspace.TypeList: rdb.List, keyspace.TypeSet: rdb.Set, keyspace.TypeHash: rdb.Hash, keyspace.TypeSortedSet: rdb.SortedSet,
}

type snapshot struct{ keys *keyspace.Snapshot }

func (d *dataset) SnapshotLocked() persist.Snapshot { return snapshot{d.store.Snapshot()} }

// ReleaseLocked has nothing to do: the garbage collector frees what only the snapshot held.
func (snapshot) ReleaseLocked() {}

func (s snapshot) Encode(w *rdb.Writer) error {
	for db := range s.keys.Databases() {
		for record := range s.keys.Records(db) {
			if err := encode(w, db, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func encode(w *rdb.Writer, db int, record keyspace.Record) error {
	key := rdb.Key{DB: db, Name: record.Key, Deadline: record.Deadline}
	if record.Collection == nil {
		return w.String(key, record.Bytes)
	}
	if s, isStream := record.Collection.(*keyspace.Stream); isStream {
		return w.Stream(key, s.Stream)
	}
	return w.Collection(key, fileTypes[record.Type()], record.Collection.Len(), func(yield func(rdb.Element) bool) {
		for e := range record.Collection.Elements() {
			if !yield(rdb.Element(e)) {
				return
			}
		}
	})
}
