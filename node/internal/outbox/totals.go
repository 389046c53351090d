package outbox

// Totals is the output of all of a set's clients.
type Totals struct {
	// Writes counts the times that a client was given output, and Bytes is their size.
	Writes, Bytes uint64
	// Largest is the most that one client has had pending.
	Largest int64
}

// TakeTotals returns the totals since it was last called.
func (s *Set) TakeTotals() (totals Totals) {
	totals, s.totals = s.totals, Totals{}
	return totals
}

// add comes before an outbox commits its stage, if it has one.
func (t *Totals) add(o *Outbox) {
	if staged := o.Staged(); staged > 0 {
		t.Writes++
		t.Bytes += uint64(staged)
	}
	t.Largest = max(t.Largest, o.Pending())
}
