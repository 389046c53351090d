package history

import "encoding/gob"

// span is the records of one origin that a peer is being sent. It stays with its log if
// that is replaced, so that the messages and the losses which the peer gets belong together.
// Its methods take the lock themselves.
type span struct {
	store        *Store
	origin       origin // as it was at the start
	sparse       bool
	after, until uint64
	began        stamp
}

func (s *Store) newSpan(o *origin, w want, sparse bool) *span {
	s.mesh.Lock()
	defer s.mesh.Unlock()
	// Later records reach the peer by its own link.
	sp := &span{store: s, origin: *o, sparse: sparse, after: w.After, until: s.completeUpTo(o), began: s.lastStamp}
	if sp.floor() < w.Hole && sp.until >= w.Hole {
		sp.after = 0
	}
	return sp
}

// floor is the last record of which the peer can be told nothing. It needs the lock held.
func (sp *span) floor() uint64 {
	if sp.sparse {
		return sp.origin.floor
	}
	return max(sp.origin.floor, sp.origin.log.lost.Seq)
}

// send sends the losses after the messages, so that they cover what was dropped before its turn.
func (sp *span) send(encoder *gob.Encoder) error {
	p := part{Through: sp.after}
	for sent := false; !sent; {
		p, sent = sp.nextMessages(p.Through)
		p.Last = sent && !sp.sparse
		if err := encoder.Encode(p); err != nil {
			return err
		}
	}
	for scan := (channelScan{log: sp.origin.log}); !p.Last; {
		p.After, p.Messages, p.Losses = p.Through, nil, nil
		sp.addLosses(&p, &scan)
		if err := encoder.Encode(p); err != nil {
			return err
		}
	}
	return nil
}

// nextMessages copies the next stretch of the records above a number, and reports whether it is the last.
func (sp *span) nextMessages(after uint64) (p part, last bool) {
	s, log := sp.store, sp.origin.log
	var copied position
	var size int64
	s.runInSteps(func() bool {
		if copied == (position{}) || copied.seq < sp.floor() { // what was left to copy has been evicted
			p, last = sp.emptyPart(after), true
			copied, size = position{seq: p.After}, 0
		}
		steps := 0
		for e := range log.from(log.after(copied)) {
			if e.seq > sp.until {
				break
			}
			if size >= partBytes && e.seq > copied.seq+1 {
				p.Through, last = e.seq-1, false
				break
			}
			if !s.mayContinue(steps) {
				return false
			}
			if !e.dropped() {
				p.Messages = append(p.Messages, keptMessage{e.seq, e.at, e.channel.name, e.stablePayload(), e.index, e.shared})
				size += e.size()
			}
			copied, steps = e.passing(), steps+1
			s.budget.Charge(e.copyWork())
		}
		return true
	})
	return p, last
}

func (sp *span) emptyPart(after uint64) part {
	o, floor := &sp.origin, sp.floor()
	p := part{Boot: o.boot, After: max(min(after, sp.until), floor), State: o.state, ChangedAt: o.changedAt}
	p.Unfilled = o.unfilled || p.After > floor // the peer may have met a hole since it asked
	p.Through = max(sp.until, p.After)
	return p
}

// addLosses gives a part the losses of the next channels, and after them all those of the forgotten ones.
func (sp *span) addLosses(p *part, scan *channelScan) {
	s, log, size := sp.store, sp.origin.log, 0
	concerns := func(lost loss) bool { return min(lost.Seq, sp.until) > sp.after }
	s.runInSteps(func() bool {
		for steps := 0; size < partBytes; steps++ {
			if !s.mayContinue(steps) {
				return false
			}
			c := scan.next()
			if p.Last = c == nil || !concerns(log.lost); p.Last {
				if f := &log.forgotten; concerns(f.all) {
					p.Forgotten, p.ForgotSent = f.snapshot(sp.until), f.all.stamp > sp.began
					s.budget.Charge(int(f.size()))
				}
				break
			}
			if s.budget.Charge(len(c.name)); concerns(c.lost) {
				p.Losses = append(p.Losses, channelLoss{c.name, c.lost.upTo(sp.until)})
				size += int(c.emptySize())
			}
		}
		return true
	})
}
