// Package filewatch notices when a small file changes. It compares content, and not times,
// which Kubernetes' swapped links and `cp -p` make unreliable.
package filewatch

import (
	"bytes"
	"os"
	"time"
)

// Interval is how often to call Poll.
const Interval = 500 * time.Millisecond

// Reading is the outcome of one read of a file.
type Reading struct {
	Content []byte
	Err     error
}

// Read reads a file now.
func Read(path string) (r Reading) {
	r.Content, r.Err = os.ReadFile(path)
	return r
}

func (r Reading) same(other Reading) bool {
	return bytes.Equal(r.Content, other.Content) && (r.Err == nil) == (other.Err == nil)
}

// Watch follows one file, for one goroutine.
type Watch struct {
	// Handled is the last reading that was applied or refused.
	Handled Reading

	path     string
	previous Reading
}

// New starts from content that has been applied.
func New(path string, content []byte) *Watch {
	return &Watch{path: path, Handled: Reading{Content: content}, previous: Reading{Content: content}}
}

// Poll reads the file, and reports each change once. A change counts when two
// reads agree, since one may have met the file half written.
func (w *Watch) Poll() (now Reading, changed bool) {
	now = Read(w.path)
	if changed = now.same(w.previous) && !now.same(w.Handled); changed {
		w.Handled = now
	}
	w.previous = now
	return now, changed
}
