package forward

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// A snapshot is these frames, and then what the host wrote.
const (
	// version, position, forgotten, and for each term: term, position. It comes first.
	savedHeader frameKind = iota + 64
	// boot, forgotten.
	savedOrigin
	// number, position, epoch; the rest is the answer. It belongs to the origin before it.
	savedRecord
	savedEnd
)

// capture is the records and the keys at one instant.
type capture struct {
	consensus.Capture
	header  []byte
	origins []capturedOrigin
}

type capturedOrigin struct {
	boot, forgotten uint64
	records         []numberedRecord
}

func (t *records) capture(keys consensus.Capture) *capture {
	var terms []byte
	for _, end := range t.terms {
		terms = appendNumbers(terms, end.term, end.position)
	}
	c := &capture{Capture: keys, header: appendFrame(nil, savedHeader, terms, formatVersion, t.position, t.forgotten)}
	for _, o := range t.origins {
		c.origins = append(c.origins, capturedOrigin{o.boot, o.forgotten, o.list()})
	}
	return c
}

func (c *capture) Encode(w io.Writer) error {
	slices.SortFunc(c.origins, func(a, b capturedOrigin) int { return cmp.Compare(a.boot, b.boot) })
	out := c.header
	for _, o := range c.origins {
		out = appendFrame(out, savedOrigin, nil, o.boot, o.forgotten)
		for _, r := range sortByAge(o.records) {
			if out = appendFrame(out, savedRecord, r.answer, r.number, r.position, uint64(r.epoch)); len(out) < keptBuffer {
				continue
			}
			if _, err := w.Write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	if _, err := w.Write(appendFrame(out, savedEnd, nil)); err != nil {
		return err
	}
	return c.Capture.Encode(w)
}

// decode fills empty records from a snapshot, and reads no further than their end.
func (t *records) decode(snapshot io.Reader, now time.Duration) error {
	var o *originRecords
	for first := true; ; first = false {
		kind, f, err := readFrame(snapshot)
		switch {
		case err != nil:
			return err
		case first != (kind == savedHeader):
			return errMalformed
		case kind == savedHeader:
			if err := checkFormat(f.number()); err != nil {
				return err
			}
			t.position, t.forgotten = f.number(), f.number()
			for f.more() && len(t.terms) < keptTerms {
				t.terms = append(t.terms, termEnd{f.number(), f.number()})
			}
		case kind == savedOrigin:
			o = t.origin(f.number(), now)
			o.forgotten = f.number()
		case kind == savedRecord && o != nil:
			t.add(o.boot, f.number(), record{position: f.number(), epoch: Epoch(f.number()), answer: bytes.Clone(f.tail())}, now)
		case kind == savedEnd:
			return f.end()
		default:
			return errMalformed
		}
		if err := f.end(); err != nil {
			return err
		}
	}
}

func readFrame(r io.Reader) (frameKind, fields, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, fields{}, fmt.Errorf("reading a frame: %w", err)
	}
	size, err := bodySize(header[:])
	if err != nil {
		return 0, fields{}, err
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && len(body) < size {
		err = io.ErrUnexpectedEOF
	}
	return frameKind(header[frameHeader-1]), fields{rest: body}, err
}
