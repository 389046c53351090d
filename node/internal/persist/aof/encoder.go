package aof

import (
	"slices"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/resp"
)

const (
	multiCommand = "*1\r\n$5\r\nMULTI\r\n"
	execCommand  = "*1\r\n$4\r\nEXEC\r\n"
	selectPrefix = "*2\r\n$6\r\nSELECT\r\n"
)

// Encoder turns writes into commands, in units that load whole or not at all.
// Until End, each call must be given the buffer that the last one returned.
// The zero value is ready to use.
type Encoder struct {
	db       int
	selected bool
	writes   int // in the open unit
	start    int // of the open unit, in the buffer
}

// Restart makes the next unit fit to be the first of a file.
func (e *Encoder) Restart() { e.selected = false }

// InUnit reports whether a write has been added since the last End.
func (e *Encoder) InUnit() bool { return e.writes > 0 }

// Append adds a write to the open unit.
func (e *Encoder) Append(buffer []byte, db int, args [][]byte) []byte {
	switch e.writes++; e.writes {
	case 1:
		e.start = len(buffer)
	case 2:
		buffer = slices.Insert(buffer, e.start, []byte(multiCommand)...)
	}
	if !e.selected || db != e.db {
		e.db, e.selected = db, true
		var digits [20]byte
		buffer = resp.AppendBulk(append(buffer, selectPrefix...), strconv.AppendInt(digits[:0], int64(db), 10))
	}
	buffer = resp.AppendArray(buffer, len(args))
	for _, arg := range args {
		buffer = resp.AppendBulk(buffer, arg)
	}
	return buffer
}

// End closes the open unit, and returns its size too, which is 0 if it is empty.
func (e *Encoder) End(buffer []byte) ([]byte, int) {
	if e.writes == 0 {
		return buffer, 0
	}
	if e.writes > 1 {
		buffer = append(buffer, execCommand...)
	}
	e.writes = 0
	return buffer, len(buffer) - e.start
}
