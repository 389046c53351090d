package consensus

import (
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// entryOverhead is about what an entry costs in memory beside its data.
const entryOverhead = 128

// memoryLog holds the entries since the last snapshot and a few before it, including those that are still on their
// way to the disk. Unlike raft.MemoryStorage, it knows the size of any range at once.
type memoryLog struct {
	before, beforeTerm uint64 // the entry before the first
	beforeTotal        int64
	entries            []*raftpb.Entry
	totals             []int64 // a running sum of their sizes
}

func (l *memoryLog) last() uint64 { return l.before + uint64(len(l.entries)) }

// term is 0 for an entry that is not held.
func (l *memoryLog) term(index uint64) uint64 {
	switch {
	case index == l.before:
		return l.beforeTerm
	case index < l.before || index > l.last():
		return 0
	}
	return l.entries[index-l.before-1].GetTerm()
}

func (l *memoryLog) total(index uint64) int64 {
	if index = min(index, l.last()); index <= l.before {
		return l.beforeTotal
	}
	return l.totals[index-l.before-1]
}

// bytesBetween is the size of the entries that are held after one index, up to and with another.
func (l *memoryLog) bytesBetween(after, through uint64) int64 {
	return l.total(through) - l.total(after)
}

// reachBack returns the lowest index after which the entries up to through have at most size bytes.
func (l *memoryLog) reachBack(through uint64, size int64) uint64 {
	return l.before + uint64(sort.Search(int(through-l.before), func(i int) bool {
		return l.bytesBetween(l.before+uint64(i), through) <= size
	}))
}

// slice lends at least one of the entries after one index and up to another, and more while they fit in size.
func (l *memoryLog) slice(after, through uint64, size uint64) []*raftpb.Entry {
	end := after + 1
	for end < through && uint64(l.bytesBetween(after, end+1)) <= size {
		end++
	}
	return l.entries[after-l.before : end-l.before : end-l.before]
}

// append adds entries, which replace any from the first one's index on.
func (l *memoryLog) append(entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	if keep := int(entries[0].GetIndex() - l.before - 1); keep < len(l.entries) {
		l.entries, l.totals = slices.Clip(l.entries[:keep]), l.totals[:keep] // what was lent must not change
	}
	total := l.total(l.last())
	l.entries = append(l.entries, entries...)
	for _, entry := range entries {
		total += int64(len(entry.GetData())) + entryOverhead
		l.totals = append(l.totals, total)
	}
}

// dropThrough forgets the entries up to and with index.
func (l *memoryLog) dropThrough(index uint64) {
	if index <= l.before {
		return
	}
	count := index - l.before
	*l = memoryLog{index, l.term(index), l.total(index), slices.Clone(l.entries[count:]), slices.Clone(l.totals[count:])}
}

// raftStorage is the log as Raft reads it.
type raftStorage struct {
	log  *memoryLog
	core *Core
}

func (s raftStorage) FirstIndex() (uint64, error) { return s.log.before + 1, nil }
func (s raftStorage) LastIndex() (uint64, error)  { return s.log.last(), nil }

func (s raftStorage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	b := s.core.ballot
	return &raftpb.HardState{Term: &b.Term, Vote: &b.Vote, Commit: &b.Commit}, s.core.rosters[0].confState(), nil
}

func (s raftStorage) Term(index uint64) (uint64, error) {
	switch {
	case index < s.log.before:
		return 0, raft.ErrCompacted
	case index > s.log.last():
		return 0, raft.ErrUnavailable
	}
	return s.log.term(index), nil
}

func (s raftStorage) Entries(low, high, size uint64) ([]*raftpb.Entry, error) {
	switch {
	case low <= s.log.before:
		return nil, raft.ErrCompacted
	case high > s.log.last()+1:
		return nil, raft.ErrUnavailable
	}
	return s.log.slice(low-1, high-1, size), nil
}

func (s raftStorage) Snapshot() (*raftpb.Snapshot, error) {
	base := s.core.snapshots.current.Base
	return &raftpb.Snapshot{Data: base.Meta, Metadata: &raftpb.SnapshotMetadata{
		Index: &base.Index, Term: &base.Term, ConfState: s.core.rosters[0].confState(),
	}}, nil
}
