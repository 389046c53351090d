package gossip

import (
	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// ReportLossLocked says that this node may have owed messages that it will never publish. Every node, this one
// too, reports a gap with ReasonUnconfirmed, in order with this node's messages. No record may be open.
func (m *Mesh) ReportLossLocked() {
	m.stats.Gaps++
	m.logger.Warn("gap: this node cannot tell whether it owes messages", zap.String("reason", string(ReasonUnconfirmed)))
	m.host.Report(Event{Type: EventGap, Node: m.config.Name, Reason: ReasonUnconfirmed, Boot: m.boot.String()})

	// An empty record stands for the loss, so that a peer which is out of reach gets it in its replay.
	_, grew := m.log.Append(0, m.nowLocked())
	for _, l := range m.links {
		if l.live {
			l.leaveToCursor()
		}
	}
	if grew {
		m.trimLocked()
	}
}

// sendLoss sends what an empty record stands for. It skips nothing. An earlier release takes it for an overrun.
func (l *link) sendLoss() { l.send(wire.TypeSkip, nil, 0, wire.LostUnconfirmed) }
