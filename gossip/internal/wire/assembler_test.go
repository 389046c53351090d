package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func assemble(a *Assembler, record []byte, piece int) (got []byte, err error) {
	for data := range slices.Chunk(record, piece) {
		if err := a.Add(data); err != nil {
			return nil, err
		}
	}
	var cut error
	err = a.Finish(func(messages []byte) {
		got, cut = append(got, messages...), errors.Join(cut, CheckMessages(messages))
	})
	return got, errors.Join(err, cut)
}

func TestARecordComesOutInRunsOfWholeMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	payload := make([]byte, 4*blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	var a Assembler
	for round := range 10 {
		var record []byte
		for target := 1 + random.IntN(3*blockSize); len(record) < target; {
			record = AppendMessage(record, KindChannel, []byte("c"), payload[:random.IntN(len(payload)>>(round*3/2))])
		}
		piece := 1 + random.IntN(MaxData)
		if got, err := assemble(&a, record, piece); err != nil || !bytes.Equal(got, record) {
			t.Fatalf("round %d: %d of %d bytes came out, with %v", round, len(got), len(record), err)
		}
		if got, err := assemble(&a, record[:len(record)-1], piece); !errors.Is(err, ErrMalformed) || len(got) > 0 {
			t.Fatalf("round %d: %d bytes of a cut record came out, with %v", round, len(got), err)
		}
	}
}

func TestMemoryFollowsTheBytesAndNotTheAnnouncedLength(t *testing.T) {
	var a Assembler
	_ = a.Add([]byte{KindChannel, 0, 0xff, 0xff, 0xff, 0xff, 0x07})
	for piece := make([]byte, MaxData); a.Len() < 5*blockSize; {
		if _ = a.Add(piece); cap(a.open) > 4*a.Len()+MaxData {
			t.Fatalf("%d bytes take %d", a.Len(), cap(a.open))
		}
	}
}
