package bitmap

import "math"

// Field is an integer at any bit of a string: signed with 1 to 64 bits, or unsigned with 1 to 63.
type Field struct {
	Offset int64
	Width  int
	Signed bool
}

// End returns the offset of the first bit after the field.
func (f Field) End() int64 { return f.Offset + int64(f.Width) }

// Get reads the field.
func (f Field) Get(text []byte) int64 {
	at, skipped := f.Offset/8, f.Offset%8
	word := window(text, at)<<skipped | window(text, at+8)>>(64-skipped)
	return f.wrap(int64(word >> (64 - f.Width)))
}

// Put writes the field, which must lie within the string.
func (f Field) Put(text []byte, n int64) {
	for bit := f.End() - 1; bit >= f.Offset; bit, n = bit-1, n>>1 {
		shift := 7 - bit%8
		text[bit/8] = text[bit/8]&^(1<<shift) | byte(n&1)<<shift
	}
}

// wrap keeps the bits that the field has room for.
func (f Field) wrap(n int64) int64 {
	spare := 64 - f.Width
	if f.Signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

// Overflow says what becomes of a number that a field cannot hold.
type Overflow uint8

const (
	// Wrap drops the high bits.
	Wrap Overflow = iota
	// Saturate takes the nearest number that fits.
	Saturate
	// Fail gives no result.
	Fail
)

// Sum adds a step to a number that the field holds.
func (f Field) Sum(n, step int64, overflow Overflow) (sum int64, ok bool) {
	sum = n + step
	if sum < n == (step < 0) && f.wrap(sum) == sum {
		return sum, true
	}
	return f.overflow(sum, step < 0, overflow)
}

// Fit returns what storing a number would leave in the field. As in Redis, a negative
// number is too large for an unsigned field, not too small.
func (f Field) Fit(n int64, overflow Overflow) (fitted int64, ok bool) {
	if f.wrap(n) == n {
		return n, true
	}
	return f.overflow(n, n < 0 && f.Signed, overflow)
}

func (f Field) overflow(n int64, tooSmall bool, overflow Overflow) (int64, bool) {
	lowest, highest := int64(0), int64(math.MaxInt64)
	if f.Signed {
		highest >>= 64 - f.Width
		lowest = ^highest
	} else {
		highest >>= 63 - f.Width
	}
	switch {
	case overflow != Saturate:
		return f.wrap(n), overflow == Wrap
	case tooSmall:
		return lowest, true
	}
	return highest, true
}
