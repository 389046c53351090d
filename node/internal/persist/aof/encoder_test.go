package aof

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

func last(t *testing.T, buffer *Buffer, n int) string {
	t.Helper()
	var out strings.Builder
	if err := buffer.WriteLast(&out, n); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEncoderWrapsOnlyBatchesOfSeveralWrites(t *testing.T) {
	var e Encoder
	var buffer Buffer
	batch := func(databases ...int) {
		for _, db := range databases {
			e.Append(&buffer, db, bytes.Fields([]byte("DEL k")))
		}
		e.End(&buffer)
	}
	batch(0)
	batch()
	batch(0, 12)
	e.Restart()
	batch(12)
	want := commands("SELECT 0", "DEL k", "MULTI", "DEL k", "SELECT 12", "DEL k", "EXEC", "SELECT 12", "DEL k")
	if got := last(t, &buffer, buffer.Len()); got != want {
		t.Fatalf("got %q", got)
	}
}

func TestBatchesAreWholeWhereverAChunkEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	e := Encoder{selected: true}
	var buffer Buffer
	for room := range 100 {
		want := ""
		for _, sizes := range [][]int{{chunkSize - room - 40}, {1, 1 + random.IntN(2*smallText)}, {1 + random.IntN(2*chunkSize), 1, 1}} {
			var lines []string
			for _, size := range sizes {
				lines = append(lines, "SET k "+strings.Repeat("v", size))
				e.Append(&buffer, 0, bytes.Fields([]byte(lines[len(lines)-1])))
			}
			text := commands(lines...)
			if len(lines) > 1 {
				text = multiCommand + text + execCommand
			}
			if size := e.End(&buffer); size != len(text) {
				t.Fatalf("a batch of %d bytes counts as %d", len(text), size)
			}
			want += text
		}
		for _, n := range []int{buffer.Len(), random.IntN(len(want))} {
			if buffer.Len() != len(want) || last(t, &buffer, n) != want[len(want)-n:] {
				t.Fatalf("with room for %d bytes, the last %d differ", room, n)
			}
		}
		buffer.Reset()
	}
}

func TestALargeBatchIsAllocatedOnceAndGivenBack(t *testing.T) {
	for _, size := range []int{100, 1 << 20} {
		var e Encoder
		var buffer Buffer
		var before, after runtime.MemStats
		args := [][]byte{[]byte("SET"), []byte("k"), make([]byte, size)}
		runtime.ReadMemStats(&before)
		for buffer.Len() < 16<<20 {
			e.Append(&buffer, 0, args)
		}
		encoded := e.End(&buffer)
		runtime.ReadMemStats(&after)
		if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > encoded*11/10 {
			t.Errorf("values of %d bytes: %d were allocated for %d", size, allocated, encoded)
		}
		if buffer.Reset(); len(buffer.free) > keptChunks || cap(e.scratch) > 4*smallText {
			t.Errorf("%d chunks and a scratch buffer of %d bytes stay", len(buffer.free), cap(e.scratch))
		}
	}
}
