package keys

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

type sortOptions struct {
	descending, alphabetic, unsorted bool
	offset, count                    int64
	by                               sortPattern
	gets                             []sortPattern
	stores                           bool
	target                           []byte
}

func parseSortOptions(c *command.Context, mayStore bool) (o sortOptions, ok bool) {
	o.count, o.by, ok = -1, sortPattern{self: true}, true
	readsAnyKey := c.ReadsAnyKey()
	mayFollow := func(option string) bool {
		return readsAnyKey || c.Failf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
	}
	for args := c.Args[2:]; ok && len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case command.Is(arg, "asc"), command.Is(arg, "desc"):
			o.descending = command.Is(arg, "desc")
		case command.Is(arg, "alpha"):
			o.alphabetic = true
		case command.Is(arg, "limit") && len(args) > 2:
			if o.offset, ok = c.Integer(args[1]); ok {
				o.count, ok = c.Integer(args[2])
			}
			args = args[2:]
		case command.Is(arg, "store") && len(args) > 1 && mayStore:
			o.stores, o.target, args = true, args[1], args[1:]
		case command.Is(arg, "by") && len(args) > 1:
			o.by, args = parseSortPattern(args[1]), args[1:]
			o.unsorted = o.unsorted || !o.by.varies
			ok = !o.by.varies || mayFollow("BY")
		case command.Is(arg, "get") && len(args) > 1:
			o.gets, args = append(o.gets, parseSortPattern(args[1])), args[1:]
			ok = mayFollow("GET")
		default:
			ok = c.Fail(command.ErrSyntax)
		}
	}
	return o, ok
}

// window returns the places, from start up to end, that LIMIT keeps of a length.
func (o *sortOptions) window(length int) (start, end int) {
	start = int(min(max(o.offset, 0), int64(length)))
	if o.count < 0 {
		return start, length
	}
	return start, start + int(min(o.count, int64(length-start)))
}

// findSortTarget finds the key of the last STORE.
func findSortTarget(args [][]byte) (target [][]byte, ok bool) {
	for i := 2; i+1 < len(args); i++ {
		switch arg := args[i]; {
		case command.Is(arg, "limit"):
			i += 2
		case command.Is(arg, "by"), command.Is(arg, "get"):
			i++
		case command.Is(arg, "store"):
			i++
			target = args[i : i+1]
		}
	}
	return target, true
}

// sortPattern is what follows BY or GET. It leads from an element to itself, for "#", or to
// a string or a hash's field, whose key has the element in the place of the first star.
type sortPattern struct {
	self, varies          bool
	prefix, suffix, field []byte
}

func parseSortPattern(arg []byte) (p sortPattern) {
	p.self = string(arg) == "#"
	p.prefix, p.suffix, p.varies = bytes.Cut(arg, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// patternReader follows patterns in one database.
type patternReader struct {
	db  *keyspace.DB
	key []byte // reused
}

// follow returns a text that is for reading, until the next write to the database.
func (r *patternReader) follow(p *sortPattern, element []byte) (text []byte, found bool) {
	if !p.varies {
		return element, p.self
	}
	r.key = append(append(append(r.key[:0], p.prefix...), element...), p.suffix...)
	value := r.db.Lookup(r.key, keyspace.ForReading)
	if value == nil {
		return nil, false
	}
	if hash, isHash := value.Collection().(*keyspace.Hash); isHash && p.field != nil {
		text, found := hash.Get(p.field)
		return []byte(text), found
	}
	return value.Bytes(), p.field == nil && value.Type() == keyspace.TypeString
}
