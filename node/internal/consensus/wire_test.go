package consensus

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
)

func sampleMessages() []Message {
	one, two := new(uint64(1)), new(uint64(2))
	return []Message{
		{note: &note{Kind: noteQuestion, ID: 1, Voters: []string{"a", "b"}}},
		{cluster: 7, loading: true, raft: &raftpb.Message{Type: raftpb.MsgHeartbeat.Enum(), From: one, To: two, Term: one}},
		{cluster: 7, raft: &raftpb.Message{
			Type: raftpb.MsgApp.Enum(), From: one, To: two, Term: one, Index: one,
			Entries: []*raftpb.Entry{{Term: one, Index: two, Data: []byte("data")}},
		}},
	}
}

func sampleStream() []byte {
	stream := appendGreeting(nil, route{"a", streamBulk})
	for _, message := range sampleMessages() {
		stream = appendFrame(stream, message.Append)
	}
	return stream
}

// readStream returns the frames that were accepted, encoded again, and the error that ended them.
func readStream(data []byte) ([]byte, error) {
	in := frameReader{Reader: bufio.NewReader(bytes.NewReader(data))}
	from, err := in.greeting()
	if err != nil {
		return nil, err
	}
	for out := appendGreeting(nil, from); ; {
		message, err := in.message()
		if err != nil {
			return out, err
		}
		out = appendFrame(out, message.Append)
	}
}

func TestAStreamYieldsOnlyWhatWasSent(t *testing.T) {
	stream := sampleStream()
	if got, err := readStream(stream); !bytes.Equal(got, stream) || errors.Is(err, errProtocol) {
		t.Fatalf("got %q, %v", got, err)
	}
	for i := range stream {
		changed := bytes.Clone(stream)
		changed[i] ^= 0x10
		if got, _ := readStream(changed); len(got) > i || !bytes.HasPrefix(stream, got) {
			t.Errorf("a change of byte %d gave %q", i, got)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add(sampleStream())
	f.Fuzz(func(t *testing.T, data []byte) {
		once, _ := readStream(data)
		if twice, _ := readStream(once); !bytes.Equal(once, twice) {
			t.Errorf("%q became %q", once, twice)
		}
	})
}

func FuzzMessage(f *testing.F) {
	for _, message := range sampleMessages() {
		f.Add(message.Append(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := ParseMessage(data)
		if err != nil {
			return
		}
		once := message.Append(nil)
		if again, err := ParseMessage(once); len(once) <= maxNote && (err != nil || !bytes.Equal(again.Append(nil), once)) {
			t.Errorf("%q did not survive: %v", once, err)
		}
	})
}

func FuzzRoster(f *testing.F) {
	f.Add(roster{Cluster: 1, Members: []member{{1, "a", false}, {2, "b", true}}, Wanted: []string{"a", "b"}}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := decodeRoster(data); err == nil && len(r.confState().GetVoters()) == 0 {
			t.Errorf("%q has no voters", data)
		}
	})
}
