// Package hyperloglog estimates how many distinct elements it has seen, in strings
// that are byte for byte those of Redis.
package hyperloglog

import (
	"encoding/binary"
	"errors"
	"math"
)

// A sketch is the magic, a byte that names the layout, three unused ones, the last
// count, and then the registers. The count's highest bit says that it is out of date.
const (
	magic      = "HYLL"
	layoutAt   = 4
	countAt    = 8
	headerSize = 16
	staleBit   = 0x80

	layoutDense  = 0
	layoutSparse = 1

	indexBits     = 14
	registerCount = 1 << indexBits
	registerBits  = 6
	registerMask  = 1<<registerBits - 1
	denseSize     = headerSize + registerCount*registerBits/8
)

// ErrCorrupt means that the runs of a sparse sketch do not add up to its registers.
var ErrCorrupt = errors.New("corrupt sketch")

// Sketch is the content of a string. Methods that write change it in place, and those
// with a pointer receiver may also change its length, as append does.
type Sketch []byte

// New returns a sketch that has seen nothing.
func New() Sketch {
	s := make(Sketch, headerSize, 64)
	copy(s, magic)
	s[layoutAt] = layoutSparse
	return run{length: registerCount}.appendTo(s)
}

// Valid reports whether the header is that of a sketch. Every other method needs it to be.
func (s Sketch) Valid() bool {
	return len(s) >= headerSize && string(s[:len(magic)]) == magic && (s[layoutAt] == layoutSparse || s.Dense() && len(s) == denseSize)
}

// Dense reports whether the sketch has reached its final layout and length.
func (s Sketch) Dense() bool { return s[layoutAt] == layoutDense }

// Cached returns the count that was stored last, and whether it still holds.
func (s Sketch) Cached() (count int64, fresh bool) {
	count = int64(binary.LittleEndian.Uint64(s[countAt:]))
	return count & math.MaxInt64, count >= 0
}

// Cache stores a count.
func (s Sketch) Cache(count int64) { binary.LittleEndian.PutUint64(s[countAt:], uint64(count)) }

// Invalidate marks the stored count as out of date.
func (s Sketch) Invalidate() { s[headerSize-1] |= staleBit }

// Add counts an element, and reports whether that changed the sketch. A dense one never fails.
func (s *Sketch) Add(element []byte) (changed bool, err error) {
	if changed, err = s.raise(locate(element)); changed {
		s.Invalidate()
	}
	return changed, err
}

// Absorb makes the sketch count all that a union does.
func (s *Sketch) Absorb(u *Union) error {
	if u.dense && !s.Dense() {
		if err := s.makeDense(); err != nil {
			return err
		}
	}
	for index, value := range &u.registers {
		if value == 0 {
			continue
		}
		if _, err := s.raise(index, value); err != nil {
			return err
		}
	}
	s.Invalidate()
	return nil
}

// raise makes a register at least value.
func (s *Sketch) raise(index int, value uint8) (changed bool, err error) {
	if !s.Dense() {
		if changed, fits, err := s.raiseSparse(index, value); fits || err != nil {
			return changed, err
		}
		if err := s.makeDense(); err != nil {
			return false, err
		}
	}
	if changed = s.register(index) < value; changed {
		s.setRegister(index, value)
	}
	return changed, nil
}

func (s *Sketch) makeDense() error {
	var u Union
	if err := u.Include(*s); err != nil {
		return err
	}
	dense := make(Sketch, denseSize)
	copy(dense, (*s)[:headerSize])
	dense[layoutAt] = layoutDense
	for index, value := range &u.registers {
		dense.setRegister(index, value)
	}
	*s = dense
	return nil
}

// Every three bytes of a dense sketch hold four registers, the first in the lowest bits.

func (s Sketch) group(index int) (at int, bits uint32) {
	at = headerSize + index/4*3
	return at, uint32(s[at]) | uint32(s[at+1])<<8 | uint32(s[at+2])<<16
}

func (s Sketch) register(index int) uint8 {
	_, bits := s.group(index)
	return uint8(bits>>(index%4*registerBits)) & registerMask
}

func (s Sketch) setRegister(index int, value uint8) {
	at, bits := s.group(index)
	shift := index % 4 * registerBits
	bits = bits&^(registerMask<<shift) | uint32(value)<<shift
	s[at], s[at+1], s[at+2] = byte(bits), byte(bits>>8), byte(bits>>16)
}
