package forward

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
)

// records keeps the answers of batches that wrote, until their origins acknowledge them. A voter may drop any record
// without asking the others, since it notes how far it has forgotten and never runs a batch that may be among those.
type records struct {
	limits *limits
	// position counts the entries with effects that the keys hold. Unlike an index, a leader knows it as it proposes.
	position uint64
	terms    []termEnd // the latest, the oldest first
	origins  map[uint64]*originRecords
	// forgotten is that of the origins that are not listed.
	forgotten uint64
	bytes     int
}

// termEnd is the position after the last entry so far of a term.
type termEnd struct{ term, position uint64 }

// keptTerms is how many terms back a deposed leader can still learn the fate of its writes from a snapshot.
const keptTerms = 64

type originRecords struct {
	boot      uint64
	byNumber  shrinking.Map[uint64, record]
	bytes     int
	forgotten uint64 // the last position of a record that was dropped unacknowledged
	lastWrite time.Duration
}

type record struct {
	position uint64
	epoch    Epoch
	answer   []byte // never changed
}

func (r record) size() int { return len(r.answer) + overhead }

func newRecords(limits *limits) *records {
	return &records{limits: limits, origins: map[uint64]*originRecords{}}
}

// noteTerm says that the keys hold the entries up to position, of which the last is of term.
func (t *records) noteTerm(term uint64) {
	if last := len(t.terms) - 1; last >= 0 && t.terms[last].term == term {
		t.terms[last].position = t.position
		return
	}
	if t.terms = append(t.terms, termEnd{term, t.position}); len(t.terms) > keptTerms {
		t.terms = slices.Delete(t.terms, 0, 1)
	}
}

func (t *records) find(boot, number uint64) (r record, found bool) {
	if o := t.origins[boot]; o != nil {
		r, found = o.byNumber.Get(number)
	}
	return r, found
}

// mayHaveForgotten reports whether a record of this origin from after position since may have been dropped.
func (t *records) mayHaveForgotten(boot, since uint64) bool {
	if o := t.origins[boot]; o != nil {
		return o.forgotten > since
	}
	return t.forgotten > since
}

// allBut lists the numbers of an origin's records, without those that are needed. It sorts them.
func (t *records) allBut(boot uint64, needed []uint64) (numbers []uint64) {
	o := t.origins[boot]
	if o == nil {
		return nil
	}
	slices.Sort(needed)
	for number := range o.byNumber.All() {
		if _, found := slices.BinarySearch(needed, number); !found {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (t *records) origin(boot uint64, now time.Duration) *originRecords {
	o := t.origins[boot]
	if o == nil {
		if len(t.origins) >= t.limits.origins {
			t.forgetOrigin(t.least(func(o *originRecords) int64 { return int64(o.lastWrite) }))
		}
		o = &originRecords{boot: boot, forgotten: t.forgotten}
		t.origins[boot] = o
	}
	o.lastWrite = now
	return o
}

// add keeps a record, or forgets it at once if it has no epoch.
func (t *records) add(boot, number uint64, r record, now time.Duration) {
	o := t.origin(boot, now)
	if t.drop(o, number); r.epoch == 0 {
		o.forgotten = max(o.forgotten, r.position)
		return
	}
	o.byNumber.Put(number, r)
	o.bytes += r.size()
	t.bytes += r.size()
	if o.bytes > t.limits.originRecords {
		t.forgetOldest(o)
	}
	for t.bytes > t.limits.allRecords {
		t.forgetOldest(t.least(func(o *originRecords) int64 { return -int64(o.bytes) }))
	}
}

// remove drops an acknowledged record, and reports whether there was one.
func (t *records) remove(boot, number uint64) bool {
	o := t.origins[boot]
	return o != nil && t.drop(o, number)
}

func (t *records) drop(o *originRecords, number uint64) bool {
	r, found := o.byNumber.Get(number)
	if found {
		o.byNumber.Delete(number)
		o.bytes -= r.size()
		t.bytes -= r.size()
	}
	return found
}

func (t *records) least(measure func(*originRecords) int64) *originRecords {
	return slices.MinFunc(slices.Collect(maps.Values(t.origins)), func(a, b *originRecords) int {
		return cmp.Or(cmp.Compare(measure(a), measure(b)), cmp.Compare(a.boot, b.boot))
	})
}

type numberedRecord struct {
	number uint64
	record
}

func (o *originRecords) list() []numberedRecord {
	list := make([]numberedRecord, 0, o.byNumber.Len())
	for number, r := range o.byNumber.All() {
		list = append(list, numberedRecord{number, r})
	}
	return list
}

func sortByAge(list []numberedRecord) []numberedRecord {
	slices.SortFunc(list, func(a, b numberedRecord) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.number, b.number))
	})
	return list
}

// forgetOldest drops a quarter of an origin's bytes or more, so that the sorting is rare.
func (t *records) forgetOldest(o *originRecords) {
	goal := min(o.bytes, t.limits.originRecords) / 4 * 3
	for _, r := range sortByAge(o.list()) {
		if o.bytes <= goal {
			return
		}
		t.drop(o, r.number)
		o.forgotten = max(o.forgotten, r.position)
	}
}

func (t *records) forgetOrigin(o *originRecords) {
	t.forgotten = max(t.forgotten, o.forgotten)
	for _, r := range o.byNumber.All() {
		t.forgotten = max(t.forgotten, r.position)
	}
	t.bytes -= o.bytes
	delete(t.origins, o.boot)
}

// expire forgets the origins that have long written nothing, which includes every process that has ended.
func (t *records) expire(now time.Duration) {
	for _, o := range t.origins {
		if now-o.lastWrite > t.limits.recordAge {
			t.forgetOrigin(o)
		}
	}
}
