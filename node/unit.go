package node

import (
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// maxUnsavedBytes is how much may wait for the disk before publishers wait too.
const maxUnsavedBytes = 16 << 20

// unit is work whose writes and messages belong together: an EXEC, a command on
// keys, or a step of expiry. Its writes are one transaction in the append-only
// log, and its messages one record in the mesh's.
//
// While the append-only log is on, a unit gathers its messages, and they are
// released once all that the unit could have seen or written is safe. Holding
// them here rather than in subscribers' queues lets a failed write take its
// messages with it, and leaves the rest of pub/sub running.
type unit struct {
	gathers  bool
	from     *client          // nil for expiry
	position persist.Position // of the append-only log: at the start, and then at the end

	readsKeys bool             // it is one read, of keys that it names
	lastWrite persist.Position // to those keys

	messages []gatheredMessage
	bytes    []byte // their channels and payloads in turn
}

type gatheredMessage struct {
	kind                     gossip.Kind
	channelSize, payloadSize int
}

func (u *unit) gather(msg *gossip.Message) {
	u.messages = append(u.messages, gatheredMessage{msg.Kind, len(msg.Channel), len(msg.Payload)})
	u.bytes = append(append(u.bytes, msg.Channel...), msg.Payload...)
}

func (u *unit) size() int { return len(u.bytes) + 24*len(u.messages) + 96 }

// mustQueue reports whether a message from this client, or from nobody, has to
// wait behind earlier messages or the client's own writes.
func (n *Node) mustQueue(from *client) bool {
	return len(n.unsaved) > 0 || from != nil && from.awaits > n.safe
}

func (n *Node) beginUnit(flags command.Flags) {
	n.unit = unit{from: n.current, position: n.disk.AppendedLocked()}
	n.unit.gathers = n.config.AppendOnly && flags.Has(command.UsesKeys) || n.mustQueue(n.current)
	if !n.unit.gathers {
		n.mesh.BeginLocked()
	}
}

// noteReadOf declares that the unit has done nothing but read these keys.
func (n *Node) noteReadOf(keys command.Keys, args [][]byte) {
	if n.unit.readsKeys = n.config.AppendOnly; n.unit.readsKeys {
		for key := range keys.In(args) {
			n.unit.lastWrite = max(n.unit.lastWrite, n.recentWrites.last(key))
		}
	}
}

func (n *Node) endUnit(flags command.Flags) {
	u := n.unit
	n.unit = unit{}
	if !u.gathers {
		n.mesh.CommitLocked()
	}
	n.disk.EndLocked()
	appended := n.disk.AppendedLocked()
	wrote := flags.Has(command.Write) && appended > u.position
	u.position = appended

	// A read waits too, or it could show a write that a crash then undoes.
	if c := u.from; c != nil && (flags.Has(command.UsesKeys) || u.gathers) {
		if u.readsKeys && len(u.messages) == 0 {
			c.awaits = max(c.awaits, min(u.lastWrite, appended))
		} else {
			c.awaits = appended
		}
		c.out.Hold(outbox.Gate{Saved: int64(c.awaits)})
		if wrote {
			c.wrote = appended
		}
	}
	if len(u.messages) > 0 {
		n.unsaved, n.unsavedBytes = append(n.unsaved, u), n.unsavedBytes+u.size()
		if u.from != nil {
			u.from.unreleased++
		}
	}
	n.noteSafe()
}

// noteSafe releases the messages that the disk has caught up with. Settle does
// the same for replies.
func (n *Node) noteSafe() {
	n.safe = max(n.safe, n.disk.SafeLocked())
	for len(n.unsaved) > 0 && n.unsaved[0].position <= n.safe {
		n.releaseUnit(n.nextUnsaved())
	}
}

func (n *Node) nextUnsaved() unit {
	u := n.unsaved[0]
	n.unsaved[0] = unit{}
	n.unsaved, n.unsavedBytes = n.unsaved[1:], n.unsavedBytes-u.size()
	if c := u.from; c != nil {
		if c.unreleased--; c.unreleased == 0 && c.released != nil {
			close(c.released)
			c.released = nil
		}
	}
	return u
}

// awaitRelease returns a wait that ends when the client's messages have all been released or dropped.
func (c *client) awaitRelease() func() {
	released := make(chan struct{})
	c.released = released
	return func() { <-released }
}

func (n *Node) releaseUnit(u unit) {
	n.mesh.BeginLocked()
	for _, m := range u.messages {
		channel, payload := u.bytes[:m.channelSize], u.bytes[m.channelSize:][:m.payloadSize]
		u.bytes = u.bytes[m.channelSize+m.payloadSize:]
		n.release(&gossip.Message{Kind: m.kind, Channel: channel, Payload: payload}, u.from)
	}
	n.mesh.CommitLocked()
	if u.from != nil && u.from.blocked != nil {
		n.mesh.RequestAcksLocked()
	}
}

// dropUnsaved handles a disk that has failed. Writes that are not safe must not
// be acknowledged, by a reply or by their messages; all else goes on.
func (n *Node) dropUnsaved(cause error) {
	n.noteSafe()
	dropped := 0
	for len(n.unsaved) > 0 {
		// Such a client gets no reply to any of these, and they may be news of its write.
		if u := n.nextUnsaved(); u.from != nil && u.from.wrote > n.safe {
			dropped += len(u.messages)
		} else {
			n.releaseUnit(u)
		}
	}
	if dropped > 0 {
		n.logger.Error("dropped the messages of writes that were not saved", zap.Int("messages", dropped), zap.Error(cause))
	}
	for _, c := range n.clients {
		if c.wrote > n.safe {
			c.count(closedUnsaved)
			c.abort()
		}
	}
	n.safe = n.disk.AppendedLocked()
}
