package socket

// flight is output that a writer has taken, to write without a lock.
type flight struct {
	segments []segment
	flown    int // segments that are written and released
}

// load empties a buffer into a flight that has nothing left.
func (f *flight) load(b *Buffer) {
	b.seal()
	f.segments, b.sealed = b.sealed, emptied(f.segments)
	f.flown, b.sealedBytes = 0, 0
}

func (f *flight) rest() []segment { return f.segments[f.flown:] }

func (f *flight) done() bool { return f.flown == len(f.segments) }

// drop takes n written bytes from the front.
func (f *flight) drop(n int) {
	for n > 0 {
		s := &f.segments[f.flown]
		if n < len(s.data) {
			s.data = s.data[n:]
			break
		}
		n -= len(s.data)
		s.chunk.Release()
		*s = segment{}
		f.flown++
	}
}

// abandon drops what is left, and returns its size.
func (f *flight) abandon() (n int) {
	for _, s := range f.rest() {
		n += len(s.data)
	}
	f.drop(n)
	return n
}
