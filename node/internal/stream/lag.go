package stream

// Unknown stands for a count of entries that deletions have made impossible to tell.
const Unknown = -1

// Positions tells how many entries were ever added up to an ID, where that follows from
// a stream's counters. It holds until entries are added or removed.
type Positions struct {
	stream *Stream
	first  ID
	// holes means that an entry after the first has been deleted.
	holes bool
}

// Positions returns the stream's Positions.
func (s *Stream) Positions() Positions {
	first, found := s.First()
	return Positions{s, first.ID, found && !s.MaxDeletedID.Before(first.ID)}
}

// Of returns an ID's position, which is known only at the ends of the stream, or Unknown.
func (p Positions) Of(id ID) int64 {
	s := p.stream
	switch removed := s.Added - int64(s.length); {
	case s.Added == 0, id == s.LastID, s.length == 0 && id.Before(s.LastID):
		return s.Added
	case p.holes, s.length == 0, p.first.Before(id):
		return Unknown
	case id == p.first:
		return removed + 1
	default:
		return removed
	}
}

// counts reports whether a group's own count can be carried on from an ID.
func (p Positions) counts(g *Group, from ID) bool {
	return g.Read != Unknown && (!p.holes || p.stream.MaxDeletedID.Before(from))
}

// Advance moves a group on to the next entry.
func (p Positions) Advance(g *Group, next ID) {
	if p.counts(g, next) {
		g.Read++
	} else if p.stream.Added != 0 {
		g.Read = p.Of(next)
	}
	// Counters that were set to absurd values may have overflowed.
	g.LastID, g.Read = next, max(g.Read, Unknown)
}

// Lag counts the entries that a group has yet to be given, if that can be told.
func (p Positions) Lag(g *Group) (lag int64, known bool) {
	read := g.Read
	if p.stream.Added == 0 || !p.counts(g, g.LastID) {
		read = p.Of(g.LastID)
	}
	return p.stream.Added - read, read != Unknown
}
