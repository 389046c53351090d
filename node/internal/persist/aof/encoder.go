package aof

import (
	"strconv"

	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	multiCommand = "*1\r\n$5\r\nMULTI\r\n"
	execCommand  = "*1\r\n$4\r\nEXEC\r\n"
	selectPrefix = "*2\r\n$6\r\nSELECT\r\n"

	// smallText is how much of a command is put together before it goes to the buffer.
	smallText = 1 << 10
)

// Encoder turns writes into commands, in atomic batches, which load whole or not
// at all. All calls for one batch must be given the same buffer. The zero value
// is ready to use.
type Encoder struct {
	db       int
	selected bool
	scratch  []byte

	// Of the open batch.
	writes     int
	start      place
	sizeBefore int
}

// Restart makes the next batch fit to be the first of a file.
func (e *Encoder) Restart() { e.selected = false }

// InBatch reports whether a write has been added since the last End.
func (e *Encoder) InBatch() bool { return e.writes > 0 }

// Append adds a write to the open batch.
func (e *Encoder) Append(buffer *Buffer, db int, args [][]byte) {
	switch e.writes++; e.writes {
	case 1:
		e.start, e.sizeBefore = buffer.end(), buffer.Len()
	case 2:
		buffer.insertMulti(e.start)
	}
	text := e.scratch[:0]
	if !e.selected || db != e.db {
		e.db, e.selected = db, true
		var digits [20]byte
		text = resp.AppendBulk(append(text, selectPrefix...), strconv.AppendInt(digits[:0], int64(db), 10))
	}
	text = resp.AppendArray(text, len(args))
	for _, arg := range args {
		if len(text)+len(arg) <= smallText {
			text = resp.AppendBulk(text, arg)
			continue
		}
		text = append(strconv.AppendInt(append(text, '$'), int64(len(arg)), 10), "\r\n"...)
		buffer.write(text)
		buffer.write(arg)
		text = append(text[:0], "\r\n"...)
	}
	buffer.write(text)
	e.scratch = text
}

// End closes the open batch and returns its size, which is 0 if it is empty.
func (e *Encoder) End(buffer *Buffer) int {
	if e.writes == 0 {
		return 0
	}
	if e.writes > 1 {
		buffer.write([]byte(execCommand))
	}
	e.writes = 0
	return buffer.Len() - e.sizeBefore
}

// Drop takes the open batch out of the buffer.
func (e *Encoder) Drop(buffer *Buffer) {
	if e.writes > 0 {
		buffer.truncate(e.start, e.sizeBefore)
		e.writes, e.selected = 0, false
	}
}
