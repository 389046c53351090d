package store

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/raft/v3/raftpb"
)

// Identity makes a folder a voter. It is part of the log, so that neither can outlive the other.
type Identity struct {
	Name   string
	ID     uint64 // its id in Raft
	Former uint64 // the cluster from which it was removed, if any
}

// Ballot is Raft's hard state.
type Ballot struct{ Term, Vote, Commit uint64 }

// Base is the snapshot that the entries follow. Its Index is 0 until the voter has one.
type Base struct {
	Term, Index uint64
	File        uint64 // 0 stands for a snapshot with nothing in it
	Size        int64
	Meta        []byte // the caller's
}

// State is what a folder holds.
type State struct {
	Identity Identity
	Ballot   Ballot
	Base     Base
	Entries  []*raftpb.Entry
}

// Batch is a list of changes that reach the disk all or none.
type Batch struct{ records []record }

// Become drops the whole state and starts again as identity.
func (b *Batch) Become(identity Identity) { b.add(record{kind: kindIdentity, identity: identity}) }

// Append adds entries, which replace any from the first one's index on.
func (b *Batch) Append(entries []*raftpb.Entry) { b.add(record{kind: kindEntries, entries: entries}) }

// Compact names a snapshot of the log's own entries, which then need not be kept.
func (b *Batch) Compact(base Base) { b.add(record{kind: kindCompact, base: base}) }

// Install names a snapshot that replaces all entries.
func (b *Batch) Install(base Base) { b.add(record{kind: kindInstall, base: base}) }

func (b *Batch) add(r record) { b.records = append(b.records, r) }

type recordKind byte

const (
	kindIdentity recordKind = iota + 1
	kindBallot
	kindEntries
	kindCompact
	kindInstall
)

type record struct {
	kind     recordKind
	identity Identity
	ballot   Ballot
	base     Base
	entries  []*raftpb.Entry
}

// note applies a record to everything but the entries, and reports whether it drops them all.
func (s *State) note(r *record) (drops bool) {
	switch r.kind {
	case kindIdentity:
		if r.identity != s.Identity { // each segment repeats it
			s.Identity, s.Ballot, s.Base = r.identity, Ballot{}, Base{}
			return true
		}
	case kindBallot:
		s.Ballot = r.ballot
	case kindCompact, kindInstall:
		s.Base = r.base
	}
	return r.kind == kindInstall
}

func (r *record) appendTo(out []byte) []byte {
	out = append(out, byte(r.kind))
	switch r.kind {
	case kindIdentity:
		out = appendBytes(appendNumbers(out, r.identity.ID, r.identity.Former), []byte(r.identity.Name))
	case kindBallot:
		out = appendNumbers(out, r.ballot.Term, r.ballot.Vote, r.ballot.Commit)
	case kindCompact, kindInstall:
		out = appendBytes(appendNumbers(out, r.base.Term, r.base.Index, r.base.File, uint64(r.base.Size)), r.base.Meta)
	case kindEntries:
		out = appendNumbers(out, uint64(len(r.entries)))
		for _, e := range r.entries {
			out = appendBytes(appendNumbers(out, e.GetTerm(), e.GetIndex(), uint64(e.GetType())), e.GetData())
		}
	}
	return out
}

func appendNumbers(out []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, n)
	}
	return out
}

func appendBytes(out, data []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

// decoder reads records. What it returns points into its input.
type decoder struct {
	rest []byte
	err  error
}

var errShortRecord = errors.New("a record is cut short")

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.rest, d.err = nil, errShortRecord
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) bytes() []byte {
	size := d.number()
	if size > uint64(len(d.rest)) {
		d.rest, d.err = nil, errShortRecord
		return nil
	}
	data := d.rest[:size:size]
	d.rest = d.rest[size:]
	return data
}

func (d *decoder) record() record {
	r := record{kind: recordKind(d.rest[0])}
	d.rest = d.rest[1:]
	switch r.kind {
	case kindIdentity:
		r.identity = Identity{ID: d.number(), Former: d.number(), Name: string(d.bytes())}
	case kindBallot:
		r.ballot = Ballot{d.number(), d.number(), d.number()}
	case kindCompact, kindInstall:
		r.base = Base{d.number(), d.number(), d.number(), int64(d.number()), append([]byte(nil), d.bytes()...)}
	case kindEntries:
		for left := d.number(); left > 0 && d.err == nil; left-- {
			r.entries = append(r.entries, &raftpb.Entry{
				Term: new(d.number()), Index: new(d.number()), Type: new(raftpb.EntryType(d.number())), Data: d.bytes(),
			})
		}
	default:
		d.err = fmt.Errorf("a record is of unknown kind %d", r.kind)
	}
	return r
}
