package multi

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCommandsComeBackAsQueuedInLittleMoreThanTheirSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		q, largest := New(), 1<<random.IntN(19)
		var want [][][]byte
		for id := range random.IntN(60) {
			args := make([][]byte, 1+random.IntN(4))
			for i := range args {
				args[i] = bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(largest))
			}
			q.Add(CommandID(id), args)
			want = append(want, args)
		}
		seen, allocated := 0, 0
		for id, args := range q.All() {
			if int(id) != seen || !slices.EqualFunc(args, want[seen], bytes.Equal) {
				t.Fatalf("command %d came back altered", seen)
			}
			seen++
		}
		for _, block := range q.blocks {
			allocated += cap(block)
		}
		if seen != len(want) || q.Len() != seen || allocated > 2*q.Bytes()+maxBlock {
			t.Fatalf("%d of %d commands, and %d bytes for %d", seen, len(want), allocated, q.Bytes())
		}
		q.Release()
	}
}
