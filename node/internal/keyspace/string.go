package keyspace

import "bytes"

// SetString makes a key hold a string, whatever it held before. The deadline
// may be NoDeadline or KeepDeadline.
func (db *DB) SetString(key, text []byte, deadline int64) {
	i, found := db.find(key, ForWriting)
	if !found {
		db.add(key, Value{bytes: bytes.Clone(text), deadline: max(deadline, NoDeadline), epoch: db.store.epoch})
		return
	}
	value := db.keys.Edit(i)
	db.memory -= value.memory()
	// Reusing the bytes keeps counters and rewrites free of allocation.
	if room := cap(value.bytes); value.epoch == db.store.epoch && len(text) <= room && room <= 2*len(text)+8 {
		value.bytes = append(value.bytes[:0], text...)
	} else {
		value.bytes, value.epoch = bytes.Clone(text), db.store.epoch
	}
	value.collection = nil
	db.memory += value.memory()
	if deadline != KeepDeadline && deadline != value.deadline {
		db.setDeadline(i, deadline)
	}
}

// Append extends the string under a key that holds one or is missing.
func (db *DB) Append(key, text []byte) {
	i, found := db.find(key, ForWriting)
	if !found {
		db.SetString(key, text, NoDeadline)
		return
	}
	value := db.keys.Edit(i)
	db.memory -= value.memory()
	// A snapshot that shares the bytes never looks past its own length.
	value.bytes = append(value.bytes, text...)
	db.memory += value.memory()
}
