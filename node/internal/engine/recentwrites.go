package engine

import (
	"hash/maphash"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// writeSlots is far above the number of keys that one fsync usually covers.
const writeSlots = 4096

var writeSlotSeed = maphash.MakeSeed()

// recentWrites tells how far the append-only log must be durable before a key may
// be shown, so that a read waits for the writes to its own keys and not for
// everybody's. Keys that share a slot only make each other wait.
type recentWrites struct {
	slots   [writeSlots]persist.Position
	allKeys persist.Position // of the last flush or swap
}

func (r *recentWrites) slot(key []byte) *persist.Position {
	return &r.slots[maphash.Bytes(writeSlotSeed, key)%writeSlots]
}

// add notes a change that is durable once the log is durable up to the position.
func (r *recentWrites) add(change *keyspace.Change, position persist.Position) {
	if change.Kind == keyspace.OneKey {
		*r.slot(change.Key) = position
	} else {
		r.allKeys = position
	}
}

// last returns the position of the latest change that may concern the key.
func (r *recentWrites) last(key []byte) persist.Position { return max(*r.slot(key), r.allKeys) }
