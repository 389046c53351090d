package store

import (
	"bytes"
	"io"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
)

func sampleRecords() []record {
	return []record{
		{kind: kindIdentity, identity: Identity{Name: "a", ID: 1}},
		{kind: kindInstall, base: Base{Term: 1, Index: 1, Meta: []byte("meta")}},
		{kind: kindEntries, entries: []*raftpb.Entry{{Term: new(uint64(1)), Index: new(uint64(2)), Data: []byte("data")}}},
		{kind: kindBallot, ballot: Ballot{1, 1, 2}},
	}
}

// replayed checks that a segment is refused, or gives a log that Raft can start from.
func replayed(t *testing.T, data []byte) {
	var c contents
	if c.replay(1, data) != nil || c.finish(position{}) != nil {
		return
	}
	for i, entry := range c.Entries {
		if entry.GetIndex() != c.Base.Index+1+uint64(i) {
			t.Fatalf("entry %d after %d has index %d", i, c.Base.Index, entry.GetIndex())
		}
	}
	if c.Ballot.Commit-c.Base.Index > uint64(len(c.Entries)) {
		t.Fatalf("entry %d is committed and missing", c.Ballot.Commit)
	}
}

func FuzzSegment(f *testing.F) {
	s := segment{number: 1, end: segmentHeaderSize}
	f.Add(s.appendFrame(s.header(), sampleRecords()))
	f.Fuzz(replayed)
}

// FuzzRecords gets past the checksums.
func FuzzRecords(f *testing.F) {
	s := segment{number: 1, end: segmentHeaderSize}
	f.Add(s.frameAt(s.appendFrame(s.header(), sampleRecords()), s.end))
	f.Fuzz(func(t *testing.T, body []byte) {
		header := little.AppendUint32(little.AppendUint64(nil, uint64(len(body))), checksum(body))
		header = little.AppendUint32(header, s.headerChecksum(header, s.end))
		replayed(t, append(append(s.header(), header...), body...))
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add([]byte("keys"), uint16(0), uint32(20), byte(1))
	f.Add([]byte("0123456789abcdef"), uint16(maxChunk/16), uint32(maxChunk), byte(4))
	f.Add([]byte{}, uint16(0), uint32(16), byte(1))
	f.Fuzz(func(t *testing.T, piece []byte, repeats uint16, at uint32, flip byte) {
		data := bytes.Repeat(piece[:min(len(piece), 16)], int(repeats)+1)
		var encoded bytes.Buffer
		if err := Encode(&encoded, func(w io.Writer) error { _, err := w.Write(data); return err }); err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(NewDecoder(bytes.NewReader(encoded.Bytes()))); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%d bytes became %d: %v", len(data), len(got), err)
		}
		encoded.Bytes()[int(at)%encoded.Len()] ^= flip | 1
		if got, err := io.ReadAll(NewDecoder(&encoded)); err == nil || !bytes.HasPrefix(data, got) {
			t.Fatalf("a change gave %d bytes and %v", len(got), err)
		}
		if got, err := io.ReadAll(NewDecoder(bytes.NewReader(piece))); err == nil && len(got) > len(piece) {
			t.Fatalf("%q gave %d bytes", piece, len(got))
		}
	})
}
