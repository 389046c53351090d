package gossip

import (
	"bytes"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// prefetcher is a host that can read its subscriptions ahead, as shrinking.Names.Prefetch does.
type prefetcher interface {
	GainsByPrefetch() bool
	Prefetch(channels [][]byte)
}

// GainsByPrefetchLocked reports whether peers have so many channels that PrefetchLocked saves time.
func (m *Mesh) GainsByPrefetchLocked() bool {
	return m.interest.channels[Channel].GainsByPrefetch() || m.interest.channels[Shard].GainsByPrefetch()
}

// PrefetchLocked speeds up the coming calls of PublishLocked for these channels, or for the first few.
func (m *Mesh) PrefetchLocked(channels [][]byte) {
	var entries [shrinking.MaxPrefetch]*tableEntry
	for kind := range m.interest.channels {
		m.interest.channels[kind].Prefetch(channels[:min(len(channels), len(entries))], &entries)
	}
}

// prefetchFor tells the host the channels of the records at the start of data. It returns how many bytes need no further look.
func (m *Mesh) prefetchFor(host prefetcher, data []byte) (covered int) {
	channels := m.channelsAhead[:0]
	for frame := new(wire.Frame); len(channels) < cap(channels); {
		size, _ := frame.Decode(data[covered:]) // the caller meets any error again
		if covered += size; size == 0 || frame.Type != wire.TypeRecord {
			break
		}
		_, channel, _, _, _ := wire.CutMessage(frame.Data)
		if channels = append(channels, channel); len(channels) == 2 && bytes.Equal(channels[0], channel) {
			covered *= cap(channels) / 2 // a run for one channel has nothing to gain
			break
		}
	}
	if len(channels) > 2 {
		host.Prefetch(channels)
	}
	clear(channels) // or they would pin the read buffer
	return covered
}
