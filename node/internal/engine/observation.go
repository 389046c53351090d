package engine

import (
	"cmp"
	"runtime/debug"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
)

// observation is what the node keeps for those who look into its work.
type observation struct {
	Stats stats.Table

	monitors    monitors
	backups     int // that are being written
	purging     bool
	handedOutIn time.Duration // the hold in which HandOutIfSlow last did
}

// Addr returns the address that the client has connected from, to this node or, if it IsRemote, to its own.
func (c *Client) Addr() string {
	if c.origin == nil {
		c.origin = &clientOrigin{addr: c.Conn.RemoteAddr().String()}
	}
	return cmp.Or(c.origin.addr, "?:0") // a node of an earlier release does not say
}

// IsRemote reports whether the client is the leader's side of a connection.
func (c *Client) IsRemote() bool { return c.remote() != nil }

// Identify gives a remote client the address and name that its own node knows it by.
func (c *Client) Identify(addr, name string) { c.origin.addr, c.Name = addr, name }

// ParkedCall is the time that a parked command has run for, without its waits.
type ParkedCall struct {
	// Begun is false while the command waits for its first run.
	Begun bool
	ID    multi.CommandID
	Took  time.Duration
}

// ParkedCall returns nil unless the client is parked. The call is added to its command's histogram when the
// wait ends, since that may be without another run.
func (c *Client) ParkedCall() *ParkedCall {
	if c.parked == nil {
		return nil
	}
	return &c.parked.call
}

// HandOutIfSlow follows a command that has made so many deliveries. Most of their work is put off to the end of
// the hold, to be shared with later messages. If it could be enough for the slow log it is done now, in the
// command's own time, but only once in a hold, so that a pipeline still shares it.
func (s *State) HandOutIfSlow(deliveries uint64) {
	if hold := s.budget.Began(); hold != s.handedOutIn && s.Stats.SlowLog.Takes(time.Duration(deliveries)*slowDelivery) {
		s.handedOutIn = hold
		s.Broker.FlushPending()
	}
}

// slowDelivery is more than it takes to hand a message to one subscriber.
const slowDelivery = 2 * time.Microsecond

// noteHold is the last step of a hold of the lock.
func (s *State) noteHold() {
	if s.Stats.Spikes.Wanted() {
		s.Stats.Spikes.Note(stats.LockHold, s.budget.Used())
	}
}

// noteExpiry follows a step of background expiry, with its start and that of its round.
func (s *State) noteExpiry(step, round time.Time, more bool) {
	now := time.Now()
	if s.Stats.Spikes.Note(stats.ExpireCycle, now.Sub(step)); more && now.Sub(round) >= housekeepingInterval/4 {
		s.Counters.ExpiryCutShort++
	}
}

var diskEvents = [...]stats.Event{journal.Write: stats.LogWrite, journal.BackgroundSync: stats.LogSync, journal.AwaitedSync: stats.LogSyncAlways}

func (s *State) noteDiskTime(op journal.Operation, took time.Duration) {
	s.Stats.Spikes.Note(diskEvents[op], took)
}

// PurgeMemory starts a collection that gives free memory back to the system, unless one is under way.
func (s *State) PurgeMemory() {
	if s.purging {
		return
	}
	s.purging = true
	s.engine.helpers.Go(func() {
		debug.FreeOSMemory()
		s.engine.DoOrBusy(func(s *State) { s.purging = false })
	})
}
