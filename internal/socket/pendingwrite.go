package socket

// pendingWrite is output that a writer has taken, to write without a lock.
type pendingWrite struct {
	segments []segment
	finished int // segments that are written and released
}

// load empties a buffer into a pending write that has nothing left.
func (w *pendingWrite) load(b *Buffer) {
	b.seal()
	w.segments, b.sealed = b.sealed, emptied(w.segments)
	w.finished, b.sealedBytes = 0, 0
}

func (w *pendingWrite) rest() []segment { return w.segments[w.finished:] }

func (w *pendingWrite) done() bool { return w.finished == len(w.segments) }

// drop takes n written bytes from the front.
func (w *pendingWrite) drop(n int) {
	for n > 0 {
		s := &w.segments[w.finished]
		if n < len(s.data) {
			s.data = s.data[n:]
			break
		}
		n -= len(s.data)
		s.chunk.Release()
		*s = segment{}
		w.finished++
	}
}

// abandon drops what is left, and returns its size.
func (w *pendingWrite) abandon() (n int) {
	for _, s := range w.rest() {
		n += len(s.data)
	}
	w.drop(n)
	return n
}
