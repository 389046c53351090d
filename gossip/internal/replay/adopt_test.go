package replay

import (
	"bytes"
	"testing"
)

func TestAnAdoptedRecordStaysWhereItIsAndInOrder(t *testing.T) {
	l := New(1 << 20)
	record := bytes.Repeat([]byte{7}, HeaderSize+100<<10)
	if l.Adopt(record[:100:100], 1) || l.Adopt(record[:50<<10], 1) {
		t.Fatal("a small record, or one with much unused memory, was adopted")
	}
	l.Append(10, 1)
	if !l.Adopt(record, 2) {
		t.Fatal("a large record was declined")
	}
	l.Append(20, 3)
	c, _ := l.Since(2)
	body, lasting := l.Next(&c)
	if &body[0] != &record[HeaderSize] || len(body) != 100<<10 || !lasting {
		t.Errorf("the record is a copy, has %d bytes or does not last", len(body))
	}
	if next, _ := l.Next(&c); len(next) != 20 || l.Head() != 3 {
		t.Errorf("a record of %d bytes follows, and the head is %d", len(next), l.Head())
	}
}
