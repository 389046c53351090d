package persist

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

type keyID struct {
	db   int
	name string
}

// mapData is a Dataset that knows the commands that add to each type. It only
// ever appends to an entry's slices, so a shallow copy is a snapshot.
type mapData map[keyID]rdb.Entry

func (d mapData) Restore(entry rdb.Entry) error {
	entry.Value, entry.Elements = slices.Clone(entry.Value), slices.Clone(entry.Elements)
	d[keyID{entry.Key.DB, entry.Key.Name}] = entry
	return nil
}

func (d mapData) Apply(db int, raw [][]byte) (err error) {
	args := make([]string, len(raw))
	for i, arg := range raw {
		args[i] = string(arg)
	}
	id := keyID{db, args[1]}
	entry := d[id]
	entry.Key.DB, entry.Key.Name = db, id.name
	add := func(of rdb.Type, width int, element func([]string) rdb.Element) {
		entry.Type = of
		for words := range slices.Chunk(args[2:], width) {
			entry.Elements = append(entry.Elements, element(words))
		}
	}
	named := func(words []string) rdb.Element { return rdb.Element{Name: words[0]} }
	switch strings.ToUpper(args[0]) {
	case "SET":
		entry.Value = []byte(args[2])
	case "PEXPIREAT":
		entry.Key.Deadline, err = strconv.ParseInt(args[2], 10, 64)
	case "RPUSH":
		add(rdb.List, 1, named)
	case "SADD":
		add(rdb.Set, 1, named)
	case "HSET", "HMSET":
		add(rdb.Hash, 2, func(words []string) rdb.Element { return rdb.Element{Name: words[0], Value: words[1]} })
	case "ZADD":
		add(rdb.SortedSet, 2, func(words []string) rdb.Element {
			score, _ := strconv.ParseFloat(words[0], 64)
			return rdb.Element{Name: words[1], Score: score}
		})
	default:
		return fmt.Errorf("unknown command %q", args[0])
	}
	d[id] = entry
	return err
}

func (d mapData) SnapshotLocked() Snapshot { return maps.Clone(d) }

func (d mapData) ReleaseLocked() {}

func (d mapData) Encode(w *rdb.Writer) (err error) {
	for _, entry := range d {
		if entry.Type == rdb.String {
			err = w.String(entry.Key, entry.Value)
		} else {
			err = w.Collection(entry.Key, entry.Type, len(entry.Elements), slices.Values(entry.Elements))
		}
	}
	return err
}

// canonical spells each entry so that equal values are spelled alike.
func (d mapData) canonical() map[keyID]string {
	spelled := map[keyID]string{}
	for id, entry := range d {
		if entry.Type != rdb.List {
			entry.Elements = slices.SortedFunc(slices.Values(entry.Elements), func(a, b rdb.Element) int {
				return strings.Compare(a.Name, b.Name)
			})
		}
		spelled[id] = fmt.Sprint(entry.Key, entry.Type, string(entry.Value), entry.Elements)
	}
	return spelled
}
