package wire

import (
	"bytes"
	"errors"
	"testing"
)

func TestABadHeaderIsRefusedBeforeItsBody(t *testing.T) {
	for name, header := range map[string][]byte{
		"no type":          appendHeader(nil, 0, 0),
		"unknown type":     appendHeader(nil, TypeGoodbye+1, 0),
		"too much data":    appendHeader(nil, TypePart, MaxData+1),
		"an empty record":  appendHeader(nil, TypeRecord, 8),
		"a missing number": appendHeader(nil, TypeAck, 24),
		"data in a mark":   appendHeader(nil, TypeMark, 25),
	} {
		if _, err := new(Frame).Decode(header); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(AppendInterest(nil, KindPattern, "news.*", 3))
	f.Add(AppendFrame(nil, TypeRecord, AppendMessage(nil, KindShard, []byte("news"), []byte("hello")), 7))
	f.Add(AppendFrame(nil, TypeAck, nil, 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		size, err := frame.Decode(data)
		if size == 0 {
			return
		}
		again := AppendFrame(nil, frame.Type, frame.Data, frame.Numbers[:numbers[frame.Type]]...)
		if err != nil || !bytes.Equal(again, data[:size]) || size > Overhead+len(frame.Data) {
			t.Fatalf("%+v, %v encodes as %q", frame, err, again)
		}
		if n, err := new(Frame).Decode(data[:size-1]); n != 0 || err != nil {
			t.Fatalf("an unfinished frame gave %d, %v", n, err)
		}
		if entry, err := DecodeInterest(frame.Data); err == nil && frame.Type == TypeInterest {
			if again := AppendInterest(nil, entry.Kind, string(entry.Name), entry.Count); !bytes.Equal(again, data[:size]) {
				t.Fatalf("%+v encodes as %q", entry, again)
			}
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte("news"), []byte{0, 1, 1, 'a', 'b'})
	f.Add([]byte{}, bytes.Repeat([]byte{1, 0xff}, 64))
	f.Fuzz(func(t *testing.T, channel, payload []byte) {
		record := AppendMessage(nil, KindShard, channel, payload)
		if len(record) != MessageSize(channel, payload) || CheckMessages(record[:len(record)-1]) == nil {
			t.Fatalf("%q has the wrong size, or passes without its last byte", record)
		}
		kind, gotChannel, gotPayload, rest, err := CutMessage(append(record, payload...))
		if err != nil || kind != KindShard || !bytes.Equal(gotChannel, channel) || !bytes.Equal(gotPayload, payload) || !bytes.Equal(rest, payload) {
			t.Fatalf("got %d %q %q %q %v", kind, gotChannel, gotPayload, rest, err)
		}
		// The payload doubles as an arbitrary record.
		if err := CheckMessages(payload); err != nil && !errors.Is(err, ErrMalformed) {
			t.Fatal(err)
		}
	})
}
