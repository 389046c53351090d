package rdb

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"time"
)

const writeChunk = 256 << 10

var plainLayouts = [...]byte{List: layoutList, Set: layoutSet, Hash: layoutHash, SortedSet: layoutSortedSet}

// Writer streams a file in constant memory. It uses the plain layouts, which
// Redis compacts as it loads them. After an error, every call returns that error.
type Writer struct {
	out    io.Writer
	buffer []byte
	sum    uint64
	db     int
	err    error
	// keyless is set for a payload, which has a value and nothing of its key.
	keyless bool
}

// NewWriter starts a file, which is whole once Finish has succeeded.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: out, db: -1}
	w.buffer = append(fmt.Appendf(nil, "%s%04d", Magic, version), opAux)
	writeText(w, "ctime")
	writeText(w, strconv.FormatInt(time.Now().Unix(), 10))
	return w
}

// String writes a key that holds a string.
func (w *Writer) String(key Key, value []byte) error {
	w.key(key, layoutString)
	writeText(w, value)
	return w.err
}

// Collection writes a key of any other type. Elements must yield count times.
func (w *Writer) Collection(key Key, of Type, count int, elements iter.Seq[Element]) error {
	w.key(key, plainLayouts[of])
	w.length(count)
	written := 0
	for element := range elements {
		writeText(w, element.Name)
		switch of {
		case Hash:
			writeText(w, element.Value)
		case SortedSet:
			w.buffer = binary.LittleEndian.AppendUint64(w.buffer, math.Float64bits(element.Score))
		}
		if w.err != nil {
			break
		}
		written++
	}
	if w.err == nil && written != count {
		w.err = fmt.Errorf("key %q has %d elements, not the %d announced", key.Name, written, count)
	}
	return w.err
}

// Finish writes what is buffered, the end mark and the checksum.
func (w *Writer) Finish() error {
	w.buffer = append(w.buffer, opEnd)
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, checksum(w.sum, w.buffer))
	w.flush()
	return w.err
}

func (w *Writer) key(key Key, layout byte) {
	if w.keyless {
		w.buffer = append(w.buffer, layout)
		return
	}
	if key.DB != w.db {
		w.db = key.DB
		w.buffer = append(w.buffer, opSelect)
		w.length(key.DB)
	}
	if key.Deadline != 0 {
		w.buffer = binary.LittleEndian.AppendUint64(append(w.buffer, opDeadlineMilli), uint64(key.Deadline))
	}
	w.buffer = append(w.buffer, layout)
	writeText(w, key.Name)
}

func (w *Writer) length(length int) { w.number(uint64(length)) }

func (w *Writer) number(n uint64) {
	switch {
	case n < 1<<6:
		w.buffer = append(w.buffer, byte(n))
	case n < 1<<14:
		w.buffer = append(w.buffer, length14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		w.buffer = binary.BigEndian.AppendUint32(append(w.buffer, length32), uint32(n))
	default:
		w.buffer = binary.BigEndian.AppendUint64(append(w.buffer, length64), n)
	}
}

func writeText[T string | []byte](w *Writer, text T) {
	w.length(len(text))
	for len(w.buffer)+len(text) > writeChunk {
		room := max(0, writeChunk-len(w.buffer))
		w.buffer, text = append(w.buffer, text[:room]...), text[room:]
		w.flush()
	}
	w.buffer = append(w.buffer, text...)
}

func (w *Writer) flush() {
	if w.err == nil {
		w.sum = checksum(w.sum, w.buffer)
		_, w.err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
}
