package rdb

import (
	"encoding/binary"
	"errors"

	"github.com/grapevine-pubsub/grapevine/node/internal/stream"
)

// A stream is its nodes, its counters, and its groups, each with its pending entries and
// then its consumers. layoutEarlyStream lacks the counters behind a group's lag, and only
// layoutActiveStream says when a consumer was active.

const rawIDSize = 16

// Stream writes a key that holds a stream, in Redis 7.0's layout.
func (w *Writer) Stream(key Key, s *stream.Stream) error {
	w.key(key, layoutStream)
	w.length(s.BlockCount())
	for base, pack := range s.Nodes() {
		w.length(rawIDSize)
		w.rawID(base)
		if writeText(w, pack); w.err != nil {
			return w.err
		}
	}
	first, _ := s.First()
	w.length(s.Len())
	w.id(s.LastID)
	w.id(first.ID)
	w.id(s.MaxDeletedID)
	w.number(uint64(s.Added))
	w.length(s.GroupCount())
	for g := range s.Groups() {
		w.group(g)
	}
	return w.err
}

func (w *Writer) group(g *stream.Group) {
	writeText(w, g.Name)
	w.id(g.LastID)
	w.number(uint64(g.Read))
	w.length(g.PendingCount())
	for p := range g.Pending(stream.Everything, nil) {
		w.rawID(p.ID)
		w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(p.Delivered))
		w.number(uint64(p.Deliveries))
	}
	w.length(g.ConsumerCount())
	for c := range g.Consumers() {
		writeText(w, c.Name)
		w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(c.Seen))
		w.length(c.PendingCount())
		for p := range g.Pending(stream.Everything, c) {
			w.rawID(p.ID)
		}
	}
}

func (w *Writer) id(id stream.ID) {
	w.number(id.Millis)
	w.number(id.Sequence)
}

func (w *Writer) rawID(id stream.ID) {
	if len(w.buffer) >= writeChunk {
		w.flush()
	}
	w.buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.buffer, id.Millis), id.Sequence)
}

// groupCost is about the bytes that a group or a consumer takes beyond its name.
const groupCost = 6 * elementCost

func (r *reader) stream(layout byte) {
	s := stream.New()
	r.entry.Type, r.entry.Stream = Stream, s
	for n := r.length(); n > 0 && r.err == nil; n-- {
		base := r.rawID(r.blob())
		if pack := r.blob(); r.err == nil {
			r.fail(s.AddNode(base, pack))
		}
	}
	r.require(r.length() == uint64(s.Len()), "the stream's length is not that of its entries")
	s.LastID, s.Added = r.id(), int64(s.Len())
	last, _ := s.Last()
	r.require(!s.LastID.Before(last.ID), "the stream has an entry past its last ID")
	if layout != layoutEarlyStream {
		r.id() // of the first entry
		s.MaxDeletedID, s.Added = r.id(), int64(r.length())
	}
	for n := r.length(); n > 0 && r.admit(groupCost); n-- {
		r.group(s, layout)
	}
}

func (r *reader) group(s *stream.Stream, layout byte) {
	g := s.AddGroup(r.blob(), stream.ID{}, stream.Unknown)
	if r.require(g != nil, "a consumer group appears twice"); r.err != nil {
		return
	}
	if g.LastID = r.id(); layout == layoutEarlyStream {
		g.Read = s.Positions().Of(g.LastID)
	} else {
		g.Read = max(int64(r.length()), stream.Unknown)
	}
	unowned := map[stream.ID]stream.Pending{}
	for n := r.length(); n > 0 && r.err == nil; n-- {
		p := stream.Pending{ID: r.rawID(r.take(rawIDSize)), Delivered: int64(r.uint64()), Deliveries: int64(r.length())}
		_, repeated := unowned[p.ID]
		r.require(!repeated, "a pending entry appears twice")
		unowned[p.ID] = p
	}
	for n := r.length(); n > 0 && r.admit(groupCost); n-- {
		c, added := s.EditConsumer(g, r.blob())
		r.require(added, "a consumer appears twice")
		c.Seen = int64(r.uint64())
		if c.Active = c.Seen; layout == layoutActiveStream {
			c.Active = int64(r.uint64())
		}
		for n := r.length(); n > 0 && r.err == nil; n-- {
			p, found := unowned[r.rawID(r.take(rawIDSize))]
			r.require(found, "a consumer has an entry that is not pending, or is another's")
			s.Assign(g, c, p.ID, p.Delivered, p.Deliveries)
			delete(unowned, p.ID)
		}
	}
	r.require(len(unowned) == 0, "a pending entry has no consumer")
}

func (r *reader) require(holds bool, fault string) {
	if !holds {
		r.fail(errors.New(fault))
	}
}

func (r *reader) id() stream.ID { return stream.ID{Millis: r.length(), Sequence: r.length()} }

func (r *reader) rawID(raw []byte) stream.ID {
	if r.require(len(raw) == rawIDSize, "a stream ID has the wrong size"); r.err != nil {
		return stream.ID{}
	}
	return stream.ID{Millis: binary.BigEndian.Uint64(raw), Sequence: binary.BigEndian.Uint64(raw[8:])}
}
