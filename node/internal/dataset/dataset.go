// Package dataset shows the keyspace to persistence: it fills a store from
// files, and writes its snapshots.
package dataset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keycmd"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
	"github.com/grapevine-pubsub/grapevine/resp"
)

type dataset struct {
	store  *keyspace.Store
	writes map[string]*keycmd.Command // by their names in upper case, as logs mostly have them
	call   keycmd.Call
	reply  errorOnly
}

// New wraps a store, which must be in loading mode while persistence opens.
func New(store *keyspace.Store) persist.Dataset {
	d := &dataset{store: store, writes: map[string]*keycmd.Command{}}
	d.call.Store, d.call.Reply = store, &d.reply
	for i, c := range keycmd.Commands {
		if c.Flags.Has(command.Write) {
			d.writes[strings.ToUpper(c.Name)] = &keycmd.Commands[i]
		}
	}
	return d
}

func checkDB(db int) error {
	if db < 0 || db >= keyspace.Databases {
		return fmt.Errorf("database %d is out of range: there are %d", db, keyspace.Databases)
	}
	return nil
}

func (d *dataset) Restore(entry rdb.Entry) error {
	if err := checkDB(entry.Key.DB); err != nil {
		return err
	}
	record := keyspace.Record{Key: entry.Key.Name, Deadline: entry.Key.Deadline, Bytes: entry.Value}
	switch entry.Type {
	case rdb.List:
		record.Collection = fill(entry, func(l *keyspace.List, e rdb.Element) { l.Push(keyspace.Tail, []byte(e.Name)) })
	case rdb.Set:
		record.Collection = fill(entry, func(s *keyspace.Set, e rdb.Element) { s.Add([]byte(e.Name)) })
	case rdb.Hash:
		record.Collection = fill(entry, func(h *keyspace.Hash, e rdb.Element) { h.Set([]byte(e.Name), []byte(e.Value)) })
	case rdb.SortedSet:
		record.Collection = fill(entry, func(z *keyspace.SortedSet, e rdb.Element) { z.Set([]byte(e.Name), e.Score) })
	}
	if record.Collection != nil && record.Collection.Len() != len(entry.Elements) {
		return errors.New("an element appears twice in one key")
	}
	return d.store.DB(entry.Key.DB).Restore(record)
}

func fill[C any](entry rdb.Entry, add func(*C, rdb.Element)) *C {
	collection := new(C)
	for _, e := range entry.Elements {
		add(collection, e)
	}
	return collection
}

func (d *dataset) Apply(db int, args [][]byte) error {
	c := d.writes[string(args[0])]
	if c == nil {
		c = d.writes[strings.ToUpper(string(args[0]))]
	}
	switch {
	case c == nil:
		return fmt.Errorf("the command %.40q is not supported", args[0])
	case !c.Accepts(len(args)):
		return fmt.Errorf("wrong number of arguments for %s", c.Name)
	case checkDB(db) != nil:
		return checkDB(db)
	}
	d.call.DB, d.call.Args, d.reply.text = db, args, ""
	c.Run(&d.call)
	if d.call.Args = nil; d.reply.text != "" {
		return fmt.Errorf("%s failed: %q", c.Name, d.reply.text)
	}
	return nil
}

// errorOnly discards a reply, apart from an error. A write that was logged has
// succeeded once, so an error means that the log does not fit the data.
type errorOnly struct{ text string }

func (r *errorOnly) Error(text string)   { r.text = text }
func (*errorOnly) Version() resp.Version { return resp.RESP2 }
func (*errorOnly) Overflowed() bool      { return false }
func (*errorOnly) Status(string)         {}
func (*errorOnly) Int(int64)             {}
func (*errorOnly) Bulk([]byte)           {}
func (*errorOnly) BulkString(string)     {}
func (*errorOnly) Double(float64)        {}
func (*errorOnly) Null()                 {}
func (*errorOnly) NullArray()            {}
func (*errorOnly) Array(int)             {}
func (*errorOnly) Map(int)               {}
func (*errorOnly) Set(int)               {}
