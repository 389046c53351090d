package dataset

import (
	"errors"

	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// Payload encodes a record's value as DUMP does.
func Payload(record keyspace.Record) []byte {
	return rdb.WritePayload(func(w *rdb.Writer) { _ = encode(w, 0, record) }) // memory takes every write
}

// ReadPayload returns a record without a name or a deadline. rdb.ReadPayload describes the limit and the errors.
func ReadPayload(payload []byte, maxString int64) (keyspace.Record, error) {
	entry, err := rdb.ReadPayload(payload, maxString)
	if err == nil && entry.Void() {
		err = errors.New("the value is an empty collection")
	}
	if err != nil {
		return keyspace.Record{}, err
	}
	return recordOf(entry)
}
