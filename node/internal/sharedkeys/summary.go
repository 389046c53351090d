package sharedkeys

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// summary is what a node without the keys has last heard of them, so that its INFO and CONFIG GET agree with a
// voter's and still need no majority. It is a connection of the node's own.
type summary struct {
	keys      *Keys
	conn      *forward.Conn
	asking    bool
	databases []figures.Database
}

// refresh asks the leader for its counts of keys and its shared settings.
func (s *summary) refresh() {
	k := s.keys
	if s.asking || k.holdsKeys() || !k.node.View().Majority {
		return
	}
	if s.conn == nil {
		s.conn = k.node.Connect(s)
	}
	settings := [][]byte{[]byte("config"), []byte("get")}
	for _, name := range sharedSettings {
		settings = append(settings, []byte(name))
	}
	commands := appendArgs([]byte{0}, settings)
	commands = appendArgs(append(commands, 0), [][]byte{[]byte("info"), []byte("keyspace")})
	s.asking = true
	s.conn.Submit(forward.Batch{State: (&connState{version: resp.RESP2}).appendTo(nil), Commands: commands, ReadOnly: true})
}

func (s *summary) Notice([]byte) {}

// Done leaves what an answer lacks to the next.
func (s *summary) Done(result forward.Result) {
	s.asking = false
	r := reader{rest: result.Answer}
	if r.skip(tagReply) {
		s.takeSettings(r.string())
	}
	if !r.skip(tagReply) {
		return
	}
	s.databases = nil
	for line := range strings.Lines(string(r.string())) {
		var db figures.Database
		if _, err := fmt.Sscanf(line, "db%d:keys=%d,expires=%d,avg_ttl=%d", &db.Index, &db.Keys, &db.Expiring, &db.MeanLifetime); err == nil {
			s.databases = append(s.databases, db)
		}
	}
}

func (s *summary) takeSettings(reply []byte) {
	if s.keys.holdsKeys() || len(reply) == 0 || reply[0] != '*' {
		return
	}
	var parser resp.Parser // an array of strings reads as a command does
	pairs, _, _ := parser.Next(reply, nil, &resp.Limits{MaxBulk: math.MaxInt32, MaxArgs: math.MaxInt32, MaxInline: math.MaxInt32})
	for pair := range slices.Chunk(pairs[:len(pairs)&^1], 2) {
		_ = s.keys.applySetting(string(pair[0]), string(pair[1])) // only for show, on this node
	}
}
