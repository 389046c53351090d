package keyspace

import (
	"bytes"
	"slices"
)

// SetString makes a key hold a string, whatever it held before. The deadline
// may be NoDeadline or KeepDeadline.
func (db *DB) SetString(key, text []byte, deadline int64) {
	position, found := db.find(key, ForWriting)
	if !found {
		db.addString(key, text, max(deadline, NoDeadline))
		return
	}
	p, i := db.keys.at(position)
	// Reusing the bytes keeps rewrites free of allocation.
	if b := p.box(i); b != nil && b.epoch == db.keys.epoch && b.collection == nil && len(text) <= cap(b.bytes) && cap(b.bytes) <= 2*len(text) {
		b.bytes = append(b.bytes[:0], text...)
	} else {
		db.put(position, key, text, db.boxIfLong(key, text))
	}
	if deadline != KeepDeadline {
		db.setDeadline(position, deadline)
	}
}

// EditString returns the string under a key that holds one or is missing, after
// padding it with zero bytes to at least size. The caller may change those
// bytes until its next call on the DB, and must then Announce the write.
func (db *DB) EditString(key []byte, size int) []byte {
	position, found := db.find(key, Quietly)
	if !found {
		position = db.addString(key, nil, NoDeadline)
	}
	p, i := db.keys.edit(position)
	text, _ := p.content(i)
	size = max(size, len(text))
	switch b := p.box(i); {
	case b == nil && size == len(text):
	case b == nil && len(key)+size <= maxPacked:
		var padded [maxPacked]byte
		copy(padded[:], text)
		db.put(position, key, padded[:size], nil)
	case b == nil || b.epoch != db.keys.epoch:
		own := slices.Grow([]byte{}, size)[:size]
		copy(own, text)
		db.put(position, key, nil, db.keys.newBox(key, own, nil))
	default:
		b.bytes = append(text, make([]byte, size-len(text))...)
		db.count(int64(cap(b.bytes) - cap(text)))
	}
	text, _ = p.content(i)
	return text
}

// Append extends the string under a key that holds one or is missing.
func (db *DB) Append(key, text []byte) {
	position, found := db.find(key, Quietly)
	if !found {
		db.addString(key, text, NoDeadline)
		return
	}
	p, i := db.keys.at(position)
	before, _ := p.content(i)
	if b := p.box(i); b != nil && b.epoch != db.keys.epoch && len(before)+len(text) <= cap(before) {
		// A snapshot that shares the bytes never looks past its own length.
		db.put(position, key, nil, &box{b.name, append(before, text...), nil, b.hash, b.epoch})
		return
	}
	copy(db.EditString(key, len(before)+len(text))[len(before):], text)
}

func (db *DB) addString(key, text []byte, deadline int64) (position int) {
	return db.add(key, text, db.boxIfLong(key, text), deadline)
}

func (db *DB) boxIfLong(key, text []byte) *box {
	if len(key)+len(text) <= maxPacked {
		return nil
	}
	return db.keys.newBox(key, bytes.Clone(text), nil)
}
