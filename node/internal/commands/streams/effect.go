package streams

import (
	"strconv"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// The words of effects.
var (
	wordXAdd           = []byte("XADD")
	wordXTrim          = []byte("XTRIM")
	wordMaxLen         = []byte("MAXLEN")
	wordXAck           = []byte("XACK")
	wordXClaim         = []byte("XCLAIM")
	wordZero           = []byte("0")
	wordTime           = []byte("TIME")
	wordRetryCount     = []byte("RETRYCOUNT")
	wordForce          = []byte("FORCE")
	wordJustID         = []byte("JUSTID")
	wordXGroup         = []byte("XGROUP")
	wordSetID          = []byte("SETID")
	wordEntriesRead    = []byte("ENTRIESREAD")
	wordCreateConsumer = []byte("CREATECONSUMER")
)

// idsPerEffect keeps an effect small, however many entries a command delivers.
const idsPerEffect = 256

// member is a consumer within one command. It makes the command's changes to the group, and
// logs their outcome, since a replay of the command itself would depend on the time.
type member struct {
	c              *command.Context
	key, groupName []byte
	name           []byte
	stream         *keyspace.Stream
	group          *stream.Group
	consumer       *stream.Consumer

	// The assignments that are yet to be logged, which have the same time and count.
	assigned              [][]byte
	delivered, deliveries int64
	spelled               []byte // the memory of assigned
}

// join notes that the consumer was seen, and adds it if it is new.
func (m *member) join() {
	var added bool
	m.consumer, added = m.stream.EditConsumer(m.group, m.name)
	if m.consumer.Seen = m.c.Store.Now(); added {
		m.commit(consumerCreated, m.c.Effect(wordXGroup, wordCreateConsumer, m.key, m.groupName, m.name))
	}
}

func (m *member) commit(event string, effect [][]byte) {
	m.c.DB().CommitState(m.key, m.stream, event, effect)
	clear(effect) // or the context would keep the input alive
}

// assign makes an entry that exists pending for the consumer. flush must follow.
func (m *member) assign(id stream.ID, delivered, deliveries int64) {
	if delivered != m.delivered || deliveries != m.deliveries || len(m.assigned) == idsPerEffect {
		m.flush()
	}
	m.stream.Assign(m.group, m.consumer, id, delivered, deliveries)
	if m.spelled == nil {
		m.spelled = m.c.Scratch()
	}
	start := len(m.spelled)
	m.spelled = id.Append(m.spelled)
	m.assigned, m.delivered, m.deliveries = append(m.assigned, m.spelled[start:]), delivered, deliveries
}

func (m *member) flush() {
	if len(m.assigned) == 0 {
		return
	}
	effect := append(m.c.Effect(wordXClaim, m.key, m.groupName, m.name, wordZero), m.assigned...)
	count := strconv.AppendInt(m.spelled, m.deliveries, 10)[len(m.spelled):]
	m.commit("", append(effect, wordTime, m.c.Decimal(m.delivered), wordRetryCount, count, wordForce, wordJustID))
	m.assigned, m.spelled = m.assigned[:0], m.spelled[:0]
}

// forget drops a pending entry that the stream no longer has, and reports whether it was pending.
func (m *member) forget(id stream.ID) bool {
	if !m.stream.Acknowledge(m.group, id) {
		return false
	}
	m.flush()
	m.commit("", m.c.Effect(wordXAck, m.key, m.groupName, id.Append(m.c.Scratch())))
	return true
}

// logPosition logs how far the group has read.
func (m *member) logPosition() {
	m.flush()
	last, read := m.group.LastID.Append(m.c.Scratch()), m.c.Decimal(m.group.Read)
	m.commit("", m.c.Effect(wordXGroup, wordSetID, m.key, m.groupName, last, wordEntriesRead, read))
}

// oneMore counts a delivery. It stops at the greatest count, since XCLAIM could not log a negative one.
func oneMore(deliveries int64) int64 { return max(deliveries, deliveries+1, 0) }
