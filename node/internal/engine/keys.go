package engine

import (
	"strconv"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// keptScratch is the largest scratch buffer that is kept for reuse.
const keptScratch = 64 << 10

// KeysPublish reports whether a command on keys may publish a notification.
func (s *State) KeysPublish() bool {
	return s.settings.KeyspaceEvents.Has(keyspace.KeyspaceChannel | keyspace.KeyeventChannel)
}

// keyChanged is the keyspace's one hook. It serves the log, WATCH, tracking, parked clients and notifications.
func (s *State) keyChanged(change *keyspace.Change) {
	if change.Effect != nil {
		s.disk.AppendLocked(change.DB, change.Effect)
		if s.sharing != nil {
			s.sharing.Record(change.DB, change.Effect)
		}
	}
	if s.settings.Persistence.AppendOnly && (change.Modified || change.Effect != nil) {
		// The log is only ever durable up to the end of a batch, so any place inside this one will do.
		s.recentWrites.add(change, s.disk.AppendedLocked()+1)
	}
	if change.Modified {
		s.Watches.Changed(change)
		s.invalidateCaches(change)
	}
	if change.Modified || change.EndsWaits {
		s.keyWaiters.note(change)
	}
	if events := s.settings.KeyspaceEvents; events.Has(change.Class) {
		if events.Has(keyspace.KeyspaceChannel) {
			text := append(s.notificationChannel("__keyspace@", change.DB), change.Key...)
			s.notify(append(text, change.Event...), len(text))
		}
		if events.Has(keyspace.KeyeventChannel) {
			text := append(s.notificationChannel("__keyevent@", change.DB), change.Event...)
			s.notify(append(text, change.Key...), len(text))
		}
	}
}

func (s *State) notificationChannel(prefix string, db int) []byte {
	return append(strconv.AppendInt(append(s.scratch[:0], prefix...), int64(db), 10), "__:"...)
}

// notify publishes a channel and payload that were built in the scratch space.
func (s *State) notify(text []byte, channelSize int) {
	if event := (gossip.Message{Channel: text[:channelSize], Payload: text[channelSize:]}); s.sharing != nil {
		s.sharing.Announce(event)
	} else {
		s.Publish(&event, false)
	}
	s.keepScratch(text)
}

func (s *State) keepScratch(used []byte) {
	if cap(used) <= keptScratch {
		s.scratch = used
	}
}
