package keyspace

const (
	// PrefetchKeys is how many keys Prefetch takes at a time.
	PrefetchKeys = 16
	// cachedKeys is the size up to which a database stays in the processor's cache by itself.
	cachedKeys = 8 << 10
)

// GainsByPrefetch reports whether the database is so large that Prefetch saves time.
func (db *DB) GainsByPrefetch() bool { return db.Len() > cachedKeys }

// Prefetch brings what a lookup of these keys reads into the processor's cache, and changes
// nothing. A lookup waits for memory three times in a row: for the index, the slot and the
// name. Taking each step for all the keys together lets those waits overlap.
func (db *DB) Prefetch(keys [][]byte) {
	t := &db.keys
	if t.length == 0 {
		return
	}
	var hashes [PrefetchKeys]uint32
	var pages [PrefetchKeys]*page
	var slots [PrefetchKeys]int
	var sum uint32 // of what was read, so that the compiler keeps the reads
	for i, key := range keys {
		hashes[i] = hashName(key)
	}
	for _, hash := range hashes[:len(keys)] {
		if shard := t.index.shard(hash); shard.used > 0 {
			sum += shard.cells[shard.home(hash)].place
		}
	}
	found := 0
	for _, hash := range hashes[:len(keys)] {
		if c := t.index.shard(hash).first(hash); c != (cell{}) {
			pages[found], slots[found] = t.at(int(c.place - 1))
			found++
		}
	}
	for i, p := range pages[:found] {
		sum += p.epoch + uint32(p.slots[slots[i]].offset)
	}
	for i, p := range pages[:found] {
		if s := &p.slots[slots[i]]; s.size() > 0 {
			sum += uint32(p.text[s.offset] + p.text[int(s.offset)+s.size()-1])
		} else if b := p.box(slots[i]); b != nil {
			sum += b.hash
		}
	}
	db.store.prefetched = sum
}
