package acl

import (
	"slices"
	"strings"
	"time"
)

// A refusal that repeats one of the last few, within a minute, is counted in that entry.
const (
	mergeEntries = 10
	mergeWithin  = time.Minute
)

// Event is a refusal as the log tells one from another.
type Event struct {
	Denial
	Place Place
	User  string
}

// Entry is an event and its repeats.
type Entry struct {
	Event
	ID, Count        int64
	Created, Updated time.Time
	// Client describes the last client that it happened to.
	Client string
}

// Log is the recent refusals.
type Log struct {
	entries []Entry // the oldest first
	nextID  int64
}

// Add records an event, and keeps so many entries.
func (l *Log) Add(event Event, client string, now time.Time, keep int) {
	event.User = Deny(DeniedLogin, []byte(event.User)).Object
	entry := Entry{Event: event, ID: l.nextID, Created: now}
	recent := max(len(l.entries)-mergeEntries, 0)
	if i := slices.IndexFunc(l.entries[recent:], func(e Entry) bool { return e.Event == event && now.Sub(e.Updated) <= mergeWithin }); i >= 0 {
		entry = l.entries[recent+i]
		l.entries = slices.Delete(l.entries, recent+i, recent+i+1)
	} else {
		l.nextID++
	}
	entry.Count, entry.Updated, entry.Client = entry.Count+1, now, strings.Clone(client[:min(len(client), maxObject)])
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(len(l.entries)-keep, 0):]
}

// Newest returns so many entries at most, the newest first.
func (l *Log) Newest(n int64) []Entry {
	newest := slices.Clone(l.entries[int64(len(l.entries))-min(max(n, 0), int64(len(l.entries))):])
	slices.Reverse(newest)
	return newest
}

// Reset drops the entries.
func (l *Log) Reset() { l.entries = nil }
