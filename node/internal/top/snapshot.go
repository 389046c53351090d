package top

import "math"

// Snapshot is a copy of a Meter's samples, which can be added up without its lock.
type Snapshot struct {
	seconds    float64
	total      tally
	estimated  bool
	channels   [][]channelEntry   // by second, the latest first
	publishers [][]publisherEntry // the same
}

// Snapshot copies the samples of the last few seconds, which is about 4 MB at most.
func (m *Meter) Snapshot() Snapshot {
	s := Snapshot{seconds: buckets - 1 + m.advance().Seconds()}
	for age := range uint32(buckets) {
		b := &m.recent[(m.second-age)%buckets]
		s.total.add(b.total)
		s.estimated = s.estimated || b.sampled || b.channels.overflowed || b.publishers.overflowed
		s.channels, s.publishers = append(s.channels, b.channels.copy()), append(s.publishers, b.publishers.copy())
	}
	return s
}

// figures gives every channel and publisher, in no order.
func (s Snapshot) figures() Figures {
	f := Figures{Rate: Rate{s.total.messages / s.seconds, s.total.bytes / s.seconds}, Estimated: s.estimated}
	channels := map[uint64]*channelEntry{}
	for _, second := range s.channels {
		for i := range second {
			if sum := channels[second[i].key]; sum != nil {
				sum.add(second[i].tally)
			} else {
				channels[second[i].key] = &second[i]
			}
		}
	}
	publishers := map[uint64]*publisherEntry{}
	for _, second := range s.publishers {
		for i := range second {
			if sum := publishers[second[i].key]; sum != nil {
				sum.merge(&second[i])
			} else {
				publishers[second[i].key] = &second[i]
			}
		}
	}
	for _, c := range channels {
		f.Channels = append(f.Channels, Channel{Name: c.name.name(), Shard: c.shard, Rate: c.rate(s.seconds)})
	}
	for _, p := range publishers {
		f.Publishers = append(f.Publishers, p.row(s.seconds, channels))
	}
	return f
}

func (e *publisherEntry) row(seconds float64, channels map[uint64]*channelEntry) Publisher {
	p := Publisher{Client: e.client(), Closed: e.connections, Rate: e.rate(seconds)}
	if e.connections > 1 {
		p.ID, p.Addr = 0, Name(e.host())
	}
	var most float64
	for _, favorite := range e.channels {
		if channel := channels[favorite.channel]; channel != nil && favorite.messages > most {
			most = favorite.messages
			p.Channel, p.ChannelPercent = channel.name.name(), int(math.Round(100*most/e.messages))
		}
	}
	return p
}

func (id Identity) client() Client {
	id = id.short()
	return Client{ID: id.ID, Addr: Name(id.address()), Name: Name(id.Name), User: Name(id.User)}
}
