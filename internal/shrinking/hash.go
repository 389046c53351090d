package shrinking

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// The seeds are secret, so that no client can choose names that collide.
var (
	seed       = maphash.MakeSeed()
	shortSeeds = [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

func hashOf[K comparable](key K) uint32 {
	if name, ok := any(key).(string); ok {
		return hashOfName(unsafe.Slice(unsafe.StringData(name), len(name)))
	}
	return uint32(maphash.Comparable(seed, key))
}

// hashOfName multiplies the two ends of a short name, as Go's maps do on processors
// without AES. For such a name, the calls inside maphash take longer than the hashing.
func hashOfName(name []byte) uint32 {
	var head, tail uint64
	switch n := len(name); {
	case n > 16:
		return uint32(maphash.Bytes(seed, name))
	case n >= 8:
		head, tail = binary.LittleEndian.Uint64(name), binary.LittleEndian.Uint64(name[n-8:])
	case n >= 4:
		head, tail = uint64(binary.LittleEndian.Uint32(name)), uint64(binary.LittleEndian.Uint32(name[n-4:]))
	case n > 0:
		head = uint64(name[0]) | uint64(name[n/2])<<8 | uint64(name[n-1])<<16
	}
	return uint32(mix(mix(head^shortSeeds[0], tail^shortSeeds[1]), uint64(len(name))^shortSeeds[2]))
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}
