package replay

import (
	"bytes"
	"math"
	"testing"
)

func TestRecordsOfHalfASegmentFillTheLog(t *testing.T) {
	const size = 1 << 20
	log := New(size)
	content := func(seq uint64) []byte { return bytes.Repeat([]byte{byte(seq)}, log.segmentBytes/2) }
	follower, _ := log.After(0)
	for range 300 {
		body, _ := log.Append(log.segmentBytes/2, 1)
		copy(body, content(log.Head()))
		log.Trim(math.MaxUint64, 0)
		if got, _ := log.Next(&follower); !bytes.Equal(got, content(log.Head())) {
			t.Fatalf("a cursor at the head misread record %d", log.Head())
		}
	}
	kept := 0
	for c, _ := log.After(0); c.Seq <= log.Head(); {
		want := content(c.Seq)
		if got, _ := log.Next(&c); !bytes.Equal(got, want) {
			t.Fatalf("record %d changed when it moved", c.Seq-1)
		}
		kept += len(want)
	}
	if kept < size*9/10 || log.Bytes() > size {
		t.Errorf("%d bytes of records are kept in %d", kept, log.Bytes())
	}
}
