package script

import "container/list"

// maxCacheBytes bounds the compiled scripts together. A small one takes about 18 KB.
const maxCacheBytes = 64 << 20

// Cache keeps compiled scripts. When it is full it drops the least recently used of those that
// came with EVAL, and only after them any that were loaded: a client that loads a script may
// not expect NOSCRIPT. The zero value is empty.
type Cache struct {
	byDigest          map[Digest]*list.Element
	evaluated, loaded list.List // of *cached, the most recently used first
	bytes             int
}

type cached struct {
	script *Script
	queue  *list.List
}

// Size counts the scripts, and estimates their memory.
func (c *Cache) Size() (scripts, bytes int) { return len(c.byDigest), c.bytes }

// Find returns a script, or nil. The digest may be in any letter case.
func (c *Cache) Find(digest []byte) *Script {
	var d Digest
	if len(digest) != len(d) {
		return nil
	}
	for i, b := range digest {
		if d[i] = b; 'A' <= b && b <= 'F' {
			d[i] += 'a' - 'A'
		}
	}
	e := c.byDigest[d]
	if e == nil {
		return nil
	}
	entry := e.Value.(*cached)
	entry.queue.MoveToFront(e)
	return entry.script
}

// Add keeps a script, however large, until another needs its room.
func (c *Cache) Add(s *Script, loaded bool) {
	if e := c.byDigest[s.Digest]; e != nil {
		c.remove(e)
	}
	c.bytes += s.program.Bytes()
	for _, queue := range [...]*list.List{&c.evaluated, &c.loaded} {
		for c.bytes > maxCacheBytes && queue.Len() > 0 {
			c.remove(queue.Back())
		}
	}
	entry := &cached{s, &c.evaluated}
	if loaded {
		entry.queue = &c.loaded
	}
	if c.byDigest == nil {
		c.byDigest = map[Digest]*list.Element{}
	}
	c.byDigest[s.Digest] = entry.queue.PushFront(entry)
}

func (c *Cache) remove(e *list.Element) {
	entry := e.Value.(*cached)
	entry.queue.Remove(e)
	delete(c.byDigest, entry.script.Digest)
	c.bytes -= entry.script.program.Bytes()
}
