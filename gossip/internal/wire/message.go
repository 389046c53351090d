package wire

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// The namespaces of subscriptions. A message is in one of the first two.
const (
	KindChannel = iota
	KindShard
	KindPattern
	// KindKept is a pattern whose messages a node keeps. It counts as no
	// subscriber, and stands only in the opening table.
	KindKept
)

// MessageSize returns the number of bytes that AppendMessage adds.
func MessageSize(channel, payload []byte) int {
	return 1 + uvarintSize(len(channel)) + uvarintSize(len(payload)) + len(channel) + len(payload)
}

func uvarintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// AppendMessage appends one message of a record: its kind, both lengths as
// uvarints, the channel and the payload.
func AppendMessage(dst []byte, kind uint8, channel, payload []byte) []byte {
	dst = append(dst, kind)
	dst = binary.AppendUvarint(dst, uint64(len(channel)))
	dst = binary.AppendUvarint(dst, uint64(len(payload)))
	return append(append(dst, channel...), payload...)
}

var errMessage = fmt.Errorf("%w: a message does not fit its record", ErrMalformed)

// CutMessage splits the first message off a record. The results alias it.
func CutMessage(record []byte) (kind uint8, channel, payload, rest []byte, err error) {
	if len(record) == 0 || record[0] > KindShard {
		return 0, nil, nil, nil, errMessage
	}
	channelSize, a := binary.Uvarint(record[1:])
	if a <= 0 {
		return 0, nil, nil, nil, errMessage
	}
	payloadSize, b := binary.Uvarint(record[1+a:])
	if b <= 0 {
		return 0, nil, nil, nil, errMessage
	}
	body := record[1+a+b:]
	if channelSize > uint64(len(body)) || payloadSize > uint64(len(body))-channelSize {
		return 0, nil, nil, nil, errMessage
	}
	end := channelSize + payloadSize
	return record[0], body[:channelSize], body[channelSize:end], body[end:], nil
}

// announcedSize returns about the size that the start of a message gives for all of it.
func announcedSize(start []byte) uint64 {
	if len(start) == 0 {
		return 0
	}
	channelSize, n := binary.Uvarint(start[1:])
	payloadSize, _ := binary.Uvarint(start[1+max(n, 0):])
	return 1 + 2*binary.MaxVarintLen64 + min(channelSize, MaxRecord) + min(payloadSize, MaxRecord)
}

// CheckMessages reports whether the bytes are a run of whole messages.
func CheckMessages(record []byte) (err error) {
	for len(record) > 0 && err == nil {
		_, _, _, record, err = CutMessage(record)
	}
	return err
}

// Interest is a node's number of subscribers for one name; 0 withdraws it.
// On the wire it is the kind, the count in 4 bytes, and the name.
type Interest struct {
	Kind  uint8
	Count uint32
	Name  []byte
}

const interestPrefix = 1 + 4

// AppendInterest appends a whole TypeInterest frame, which is at most Overhead
// longer than the name.
func AppendInterest(dst []byte, kind uint8, name string, count uint32) []byte {
	dst = append(appendHeader(dst, TypeInterest, interestPrefix+len(name)), kind)
	return append(binary.LittleEndian.AppendUint32(dst, count), name...)
}

// DecodeInterest reads the data of a TypeInterest frame. Name aliases it.
func DecodeInterest(data []byte) (Interest, error) {
	if len(data) < interestPrefix || data[0] > KindKept {
		return Interest{}, fmt.Errorf("%w: bad interest entry", ErrMalformed)
	}
	return Interest{Kind: data[0], Count: binary.LittleEndian.Uint32(data[1:]), Name: data[interestPrefix:]}, nil
}
