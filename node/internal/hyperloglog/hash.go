package hyperloglog

import (
	"encoding/binary"
	"math/bits"
)

// rankBits is the part of a hash that does not choose the register.
const rankBits = 64 - indexBits

// locate returns an element's register, and the place of the first set bit in the rest of its hash.
func locate(element []byte) (index int, value uint8) {
	hash := murmur64A(element)
	return int(hash % registerCount), uint8(bits.TrailingZeros64(hash>>indexBits|1<<rankBits) + 1)
}

// murmur64A is Austin Appleby's MurmurHash64A, with Redis's seed.
func murmur64A(data []byte) uint64 {
	const seed, factor = 0xadc83b19, 0xc6a4a7935bd1e995
	fold := func(x uint64) uint64 { return x ^ x>>47 }
	hash := seed ^ uint64(len(data))*factor
	for ; len(data) >= 8; data = data[8:] {
		hash = (hash ^ fold(binary.LittleEndian.Uint64(data)*factor)*factor) * factor
	}
	if len(data) > 0 {
		var tail [8]byte
		copy(tail[:], data)
		hash = (hash ^ binary.LittleEndian.Uint64(tail[:])) * factor
	}
	return fold(fold(hash) * factor)
}
