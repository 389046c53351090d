package keys

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

// maxReply is where the writer of a test stops.
const maxReply = 1 << 20

var (
	specs = Commands()
	table = command.NewTable(specs)
)

func newContext(onChange func(*keyspace.Change)) *command.Context {
	replies := reply.NewWriter(&reply.Bound{Each: maxReply, Together: math.MaxInt64})
	return command.NewDetachedContext(keyspace.New(onChange), &replies)
}

// loopback lets redistest parse the replies that a session has written.
type loopback struct {
	net.Conn
	pending bytes.Buffer
}

func (l *loopback) Read(p []byte) (int, error)      { return l.pending.Read(p) }
func (l *loopback) SetReadDeadline(time.Time) error { return nil }

// session stands in for the engine and one client.
type session struct {
	*command.Context
	t      testing.TB
	socket loopback
	parser *redistest.Conn
	// changes holds copies of what the hook heard during the last command.
	changes []keyspace.Change
}

func newSession(t testing.TB) *session {
	s := &session{t: t}
	s.parser = redistest.Wrap(&s.socket)
	s.Context = newContext(func(heard *keyspace.Change) {
		change := *heard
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

func named(name string) *command.Spec { return table.Find([]byte(name)) }

func (s *session) run(args ...string) {
	s.Args, s.changes = asBytes(args), nil
	s.Reply.Buffer.Reset()
	if spec, refusal := table.Resolve(s.Args); spec == nil {
		s.Fail(refusal)
	} else if spec.Accepts(len(args)) {
		spec.Run(s.Context)
	} else {
		s.Fail(command.ErrArity(spec.Name))
	}
	// The next read would overwrite these bytes.
	for _, arg := range s.Args {
		clear(arg)
	}
}

func (s *session) do(args ...string) redistest.Frame {
	s.t.Helper()
	s.run(args...)
	written := bytes.Join(slices.Collect(s.Reply.Buffer.Pieces()), nil)
	s.socket.pending.Write(written)
	s.socket.pending.WriteString("+END\r\n")
	frame, err := s.parser.Read()
	if end, _ := s.parser.Read(); err != nil || end.String() != "+END" {
		s.t.Fatalf("%q did not give exactly one reply: %q", args, written)
	}
	return frame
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
	for db := range keyspace.DefaultDatabases {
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
