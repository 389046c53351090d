package sentinel

import (
	"cmp"
	"time"
)

// maxRaises bounds how often one peer makes a node raise its rank. The clock of a suspended machine
// stands still, so three nodes could each take another for older, and would raise in turn for ever.
const maxRaises = 8

// seniority keeps a node's rank behind those of the peers that have served for longer.
//
// Ages cannot order the nodes: each node measures them with an error of its own, so two could disagree.
// Times of day can, but a node with a slow clock would come first. So a rank is a number that its node
// chooses and all others take as it is. It starts as the time of day, and only ever rises.
type seniority struct {
	rank    int64
	seniors map[string]senior // by boot, of every live peer that serves
}

// senior is by how much a peer is older, as judged at first sight. The lead is 0 if it is not.
type senior struct {
	lead   time.Duration
	raises int
}

// update returns the rank of a node that has served for some time, or begins now.
func (s *seniority) update(now time.Time, age time.Duration, members []member) int64 {
	var least time.Duration
	if s.rank == 0 {
		s.rank, least = max(now.UnixNano(), 1), 1 // whoever serves already is older, however little
	}
	seniors := map[string]senior{}
	for _, m := range members {
		if m.self || m.Rank == 0 {
			continue
		}
		peer, known := s.seniors[m.boot]
		if !known {
			peer.lead = max(m.age-age, least)
		}
		if behind := m.Rank + int64(peer.lead); peer.lead > 0 && behind > s.rank && peer.raises < maxRaises {
			s.rank = behind
			peer.raises++
		}
		seniors[m.boot] = peer
	}
	s.seniors = seniors
	return s.rank
}

func bySeniority(a, b member) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.boot, b.boot))
}
