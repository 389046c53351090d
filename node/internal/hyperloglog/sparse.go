package hyperloglog

import "slices"

// A sparse sketch lists runs of equal registers. Lengths and values are stored less one:
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16,384 zeros
//	1vvvvvll           up to 4 registers of a value up to 32
const (
	longZerosMark = 0x40
	valueMark     = 0x80

	maxShortZeros  = 64
	maxValueRun    = 4
	maxSparseValue = 32
	// maxSparseSize is the default of Redis's hll-sparse-max-bytes.
	maxSparseSize = 3000
	// joinSteps is how far Redis looks for runs to join after a write. Looking further would give other bytes.
	joinSteps = 5
)

type run struct {
	value  uint8
	length int
}

// runAt returns the run at an offset and the offset of the next. Its length is 0 if the sketch ends first.
func (s Sketch) runAt(at int) (r run, next int) {
	switch {
	case at >= len(s):
	case s[at] >= valueMark:
		return run{s[at]>>2&(maxSparseValue-1) + 1, int(s[at]%maxValueRun) + 1}, at + 1
	case s[at] < longZerosMark:
		return run{length: int(s[at]) + 1}, at + 1
	case at+1 < len(s):
		return run{length: int(s[at]-longZerosMark)<<8 + int(s[at+1]) + 1}, at + 2
	}
	return run{}, at
}

func (r run) appendTo(to []byte) []byte {
	switch stored := r.length - 1; {
	case r.length == 0:
		return to
	case r.value > 0:
		return append(to, valueMark|(r.value-1)<<2|byte(stored))
	case r.length <= maxShortZeros:
		return append(to, byte(stored))
	default:
		return append(to, longZerosMark|byte(stored>>8), byte(stored))
	}
}

// raiseSparse is raise, except that it does nothing if the result does not fit the sparse layout.
func (s *Sketch) raiseSparse(index int, value uint8) (changed, fits bool, err error) {
	if value > maxSparseValue {
		return false, false, nil
	}
	previous, at := headerSize, headerSize
	r, next := s.runAt(at)
	for ; index >= r.length; r, next = s.runAt(at) {
		if r.length == 0 {
			return false, false, ErrCorrupt
		}
		index -= r.length
		previous, at = at, next
	}
	if r.value >= value {
		return false, true, nil
	}
	parts := make([]byte, 0, 5)
	for _, part := range [...]run{{r.value, index}, {value, 1}, {r.value, r.length - index - 1}} {
		parts = part.appendTo(parts)
	}
	if growth := len(parts) - (next - at); growth > 0 && len(*s)+growth > maxSparseSize {
		return false, false, nil
	}
	*s = slices.Replace(*s, at, next, parts...)
	s.join(previous)
	return true, true, nil
}

// join makes one run of neighbours with the same value, near an offset.
func (s *Sketch) join(at int) {
	for range joinSteps {
		first, next := s.runAt(at)
		second, end := s.runAt(next)
		if both := first.length + second.length; first.value > 0 && first.value == second.value && both <= maxValueRun {
			*s = append(run{first.value, both}.appendTo((*s)[:at]), (*s)[end:]...)
		} else {
			at = next
		}
	}
}
