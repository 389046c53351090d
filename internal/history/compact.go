package history

import "slices"

const (
	// A log is compacted when its holes take a tenth of its size and minWaste more.
	// That is more than a compaction leaves, so one does not lead to the next.
	wasteShare = 10
	minWaste   = 16 << 10
	// So many full blocks in a row are not moved for the sake of one before them that is not.
	fullRun = 32
)

// wasteful reports whether the log has compacting to do. Without it, one message
// of a quiet channel would hold a whole block and a whole slab.
func (l *messageLog) wasteful() bool {
	waste := (len(l.blocks)*blockEntries-l.messages)*entryOverhead + l.slabs.dead
	return l.messages > 0 && (l.compactAt > 0 || int64(waste) > l.bytes/wasteShare+minWaste)
}

// compactBlock closes the holes in the next block of a wasteful log, and returns the work that took.
func (l *messageLog) compactBlock() (work int) {
	i := l.blockOf(l.compactAt)
	if l.compactAt = 0; i+1 < len(l.blocks) {
		l.compactAt = l.blocks[i+1].from
	}
	b := l.blocks[i].block
	for j := b.first; j < b.used; j++ {
		l.slabs.repack(&b.entries[j])
		work += entryOverhead + min(len(b.entries[j].payload), maxPacked)
	}
	joins := i > 0 && l.blocks[i-1].used < blockEntries && !l.startsFullRun(i)
	if b.live == b.used && !joins {
		return work
	}
	entries := b.entries[:b.used]
	b.first, b.used, b.live = 0, 0, 0
	for j := range entries {
		switch e := &entries[j]; {
		case e.channel == nil:
		case joins && l.blocks[i-1].used < blockEntries:
			l.blocks[i-1].push(e)
		default:
			b.push(e)
		}
	}
	clear(entries[b.used:])
	if l.blocks[i].from = b.entries[0].ordinal; b.used == 0 {
		l.removeBlock(i)
	}
	return work
}

func (l *messageLog) startsFullRun(i int) bool {
	return i+fullRun <= len(l.blocks) && !slices.ContainsFunc(l.blocks[i:i+fullRun], func(b blockRef) bool { return b.live < blockEntries })
}

// compact takes each wasteful log up to so many blocks further, and reports whether none is left.
// Whatever the budget it takes one step in each, which is far more than a message can undo.
func (s *Store) compact(blocks int) (done bool) {
	done = true
	for _, o := range s.origins {
		for steps := 0; o.log.wasteful(); steps++ {
			if steps >= blocks || steps > 0 && s.budget.Spent() {
				done = false
				break
			}
			s.budget.Charge(o.log.compactBlock())
		}
	}
	return done
}
