package wire

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzPresence(f *testing.F) {
	f.Add(AppendPresence(nil, true, PresenceKey("room", "one"), []byte(`{}`))[headerSize:])
	f.Add(AppendPresence(nil, false, PresenceKey("", ""), nil)[headerSize:])
	f.Add([]byte{1, 4, 0, 0, 0xff, 0xff, 0xff, 0xff})
	f.Add([]byte{1, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		said, err := DecodePresence(data)
		if err != nil {
			if !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			return
		}
		again := AppendPresence(nil, said.Present, PresenceKey(SplitPresenceKey(string(said.Key))), said.Info)
		if !bytes.Equal(again[headerSize:], data) || !said.Present && len(said.Info) > 0 {
			t.Fatalf("%+v encodes as %q", said, again)
		}
	})
}
