package forward

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"
)

// formatVersion starts every entry and snapshot.
const formatVersion = 1

// After its version, an entry has the host's effects as one byte string, and then any number of these changes.
const (
	changeRecord  = iota + 1 // boot, number, epoch, answer. With an epoch of 0, the answer was too large to keep
	changeRemoval            // boot, number
)

// entry gathers the next proposal. Changes wait for one that has effects.
type entry struct{ effects, changes []byte }

func (e *entry) addRecord(boot, number uint64, r record) {
	e.changes = appendBytes(appendNumbers(e.changes, changeRecord, boot, number, uint64(r.epoch)), r.answer)
}

func (e *entry) addRemoval(boot, number uint64) {
	e.changes = appendNumbers(e.changes, changeRemoval, boot, number)
}

// seal returns the entry's data, and starts the next.
func (e *entry) seal() []byte {
	data := make([]byte, 0, 1+binary.MaxVarintLen64+len(e.effects)+len(e.changes))
	data = append(appendBytes(append(data, formatVersion), e.effects), e.changes...)
	e.effects, e.changes = emptied(e.effects), emptied(e.changes)
	return data
}

func checkFormat(version uint64) error {
	if version != formatVersion {
		return fmt.Errorf("it has format %d and this node reads format %d: run the release that wrote it", version, formatVersion)
	}
	return nil
}

// applyEntry makes the changes of the entry at the next position, and returns its effects.
func (t *records) applyEntry(data []byte, now time.Duration) (effects []byte, err error) {
	f := fields{rest: data}
	if err := checkFormat(f.number()); err != nil {
		return nil, err
	}
	effects = f.bytes()
	t.position++
	for f.more() {
		switch change, boot, number := f.number(), f.number(), f.number(); change {
		case changeRecord:
			t.add(boot, number, record{position: t.position, epoch: Epoch(f.number()), answer: bytes.Clone(f.bytes())}, now)
		case changeRemoval:
			t.remove(boot, number)
		default:
			f.fail()
		}
	}
	return effects, f.end()
}
