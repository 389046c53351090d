// Package bitmap treats a string as an array of bits. Bit 0 is the highest of the first
// byte, and the bits past the end read as zeros.
package bitmap

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

// Bytes returns the length of the shortest string that has this many bits.
func Bytes(bitCount int64) int64 { return (bitCount + 7) / 8 }

// window returns the 64 bits from a byte on.
func window(text []byte, at int64) uint64 {
	if at+8 <= int64(len(text)) {
		return binary.BigEndian.Uint64(text[at:])
	}
	var padded [8]byte
	copy(padded[:], text[min(at, int64(len(text))):])
	return binary.BigEndian.Uint64(padded[:])
}

// between keeps those of a window's bits that lie from start up to end, counted from its first.
func between(word uint64, start, end int64) uint64 {
	if start > 0 {
		word &= ^uint64(0) >> start
	}
	if end < 64 {
		word &^= ^uint64(0) >> end
	}
	return word
}

// Count counts the set bits from start up to end.
func Count(text []byte, start, end int64) (count int64) {
	for at := start &^ 7; at < end; at += 64 {
		count += int64(bits.OnesCount64(between(window(text, at>>3), start-at, end-at)))
	}
	return count
}

// Find returns the first bit from start up to end that is set, or clear, as asked.
func Find(text []byte, set bool, start, end int64) (position int64, found bool) {
	var flip uint64
	if !set {
		flip = ^flip
	}
	for at := start &^ 7; at < end; at += 64 {
		if word := between(window(text, at>>3)^flip, start-at, end-at); word != 0 {
			return at + int64(bits.LeadingZeros64(word)), true
		}
	}
	return 0, false
}

// And, Or and Xor combine a string into a result that is at least as long.

// And keeps the bits that both have.
func And(result, text []byte) {
	clear(result[len(text):])
	combine(result, text, func(a, b uint64) uint64 { return a & b })
}

// Or keeps the bits that either has.
func Or(result, text []byte) { combine(result, text, func(a, b uint64) uint64 { return a | b }) }

// Xor keeps the bits that only one has.
func Xor(result, text []byte) { subtle.XORBytes(result, result, text) }

// Not flips every bit.
func Not(result []byte) { combine(result, result, func(a, _ uint64) uint64 { return ^a }) }

func combine(result, text []byte, op func(a, b uint64) uint64) {
	order := binary.NativeEndian
	for ; len(text) >= 8; result, text = result[8:], text[8:] {
		order.PutUint64(result, op(order.Uint64(result), order.Uint64(text)))
	}
	for i, b := range text {
		result[i] = byte(op(uint64(result[i]), uint64(b)))
	}
}
