package node

import (
	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// publish sends a message to its subscribers on every node, and returns their number.
func (n *Node) publish(msg *gossip.Message) int {
	if n.unit.gathers {
		n.unit.gather(msg)
		return n.broker.Reach(msg) + n.mesh.ReachLocked(*msg)
	}
	return n.release(msg, n.current)
}

// release is publish for a message that waits for nothing. It comes from a
// client, or from nobody.
func (n *Node) release(msg *gossip.Message, from *client) int {
	n.stats.published++
	if from != nil {
		from.published.add(n.mesh.HeadLocked() + 1)
	}
	return n.deliver(msg) + n.clusterPropagatePublish(msg)
}

// deliver hands a message to this node's subscribers, and returns their number.
func (n *Node) deliver(msg *gossip.Message) int {
	deliveries := n.broker.Publish(msg)
	n.stats.delivered += uint64(deliveries)
	return deliveries
}

// clusterPropagatePublish forwards a message to the nodes that have subscribers
// for it, and returns the number of those subscribers.
func (n *Node) clusterPropagatePublish(msg *gossip.Message) int { return n.mesh.PublishLocked(*msg) }

// lacksRoom reports whether a command with these flags must wait for a slow peer or disk.
func (n *Node) lacksRoom(flags command.Flags) bool {
	return n.full() && (flags.Has(command.Publishes) || flags.Has(command.UsesKeys) && n.config.NotifyKeyspaceEvents.wanted())
}

func (n *Node) full() bool { return n.mesh.FullLocked() || n.unsavedBytes > maxUnsavedBytes }

// awaitRoom returns a wait that ends when it is worth trying again.
func (n *Node) awaitRoom() func() {
	if n.room == nil {
		n.room = make(chan struct{})
	}
	room := n.room
	return func() { <-room }
}

func (n *Node) resumePaused() {
	if n.room != nil {
		close(n.room)
		n.room = nil
	}
}
