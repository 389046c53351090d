// Package dataset shows the keyspace to persistence: it fills a store from
// files, and writes its snapshots.
package dataset

import (
	"errors"
	"fmt"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

type dataset struct {
	store   *keyspace.Store
	table   *command.Table
	context *command.Context
}

// New wraps a store, which must be in loading mode while persistence opens. A log
// may hold those commands of the table that write keys.
func New(store *keyspace.Store, table *command.Table) persist.Dataset {
	replies := reply.NewWriter(nil)
	replies.SetMuted(true)
	return &dataset{store: store, table: table, context: command.NewDetachedContext(store, &replies)}
}

func (d *dataset) checkDB(db int) error {
	if db < 0 || db >= d.store.Databases() {
		return &rdb.Unsupported{Feature: rdb.HighDatabases, Detail: fmt.Sprintf("database %d, and --databases is %d", db, d.store.Databases())}
	}
	return nil
}

func (d *dataset) Restore(entry rdb.Entry) error {
	if err := d.checkDB(entry.Key.DB); err != nil {
		return err
	}
	record, err := recordOf(entry)
	if err != nil {
		return err
	}
	return d.store.DB(entry.Key.DB).Restore(record)
}

// recordOf builds the key that an entry describes. A string's bytes stay the entry's.
func recordOf(entry rdb.Entry) (keyspace.Record, error) {
	record := keyspace.Record{Key: entry.Key.Name, Deadline: entry.Key.Deadline, Bytes: entry.Value}
	switch entry.Type {
	case rdb.Stream:
		record.Collection = keyspace.NewStream(entry.Stream)
	case rdb.List:
		record.Collection = fill(entry, func(l *keyspace.List, e rdb.Element) { l.Push(keyspace.Tail, []byte(e.Name)) })
	case rdb.Set:
		record.Collection = fill(entry, func(s *keyspace.Set, e rdb.Element) { s.Add([]byte(e.Name)) })
	case rdb.Hash:
		record.Collection = fill(entry, func(h *keyspace.Hash, e rdb.Element) { h.Set([]byte(e.Name), []byte(e.Value)) })
	case rdb.SortedSet:
		record.Collection = fill(entry, func(z *keyspace.SortedSet, e rdb.Element) { z.Set([]byte(e.Name), e.Score) })
	}
	if len(entry.Elements) > 0 && record.Collection.Len() != len(entry.Elements) {
		return record, errors.New("an element appears twice in one key")
	}
	return record, nil
}

func fill[C any](entry rdb.Entry, add func(*C, rdb.Element)) *C {
	collection := new(C)
	for _, e := range entry.Elements {
		add(collection, e)
	}
	return collection
}

func (d *dataset) Apply(db int, args [][]byte) error {
	spec, _ := d.table.Resolve(args)
	switch {
	case spec == nil || !spec.Flags.Has(command.Write|command.Caches):
		return fmt.Errorf("the command %.40q is not supported; if Redis wrote this log, run BGREWRITEAOF there, which leaves only data", args[0])
	case !spec.Accepts(len(args)):
		return fmt.Errorf("wrong number of arguments for %s", spec.Name)
	case d.checkDB(db) != nil:
		return d.checkDB(db)
	}
	c := d.context
	c.Client.DB, c.Args = db, args
	spec.Run(c)
	c.Args = nil
	// A write that was logged has succeeded once, so an error means that the log does not fit the data.
	if text := c.Reply.TakeError(); text != "" {
		return fmt.Errorf("%s failed: %q", spec.Name, text)
	}
	return nil
}
