package forward

import "time"

// Tighten lowers the bounds so far that a few small batches reach them.
func (n *Node) Tighten() {
	n.limits = limits{
		window: 200, entry: 20, uncommitted: 60, held: 500, output: 300, excess: 200,
		originRecords: 250, allRecords: 500, origins: 4, recordAge: 2 * time.Second,
	}
}

// WithoutRecords returns an entry's data with only its effects.
func WithoutRecords(data []byte) []byte {
	f := fields{rest: data}
	f.number()
	f.bytes()
	return data[:len(data)-len(f.rest)]
}
