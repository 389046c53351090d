package keyspace

import (
	"math"
	"math/rand/v2"
)

// accessRecord is the second of a key's last use, which wraps after 194 days as
// in Redis, above 8 bits of frequency.
type accessRecord uint32

const (
	maxIdle = 1<<24 - 1
	// newFrequency lets a new key outlast those that have fallen out of use.
	newFrequency = 5
)

func (s *Store) recordAccess(idle int64, frequency uint8) accessRecord {
	return accessRecord(s.now/1000-idle)<<8 | accessRecord(frequency)
}

func (s *Store) idle(a accessRecord) int64 { return (s.now/1000 - int64(a>>8)) & maxIdle }

// frequency takes one off the recorded frequency for each period without use.
func (s *Store) frequency(a accessRecord) uint8 {
	if s.Eviction.DecayMinutes == 0 {
		return uint8(a)
	}
	now := s.now / 1000
	minutes := now/60 - (now-s.idle(a))/60
	return uint8(max(int64(uint8(a))-minutes/int64(s.Eviction.DecayMinutes), 0))
}

// touch records a use. The higher a frequency is, the less likely it is to rise.
func (s *Store) touch(a *accessRecord) {
	frequency := uint8(*a)
	if s.Eviction.Policy.ByFrequency() {
		frequency = s.frequency(*a)
		odds := int64(max(int(frequency)-newFrequency, 0))*int64(s.Eviction.LogFactor) + 1
		if frequency < math.MaxUint8 && rand.Int64N(odds) == 0 {
			frequency++
		}
	}
	*a = s.recordAccess(0, frequency)
}

// Idle returns the seconds since a key that exists was last used.
func (db *DB) Idle(key []byte) int64 { return db.store.idle(*db.accessOf(key)) }

// Frequency returns how often a key that exists is used, on Redis's logarithmic
// scale. It rises only under a policy that evicts ByFrequency.
func (db *DB) Frequency(key []byte) uint8 { return db.store.frequency(*db.accessOf(key)) }

// SetIdle changes what Idle returns, to at most 194 days.
func (db *DB) SetIdle(key []byte, seconds int64) {
	a := db.accessOf(key)
	*a = db.store.recordAccess(min(seconds, maxIdle-3600), uint8(*a)) // an hour short, so that it does not wrap at once
}

// SetFrequency changes what Frequency returns.
func (db *DB) SetFrequency(key []byte, frequency uint8) {
	*db.accessOf(key) = db.store.recordAccess(0, frequency)
}

func (db *DB) accessOf(key []byte) *accessRecord {
	i, _ := db.keys.find(key)
	return &db.keys.slot(i).access
}
