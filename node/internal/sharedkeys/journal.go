package sharedkeys

import (
	"encoding/binary"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// The effects of an entry are a row of records, each after one of these tags. So is the start of a snapshot.
const (
	recordEffect    byte = iota + 1 // a database, and a command that writes to it
	recordTime                      // the clock of the keys, in Unix milliseconds
	recordScript                    // whether it was loaded, its digest and its text
	recordNoScripts                 // SCRIPT FLUSH
	recordSetting                   // a name and a value
)

// journal collects what an atomic batch does on the leader. Nothing of it leaves before the batch has ended.
type journal struct {
	keys    *Keys
	records []byte
	time    int64  // that was last recorded in this term
	events  []byte // keyspace events
	awaited int    // batches whose events wait for their commit
}

func (j *journal) recordEffect(db int, effect [][]byte) {
	if now := j.keys.state.Keys.Now(); now > j.time {
		j.records, j.time = appendTime(j.records, now), now
	}
	j.records = appendArgs(appendCount(append(j.records, recordEffect), db), effect)
}

func appendTime(b []byte, millis int64) []byte {
	return binary.AppendUvarint(append(b, recordTime), uint64(millis))
}

func (j *journal) announce(event gossip.Message) { j.events = appendMessage(j.events, event) }

func (j *journal) end(abandoned bool) {
	if len(j.records) > 0 {
		if !abandoned {
			j.keys.node.Write(j.records)
			j.keys.state.RaiseKeyTime(j.keys.state.Keys.Now())
		}
		j.records = emptied(j.records)
	}
	if events := j.events; len(events) > 0 {
		if j.events = nil; !abandoned {
			j.awaited++
			j.keys.node.AfterCommit(func(fate forward.Fate) { j.publish(events, fate) })
		}
	}
}

func (j *journal) publish(events []byte, fate forward.Fate) {
	switch j.awaited--; fate {
	case forward.Committed:
		var messages []gossip.Message
		for r := (reader{rest: events}); r.more(); {
			messages = append(messages, r.message())
		}
		j.keys.state.PublishTogether(messages)
	case forward.Untraced:
		j.keys.newsLost = true
	}
}
