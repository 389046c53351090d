package eventloop

// wideWrites is the number of writes from which a turn's output would hold a loop up.
const wideWrites = 64

// Flusher is work that follows a turn.
type Flusher interface{ Flush() }

// Output is what a turn has queued on sockets.
type Output interface {
	Flusher
	// Writes estimates the work of Flush, in small writes to a socket.
	Writes() int
}

// Turn takes the output of one call of Handler.Serve, to be flushed later. Each field may be nil.
type Turn struct {
	Links, Clients Output
	// Log is the same for every turn of a Group. It is flushed once for all that are ready, and may wait for the disk.
	Log Flusher
}

// round is the output of several turns.
type round struct {
	links, clients []Output
	writes         int
	log            Flusher

	wide    []Output
	sources []*Socket // whose turns had the wide output
}

// take empties a turn into the round. The loop's mutex must be held.
func (r *round) take(t *Turn, from *Socket) {
	if t.Links != nil {
		r.links = append(r.links, t.Links)
		r.writes += t.Links.Writes()
	}
	if t.Clients == nil {
	} else if writes := t.Clients.Writes(); writes < wideWrites {
		r.clients = append(r.clients, t.Clients)
		r.writes += writes
	} else {
		r.wide, r.sources = append(r.wide, t.Clients), append(r.sources, from)
		from.wideFlushes++
	}
	if t.Log != nil {
		r.log = t.Log
	}
	*t = Turn{}
}

// flush empties a round that is no longer the loop's.
func (l *loop) flush(r *round) {
	// Links go first, since their messages have further to travel.
	r.links = flushAll(r.links)
	if wide, sources := r.wide, r.sources; len(wide) > 0 {
		r.wide, r.sources = nil, nil
		l.running.Go(func() { l.flushWide(wide, sources) })
	}
	r.clients, r.writes = flushAll(r.clients), 0
	if log := r.log; log != nil {
		r.log = nil
		log.Flush()
	}
}

func (l *loop) flushWide(wide []Output, sources []*Socket) {
	flushAll(wide)
	l.mu.Lock()
	defer l.unlockAndSignal()
	for _, s := range sources {
		s.wideFlushes--
		l.scheduleLocked(s)
	}
}

func flushAll(all []Output) (emptied []Output) {
	for _, out := range all {
		out.Flush()
	}
	clear(all)
	return all[:0]
}
