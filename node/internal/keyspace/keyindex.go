package keyspace

import "hash/maphash"

const (
	// indexShards is the number of parts that grow and shrink by themselves. With
	// a hundred million keys, resizing one still takes about a millisecond.
	indexShards = 512
	minCells    = 4
)

var nameSeed = maphash.MakeSeed()

func hashName(name []byte) uint32 { return uint32(maphash.Bytes(nameSeed, name)) }

// keyIndex finds the positions of keys from the hashes of their names. It holds
// no names, so it is small and the collector has nothing to follow in it.
type keyIndex [indexShards]indexShard

func (x *keyIndex) shard(hash uint32) *indexShard { return &x[hash%indexShards] }

// indexShard is a hash table with linear probing. It always has a free cell, or none at all.
type indexShard struct {
	cells []cell
	used  int
}

// cell is free if it is zero.
type cell struct {
	hash uint32
	// place is the key's position plus one.
	place uint32
}

func cellFor(hash uint32, position int) cell { return cell{hash, uint32(position) + 1} }

func (s *indexShard) home(hash uint32) int { return int(uint64(hash) * uint64(len(s.cells)) >> 32) }

func (s *indexShard) next(i int) int {
	if i++; i == len(s.cells) {
		return 0
	}
	return i
}

// seek returns the first cell from a hash's home on that has the wanted content.
func (s *indexShard) seek(hash uint32, wanted cell) int {
	i := s.home(hash)
	for s.cells[i] != wanted {
		i = s.next(i)
	}
	return i
}

// first returns the first cell that has a hash, or a free one.
func (s *indexShard) first(hash uint32) cell {
	if s.used == 0 {
		return cell{}
	}
	i := s.home(hash)
	for s.cells[i].hash != hash && s.cells[i] != (cell{}) {
		i = s.next(i)
	}
	return s.cells[i]
}

func (s *indexShard) add(hash uint32, position int) {
	if s.used++; s.used*5 > len(s.cells)*4 {
		s.resize()
	}
	s.cells[s.seek(hash, cell{})] = cellFor(hash, position)
}

func (s *indexShard) move(hash uint32, from, to int) {
	s.cells[s.seek(hash, cellFor(hash, from))] = cellFor(hash, to)
}

// remove closes the gap with later cells, so that no search stops short of them.
func (s *indexShard) remove(hash uint32, position int) {
	gap := s.seek(hash, cellFor(hash, position))
	for i := s.next(gap); s.cells[i] != (cell{}); i = s.next(i) {
		if home := s.home(s.cells[i].hash); s.distance(home, i) >= s.distance(gap, i) {
			s.cells[gap], gap = s.cells[i], i
		}
	}
	s.cells[gap] = cell{}
	if s.used--; s.used*6 < len(s.cells) && len(s.cells) > minCells {
		s.resize()
	}
}

func (s *indexShard) distance(from, to int) int {
	if to < from {
		to += len(s.cells)
	}
	return to - from
}

func (s *indexShard) resize() {
	old := s.cells
	s.cells = make([]cell, max(2*s.used, minCells))
	for _, c := range old {
		if c != (cell{}) {
			s.cells[s.seek(c.hash, cell{})] = c
		}
	}
}
