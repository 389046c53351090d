package wire

import (
	"encoding/binary"
	"fmt"
)

// Presence says whether a user is in a channel on the sender. On the wire it is that flag in
// one byte, the length of the key in 3, the key, and the info, which an absent user lacks.
type Presence struct {
	Present bool
	// Key is the length of the channel in 4 bytes, the channel and the user.
	Key, Info []byte
}

const presencePrefix, keyPrefix = 4, 4

// MaxPresence is the most bytes that the key and the info of a Presence may have together.
const MaxPresence = MaxData - presencePrefix

// PresenceKey names a user in a channel.
func PresenceKey(channel, user string) string {
	var size [keyPrefix]byte
	binary.LittleEndian.PutUint32(size[:], uint32(len(channel)))
	return string(size[:]) + channel + user
}

// SplitPresenceKey undoes PresenceKey, for a key from there or from DecodePresence.
func SplitPresenceKey(key string) (channel, user string) {
	end := keyPrefix + binary.LittleEndian.Uint32([]byte(key[:keyPrefix]))
	return key[keyPrefix:end], key[end:]
}

// AppendPresence appends a whole TypePresence frame, which is at most Overhead longer than the key and the info.
func AppendPresence(dst []byte, present bool, key string, info []byte) []byte {
	dst = appendHeader(dst, TypePresence, presencePrefix+len(key)+len(info))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(Flag(present))|uint32(len(key))<<8)
	return append(append(dst, key...), info...)
}

var errPresence = fmt.Errorf("%w: bad presence entry", ErrMalformed)

// DecodePresence reads the data of a TypePresence frame. The result aliases it.
func DecodePresence(data []byte) (Presence, error) {
	if len(data) < presencePrefix+keyPrefix || data[0] > 1 {
		return Presence{}, errPresence
	}
	keySize, body := int(binary.LittleEndian.Uint32(data)>>8), data[presencePrefix:]
	if keySize > len(body) || keyPrefix+uint64(binary.LittleEndian.Uint32(body)) > uint64(keySize) || data[0] == 0 && keySize < len(body) {
		return Presence{}, errPresence
	}
	return Presence{Present: data[0] == 1, Key: body[:keySize], Info: body[keySize:]}, nil
}
