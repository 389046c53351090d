package socket

import "testing"

func TestInputDoublesExactlyWhateverTheReads(t *testing.T) {
	const total = 8<<20 - 64<<10
	for _, piece := range []int{1000, 32 << 10, 47_000, 65_483} {
		in := input{readSize: 64 << 10}
		for len(in.unread()) < total {
			room := len(in.room())
			in.end += min(room, piece, total-len(in.unread()))
		}
		if in.capacity() != 8<<20 {
			t.Errorf("%d bytes in reads of %d have a buffer of %d", total, piece, in.capacity())
		}
		in.release()
	}
}
