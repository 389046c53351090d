package sharedkeys

import (
	"encoding/binary"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// A batch is a row of commands. Each is a number made of these bits, and then its arguments or, for a transaction,
// the number of its commands and the arguments of each.
const (
	commandOpted = 1 << iota // CLIENT CACHING came before it
	commandIsTransaction
)

// An answer is a row of parts, each after one of these tags. A command has its messages and then a reply. A
// transaction that ran has tagRan, and the same for each of its commands. Pushes stand between the commands.
const (
	tagReply    byte = iota + 1
	tagTooLarge      // in place of a reply: the client has passed a limit and must be closed
	tagMessage
	tagRan
	tagPush
	tagDenied // among a script's messages: a reason and an object for ACL LOG
)

// connState is what the leader must know of a connection at the start of a batch.
type connState struct {
	clientID int64
	db       int
	version  resp.Version
	noTouch  bool
	tracking engine.TrackingMode
	noLoop   bool
	// trackingStops counts the times that tracking was turned off, each of which forgets its keys.
	trackingStops uint64
	// watchedIn is the epoch of the first WATCH that is in force, or 0 if there is none.
	watchedIn forward.Epoch
	// addr and name are for MONITOR and SLOWLOG. An earlier release sends neither.
	addr, name string
	// user is empty for the default one, and permissions unless the leader has to check some.
	user, permissions string
}

// withPermissions is added to the version in a state that has permissions, so that a leader which
// would ignore them refuses the batch.
const withPermissions = 16

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func (s *connState) appendTo(b []byte) []byte {
	for _, n := range [...]uint64{
		uint64(s.clientID), uint64(s.db), uint64(s.version) + withPermissions*bit(s.permissions != ""), bit(s.noTouch), uint64(s.tracking), bit(s.noLoop), s.trackingStops, uint64(s.watchedIn),
	} {
		b = binary.AppendUvarint(b, n)
	}
	for _, text := range [...]string{s.addr, s.name, s.user, s.permissions} {
		b = append(appendCount(b, len(text)), text...)
	}
	return b
}

// parseConnState reuses the texts of the last state where they are the same, so that it need not allocate.
func parseConnState(data []byte, last *connState) (s connState, ok bool) {
	r := reader{rest: data}
	s = connState{
		clientID: int64(r.number()), db: int(r.number()), version: resp.Version(r.number() &^ withPermissions), noTouch: r.number() != 0,
		tracking: engine.TrackingMode(r.number()), noLoop: r.number() != 0, trackingStops: r.number(), watchedIn: forward.Epoch(r.number()),
	}
	if r.more() {
		s.addr, s.name = r.text(last.addr), r.text(last.name)
		s.user, s.permissions = r.text(last.user), r.text(last.permissions)
	}
	return s, !r.malformed && s.db >= 0 && (s.version == resp.RESP2 || s.version == resp.RESP3)
}
