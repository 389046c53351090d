package history

// A slot holds, from its high bits to its low ones, part of a name's hash, a record's number above
// the table's Base, and a count. Where a number does not fit, the largest stands for no bound.
const (
	countBits = 4
	seqBits   = 36
	hashShift = seqBits + countBits
	maxCount  = 1<<countBits - 1
	maxSeq    = 1<<seqBits - 1

	minSlots      = 8
	tableOverhead = 80
)

// lossTable holds the losses of channels in 8 bytes each. Channels whose hashes collide share
// the later loss. Fetches send it, so its layout and hashName are fixed.
type lossTable struct {
	Slots []uint64 // 0 is a free one
	Used  int
	Base  uint64
	Lost  loss // of all its channels
}

// newLossTable returns a table of about so many bytes, for records around a number.
func newLossTable(bytes int64, seq uint64) lossTable {
	return lossTable{Slots: make([]uint64, max(bytes/8, minSlots)), Base: seq - min(seq, maxSeq/2)}
}

func (t *lossTable) size() int64 { return int64(tableOverhead + 8*len(t.Slots)) }

func (t *lossTable) full() bool { return t.Used >= len(t.Slots)-len(t.Slots)/5 }

// slot returns the slot that has a hash, or else the free one for it, or nil if there is neither.
func (t *lossTable) slot(hash uint64) *uint64 {
	i := int(uint64(uint32(hash)) * uint64(len(t.Slots)) >> 32)
	for range t.Slots {
		if slot := &t.Slots[i]; *slot == 0 || *slot>>hashShift == hash>>hashShift {
			return slot
		}
		if i++; i == len(t.Slots) {
			i = 0
		}
	}
	return nil
}

// add needs a table that is not full.
func (t *lossTable) add(hash uint64, lost loss) {
	slot := t.slot(hash)
	if *slot == 0 {
		t.Used++
	}
	seq, count := min(max(lost.Seq, t.Base)-t.Base, maxSeq), uint64(min(max(lost.Count, 1), maxCount))
	*slot, t.Lost = max(*slot, hash>>hashShift<<hashShift|seq<<countBits|count), t.Lost.join(lost)
}

func (t *lossTable) of(hash uint64) loss {
	slot := t.slot(hash)
	if slot == nil || *slot == 0 {
		return loss{}
	}
	lost, seq := t.Lost, *slot>>countBits&maxSeq
	if seq < maxSeq {
		if lost.Seq, lost.Count = t.Base+seq, uint32(*slot&maxCount); lost.Count == maxCount {
			lost.Count = wholeRecord
		}
	}
	return lost.meet(t.Lost)
}

// hashName is FNV-1a, mixed so that both ends of the result depend on the last bytes.
func hashName(name string) uint64 {
	const offset, prime, odd = 0xcbf29ce484222325, 0x100000001b3, 0x9e3779b97f4a7c15
	hash := uint64(offset)
	for i := range len(name) {
		hash = (hash ^ uint64(name[i])) * prime
	}
	hash = (hash ^ hash>>32) * odd
	return hash ^ hash>>32
}
