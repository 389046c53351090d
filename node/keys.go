package node

import (
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/keycmd"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

const (
	// expiryStep is how many keys expire in one hold of the lock.
	expiryStep = 256
	// keptScratch is the largest scratch buffer that is kept for reuse.
	keptScratch = 64 << 10
)

// keyCommands enters the keyspace's commands in the node's table.
func keyCommands() []*commandEntry {
	entries := make([]*commandEntry, len(keycmd.Commands))
	for i, k := range keycmd.Commands {
		entries[i] = &commandEntry{Spec: k.Spec, run: func(c *client, args [][]byte) {
			call := &c.node.call
			call.DB, call.Args, call.Reply = c.db, args, &c.out
			k.Run(call)
			c.db, call.Args, call.Reply = call.DB, nil, nil
			if c.tracking.mode != trackingOff && k.Flags.Has(command.ReadOnly) {
				c.trackReads(k.Keys, args)
			}
		}}
		if k.Flags.Has(command.Write | command.ReadOnly) {
			entries[i].Flags |= command.UsesKeys
		}
	}
	return entries
}

func (n *Node) outOfMemory() bool {
	return n.config.MaxMemory > 0 && n.keys.Memory() > int64(n.config.MaxMemory)
}

// keyChanged is the keyspace's one hook. It serves the log, WATCH, tracking and notifications.
func (n *Node) keyChanged(change keyspace.Change) {
	if change.Effect != nil {
		n.disk.AppendLocked(change.DB, change.Effect)
	}
	if n.config.AppendOnly && (change.Modified || change.Effect != nil) {
		// The log is only ever safe up to the end of a unit, so any place inside this one will do.
		n.recentWrites.add(&change, n.disk.AppendedLocked()+1)
	}
	if change.Modified {
		n.watches.Changed(&change)
		n.invalidateCaches(&change)
	}
	if events := n.config.NotifyKeyspaceEvents; events.classes.Has(change.Class) {
		if events.classes.Has(keyspace.KeyspaceChannel) {
			text := append(n.notificationChannel("__keyspace@", change.DB), change.Key...)
			n.notify(append(text, change.Event...), len(text))
		}
		if events.classes.Has(keyspace.KeyeventChannel) {
			text := append(n.notificationChannel("__keyevent@", change.DB), change.Event...)
			n.notify(append(text, change.Key...), len(text))
		}
	}
}

func (n *Node) invalidateCaches(change *keyspace.Change) {
	if change.Kind != keyspace.OneKey {
		n.tracking.Clear((*client).invalidateAll)
	} else if c := n.current; c != nil && c.tracking.noLoop {
		n.tracking.Changed(change.Key, c)
	} else {
		n.tracking.Changed(change.Key, nil)
	}
}

func (e KeyspaceEvents) wanted() bool {
	return e.classes.Has(keyspace.KeyspaceChannel | keyspace.KeyeventChannel)
}

func (n *Node) notificationChannel(prefix string, db int) []byte {
	return append(strconv.AppendInt(append(n.scratch[:0], prefix...), int64(db), 10), "__:"...)
}

// notify publishes a channel and payload that were built in the scratch space.
func (n *Node) notify(text []byte, channelSize int) {
	n.publish(&gossip.Message{Channel: text[:channelSize], Payload: text[channelSize:]})
	n.keepScratch(text)
}

func (n *Node) keepScratch(used []byte) {
	if cap(used) <= keptScratch {
		n.scratch = used
	}
}

// expireKeys removes due keys in short steps, for a quarter of the time between
// rounds at most. It takes the lock itself.
func (n *Node) expireKeys() {
	const flags = command.UsesKeys | command.Write
	began := time.Now()
	for now, more := began, true; more && now.Sub(began) < tidyInterval/4; now = time.Now() {
		n.mesh.Lock()
		if more = !n.lacksRoom(flags); more {
			n.keys.SetTime(now.UnixMilli())
			n.beginUnit(flags)
			more = n.keys.ExpireDue(expiryStep)
			n.endUnit(flags)
		}
		n.mesh.Unlock()
		n.disk.Flush()
	}
}
