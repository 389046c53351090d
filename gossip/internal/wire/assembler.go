package wire

import "fmt"

// blockSize is the least size of a full block, and the largest that is kept for reuse.
const blockSize = 2 << 20

// Assembler puts a record together from its pieces. It keeps the record in blocks of
// whole messages, so a large one is not copied again as it grows, and it takes memory
// in proportion to the bytes received. The zero value is empty and ready.
type Assembler struct {
	blocks [][]byte // checked
	open   []byte   // starts with a message, and may end inside one
	size   int
}

// Len returns the bytes added since the last record.
func (a *Assembler) Len() int { return a.size }

// Add copies in the next piece.
func (a *Assembler) Add(piece []byte) error {
	if len(piece) > MaxRecord-a.size {
		return fmt.Errorf("%w: a record exceeds %d bytes", ErrMalformed, MaxRecord)
	}
	if len(a.open)+len(piece) > cap(a.open) {
		a.grow(len(piece))
	}
	a.open = append(a.open, piece...)
	a.size += len(piece)
	return nil
}

func (a *Assembler) grow(piece int) {
	moved, capacity := a.open, min(2*len(a.open), blockSize)
	if len(a.open)+piece > blockSize {
		for {
			_, _, _, rest, err := CutMessage(moved)
			if err != nil {
				break // it is incomplete, or Finish will refuse it
			}
			moved = rest
		}
		if whole := len(a.open) - len(moved); whole > 0 {
			a.blocks = append(a.blocks, a.open[:whole])
		}
		// Blocks grow with the record, which keeps small the share that is moved, and
		// with the incomplete message, up to four times the bytes received.
		message := min(max(announcedSize(moved), uint64(len(moved))*5/4), 4*uint64(a.size), MaxRecord-MaxData)
		capacity = max(blockSize, a.size/8, int(message)+MaxData)
	}
	a.open = append(make([]byte, 0, max(capacity, len(moved)+piece)), moved...)
}

// Finish ends the record. Unless that is malformed, it passes it to use in runs of
// whole messages, and lets go of each in turn. They are valid during the call.
func (a *Assembler) Finish(use func(messages []byte)) error {
	blocks, last := a.blocks, a.open
	*a = Assembler{}
	if cap(last) <= blockSize {
		a.open = last[:0]
	}
	if err := CheckMessages(last); err != nil {
		return err
	}
	for i, block := range blocks {
		blocks[i] = nil
		use(block)
	}
	use(last)
	return nil
}
