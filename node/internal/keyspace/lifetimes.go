package keyspace

import "sort"

// lifetimeSamples is how many deadlines MeanLifetime looks at.
const lifetimeSamples = 32

// Overdue counts the keys that are past their deadline at a time, and not yet removed.
func (db *DB) Overdue(now int64) int {
	return sort.Search(db.Expiring(), func(rank int) bool { return db.deadlineAt(rank) >= now })
}

// MeanLifetime estimates the milliseconds that keys with a deadline have left, from evenly spaced ones in
// the order of their deadlines. It is 0 if there are none.
func (db *DB) MeanLifetime(now int64) (mean int64) {
	first := db.Overdue(now)
	live := db.Expiring() - first
	samples := min(live, lifetimeSamples)
	for i := range samples {
		mean += (db.deadlineAt(first+(2*i+1)*live/(2*samples)) - now) / int64(samples)
	}
	return mean
}

func (db *DB) deadlineAt(rank int) int64 {
	d, _ := db.deadlines.GetAt(rank)
	return d.at
}
