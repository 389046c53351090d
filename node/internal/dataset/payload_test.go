package dataset

import (
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

func BenchmarkPayloadOfALongList(b *testing.B) {
	list := new(keyspace.List)
	for i := range 200_000 {
		list.Push(keyspace.Tail, strconv.AppendInt([]byte("item:"), int64(i), 10))
	}
	record := keyspace.Record{Collection: list}
	payload := Payload(record)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			Payload(record)
		}
	})
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, err := ReadPayload(payload, 32<<20); err != nil {
				b.Fatal(err)
			}
		}
	})
}
