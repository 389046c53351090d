package socket

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func content(b *Buffer) (all []byte) {
	for _, s := range b.sealed {
		all = append(all, s.data...)
	}
	return append(all, b.tail.data...)
}

func randomBytes(seed uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data) // never fails
	return data
}

// A chunk that went back to its pool too early would show as changed content.
func TestBuffersBehaveAsByteSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var buffers [3]Buffer
	var models [3][]byte
	for step := range uint64(800) {
		i := random.IntN(3)
		j := (i + 1 + random.IntN(2)) % 3
		data := randomBytes(step, 1+random.IntN(1<<random.IntN(18)))
		switch random.IntN(5) {
		case 0:
			buffers[i].Append(data)
			models[i] = append(models[i], data...)
		case 1:
			data = data[:len(data)/2]
			buffers[i].Keep(append(buffers[i].Room(2*len(data)+1), data...))
			models[i] = append(models[i], data...)
		case 2:
			shared := NewChunk(len(data), nil, func(room []byte) []byte { return append(room, data...) })
			buffers[i].Share(shared)
			buffers[j].Share(shared)
			shared.Release()
			models[i], models[j] = append(models[i], data...), append(models[j], data...)
		case 3:
			buffers[i].Take(&buffers[j])
			models[i], models[j] = append(models[i], models[j]...), nil
		case 4:
			buffers[i].Reset()
			models[i] = nil
		}
		for k := range buffers {
			if buffers[k].Len() != len(models[k]) || !bytes.Equal(content(&buffers[k]), models[k]) {
				t.Fatalf("step %d: buffer %d differs from its model", step, k)
			}
		}
	}
}

func TestSmallBatchesDoNotPinAChunkEach(t *testing.T) {
	var queue, batch Buffer
	for range 10_000 {
		batch.Append([]byte("0123456789"))
		queue.Take(&batch)
	}
	held := cap(queue.tail.data)
	for _, s := range queue.sealed {
		held += cap(s.data)
	}
	if held > 2*queue.Len() {
		t.Errorf("%d bytes take %d", queue.Len(), held)
	}
}
