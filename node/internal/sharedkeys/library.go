package sharedkeys

import (
	"bytes"
	"container/list"
)

const (
	// maxLibraryBytes bounds the scripts together, each of which counts for scriptOverhead more than its text.
	maxLibraryBytes = 64 << 20
	scriptOverhead  = 8 << 10
)

// library implements engine.ScriptLibrary. It changes only by records, so it is the same on every voter. When it
// is full it drops the oldest script that came with EVAL, and only after all those any that was loaded.
type library struct {
	journal           *journal
	byDigest          map[string]*list.Element
	evaluated, loaded list.List // of *script, the oldest first
	bytes             int
}

// script never changes, so a snapshot may share it.
type script struct {
	digest, source []byte
	loaded         bool
}

func (s *script) appendTo(b []byte) []byte {
	return appendString(appendString(append(b, recordScript, byte(bit(s.loaded))), s.digest), s.source)
}

func (l *library) find(digest []byte) *script {
	e := l.byDigest[string(digest)]
	if e == nil {
		if e = l.byDigest[string(bytes.ToLower(digest))]; e == nil {
			return nil
		}
	}
	return e.Value.(*script)
}

func (l *library) Source(digest []byte) []byte {
	if s := l.find(digest); s != nil {
		return s.source
	}
	return nil
}

func (l *library) Keep(digest, source []byte, loaded bool) {
	if known := l.find(digest); known == nil || loaded && !known.loaded {
		l.journal.records = l.add(digest, source, loaded).appendTo(l.journal.records)
	}
}

func (l *library) Clear() {
	l.reset()
	l.journal.records = append(l.journal.records, recordNoScripts)
}

func (l *library) reset() { *l = library{journal: l.journal} }

func (l *library) add(digest, source []byte, loaded bool) *script {
	if e := l.byDigest[string(digest)]; e != nil {
		l.remove(e)
	}
	s := &script{bytes.Clone(digest), append([]byte{}, source...), loaded}
	l.bytes += len(source) + scriptOverhead
	for _, queue := range [...]*list.List{&l.evaluated, &l.loaded} {
		for l.bytes > maxLibraryBytes && queue.Len() > 0 {
			l.remove(queue.Front())
		}
	}
	if l.byDigest == nil {
		l.byDigest = map[string]*list.Element{}
	}
	l.byDigest[string(digest)] = l.queueOf(s).PushBack(s)
	return s
}

func (l *library) queueOf(s *script) *list.List {
	if s.loaded {
		return &l.loaded
	}
	return &l.evaluated
}

func (l *library) remove(e *list.Element) {
	s := e.Value.(*script)
	l.queueOf(s).Remove(e)
	delete(l.byDigest, string(s.digest))
	l.bytes -= len(s.source) + scriptOverhead
}

// all lists the scripts in an order in which adding them gives the same library.
func (l *library) all() (scripts []*script) {
	for _, queue := range [...]*list.List{&l.evaluated, &l.loaded} {
		for e := queue.Front(); e != nil; e = e.Next() {
			scripts = append(scripts, e.Value.(*script))
		}
	}
	return scripts
}
