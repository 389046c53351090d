package keycmd

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// wire encodes replies as a node does.
type wire struct {
	version resp.Version
	out     []byte
}

func (w *wire) Version() resp.Version { return w.version }
func (w *wire) Status(text string)    { w.out = resp.AppendStatus(w.out, text) }
func (w *wire) Error(text string)     { w.out = resp.AppendError(w.out, text) }
func (w *wire) Int(n int64)           { w.out = resp.AppendInt(w.out, n) }
func (w *wire) Bulk(b []byte)         { w.out = resp.AppendBulk(w.out, b) }
func (w *wire) BulkString(s string)   { w.out = resp.AppendBulkString(w.out, s) }
func (w *wire) Double(f float64)      { w.out = resp.AppendDouble(w.out, w.version, f) }
func (w *wire) Null()                 { w.out = resp.AppendNull(w.out, w.version) }
func (w *wire) NullArray()            { w.out = resp.AppendNullArray(w.out, w.version) }
func (w *wire) Array(n int)           { w.out = resp.AppendArray(w.out, n) }
func (w *wire) Map(pairs int)         { w.out = resp.AppendMap(w.out, w.version, pairs) }
func (w *wire) Set(n int)             { w.out = resp.AppendSet(w.out, w.version, n) }
func (w *wire) Overflowed() bool      { return len(w.out) > 1<<20 }

// loopback lets redistest parse the replies that a session has written.
type loopback struct {
	net.Conn
	pending bytes.Buffer
}

func (l *loopback) Read(p []byte) (int, error)      { return l.pending.Read(p) }
func (l *loopback) SetReadDeadline(time.Time) error { return nil }

// session stands in for the engine and one client.
type session struct {
	Call
	t      testing.TB
	wire   wire
	socket loopback
	parser *redistest.Conn
	// changes holds copies of what the hook heard during the last command.
	changes []keyspace.Change
}

func newSession(t testing.TB) *session {
	s := &session{t: t, wire: wire{version: resp.RESP2}}
	s.parser, s.Reply = redistest.Wrap(&s.socket), &s.wire
	s.Store = keyspace.New(func(change keyspace.Change) {
		change.Key = bytes.Clone(change.Key)
		change.Effect = asBytes(asStrings(change.Effect))
		s.changes = append(s.changes, change)
	})
	s.Store.SetTime(time.Now().UnixMilli())
	return s
}

func asBytes(words []string) (args [][]byte) {
	for _, word := range words {
		args = append(args, []byte(word))
	}
	return args
}

func asStrings(args [][]byte) (words []string) {
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words
}

func named(name string) *Command {
	name = strings.ToLower(name)
	for i := range Commands {
		if Commands[i].Name == name {
			return &Commands[i]
		}
	}
	panic("no command " + name)
}

func (s *session) run(args ...string) {
	s.Args, s.wire.out, s.changes = asBytes(args), s.wire.out[:0], nil
	if command := named(args[0]); command.Accepts(len(args)) {
		command.Run(&s.Call)
	} else {
		s.failArity(command.Name)
	}
	// The next read would overwrite these bytes.
	for _, arg := range s.Args {
		clear(arg)
	}
}

func (s *session) do(args ...string) redistest.Frame {
	s.t.Helper()
	s.run(args...)
	s.socket.pending.Write(s.wire.out)
	s.socket.pending.WriteString("+END\r\n")
	reply, err := s.parser.Read()
	if end, _ := s.parser.Read(); err != nil || end.String() != "+END" {
		s.t.Fatalf("%q did not give exactly one reply: %q", args, s.wire.out)
	}
	return reply
}

// check runs a command that is written with spaces.
func (s *session) check(want, line string) {
	s.t.Helper()
	if got := s.do(strings.Fields(line)...).String(); got != want {
		s.t.Fatalf("%.80s\ngot  %s\nwant %s", line, got, want)
	}
}

// dump prints a snapshot in a form that does not depend on the order of its keys or members.
func dump(snapshot *keyspace.Snapshot) string {
	lines := map[string]bool{}
	for db := range keyspace.Databases {
		for record := range snapshot.Records(db) {
			var elements []string
			if record.Collection != nil {
				for element := range record.Collection.Elements() {
					elements = append(elements, fmt.Sprint(element))
				}
			}
			if record.Type() != keyspace.TypeList {
				slices.Sort(elements)
			}
			lines[fmt.Sprintf("%d %q %v %d %q %q", db, record.Key, record.Type(), record.Deadline, record.Bytes, elements)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(lines)), "\n")
}
