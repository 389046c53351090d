package node

import (
	"encoding/json"
	"iter"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

// eventsChannel carries the mesh's events to this node's subscribers of exactly that name.
const eventsChannel = "__grapevine__:events"

// meshHost is the node as the mesh sees it. It is a type of its own to keep
// these methods out of Node's API.
type meshHost struct{ *Node }

func (h meshHost) Deliver(msg gossip.Message) { h.deliver(&msg) }

func (h meshHost) Report(event gossip.Event) {
	h.overview.record(event)
	payload, _ := json.Marshal(event) // it holds only strings
	h.broker.PublishExact(&gossip.Message{Channel: []byte(eventsChannel), Payload: payload})
	if event.Type != gossip.EventGap || h.config.OnGap != GapDisconnect {
		return
	}
	for _, c := range h.clients {
		if c.subscribed() {
			c.count(closedForGap)
			c.finish()
		}
	}
}

func (h meshHost) Interest() iter.Seq2[gossip.Topic, int] {
	return h.broker.Topics(gossip.Channel, gossip.Shard, gossip.Pattern)
}

func (h meshHost) Congested() bool { return h.office.Congested() }

func (h meshHost) Settle() gossip.Flusher {
	h.broker.Settle()
	if h.room != nil && !h.full() {
		h.resumePaused()
	}
	if len(h.waiting) > 0 {
		h.wakeWaiters()
	}
	if batch := h.office.Settle(outbox.Gate{Interest: h.mesh.ConfirmedLocked(), Saved: int64(h.safe)}); batch != nil {
		return batch
	}
	return nil
}
