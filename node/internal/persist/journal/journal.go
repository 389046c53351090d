// Package journal is the writing end of the append-only log: it buffers writes,
// gets them into the open increment, and says how far they are durable.
//
// The engine's lock guards it. Methods named ...Locked need it held and make
// no system call; the others take it briefly, and never hold it across I/O.
package journal

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
)

// Position counts the bytes logged since the start, across all files.
type Position int64

// Policy says when the log is synced.
type Policy uint8

// The policies. Under Always a position is durable once it is synced, and under
// the others once it is written.
const (
	EverySecond Policy = iota
	Always
	Never
)

// increment is an open file of the log. The engine's lock guards all but file
// and from, which are fixed.
type increment struct {
	file    disk.File
	from    Position // of the first byte that this process writes to it
	written Position
	synced  Position
	wanted  Position // how far someone has asked for it to be synced
	err     error    // once set, the file is neither written nor synced again
}

func newIncrement(file disk.File, from Position) *increment {
	return &increment{file: file, from: from, written: from, synced: from}
}

func (i *increment) healthy() bool { return i != nil && i.err == nil }

// Journal is the writing end of one log.
type Journal struct {
	// OnDiskTime, unless nil, is told under the lock how long each write and fsync took.
	OnDiskTime func(Operation, time.Duration)

	// Fixed at construction.
	lock       sync.Locker
	onDurable  func(Position)
	onFailure  func(error)
	progress   *sync.Cond // on lock; a write or sync has ended, or a file has failed or gone
	wakeWriter chan struct{}
	wakeSyncer chan struct{}
	quit       chan struct{}
	workers    sync.WaitGroup

	// syncing is held for every fsync of a loadable file, and is taken before lock. Were two
	// to overlap, the kernel could report an error to one and success to the other.
	syncing  sync.Mutex
	syncTime atomic.Int64 // a moving average of their durations

	// Copies that callers read without the lock. They are set with it held.
	flushable atomic.Bool // bytes are pending and nobody is writing
	always    atomic.Bool // policy is Always
	full      atomic.Bool

	// Guarded by lock.
	policy      Policy
	logging     bool // writes are being taken
	encoder     aof.Encoder
	pending     *aof.Buffer // the bytes before appended that no writer has taken
	spare       *aof.Buffer // empty, or with the writer while writing is set
	writing     bool
	appended    Position
	durableUpTo Position
	announced   Position   // the last that was passed to onDurable
	current     *increment // the last file in the manifest
	next        *increment // the file that a rewrite will put there
	committing  bool       // a start may find next in place of current
	failed      bool       // from a failure until a rewrite repairs it
}

// New returns a journal that is not logging. Both callbacks run with the lock
// held. See FailLocked for onFailure.
func New(lock sync.Locker, onDurable func(Position), onFailure func(error)) *Journal {
	j := &Journal{
		lock: lock, onDurable: onDurable, onFailure: onFailure, progress: sync.NewCond(lock),
		pending: new(aof.Buffer), spare: new(aof.Buffer),
		wakeWriter: make(chan struct{}, 1), wakeSyncer: make(chan struct{}, 1), quit: make(chan struct{}),
	}
	j.workers.Go(j.runWriter)
	j.workers.Go(j.runSyncer)
	return j
}

// ResumeLocked starts logging to the last increment of a log that was loaded.
func (j *Journal) ResumeLocked(file disk.File) {
	j.current, j.logging = newIncrement(file, j.appended), true
}

// SetPolicyLocked changes the policy, also for writes that are waiting.
func (j *Journal) SetPolicyLocked(policy Policy) {
	j.always.Store(policy == Always)
	if j.policy != policy {
		j.policy = policy
		wake(j.wakeSyncer)
	}
}

// AppendLocked copies a write into the open batch. A batch in which logging stops
// is logged to its end, or a start would load half of a transaction.
func (j *Journal) AppendLocked(db int, args [][]byte) {
	if j.logging || j.encoder.InBatch() {
		j.encoder.Append(j.pending, db, args)
	}
}

// EndLocked closes the open atomic batch. It must come before the lock is released.
func (j *Journal) EndLocked() {
	size := j.encoder.End(j.pending)
	if size == 0 {
		return
	}
	j.appended += Position(size)
	j.durableUpTo = max(j.durableUpTo, j.reachedLocked())
	j.flushable.Store(!j.writing)
	if j.pending.Len() >= maxPending {
		j.full.Store(true)
	}
}

// DropBatchLocked takes back the open atomic batch.
func (j *Journal) DropBatchLocked() { j.encoder.Drop(j.pending) }

// AppendedLocked returns the position after the last closed batch.
func (j *Journal) AppendedLocked() Position { return j.appended }

// DurableLocked returns the position up to which nothing need wait.
func (j *Journal) DurableLocked() Position { return j.durableUpTo }

// LiveLocked reports whether writes go to a log that a start would load.
func (j *Journal) LiveLocked() bool { return j.logging && j.current.healthy() }

// SizesLocked returns the bytes that this process has written to the current
// increment, and those that wait to be written.
func (j *Journal) SizesLocked() (written, pending int64) {
	if j.current != nil {
		written = int64(j.current.written - j.current.from)
	}
	return written, int64(j.pending.Len())
}

// loadableLocked reports whether a start might load the file.
func (j *Journal) loadableLocked(file *increment) bool {
	return file == j.current || (file == j.next && j.committing)
}

// reachedLocked returns how far every loadable file has met the policy. After
// a failure only expiries are logged, and nothing waits for those.
func (j *Journal) reachedLocked() Position {
	reached := j.appended
	for _, file := range [...]*increment{j.current, j.next} {
		switch {
		case j.failed || !file.healthy() || !j.loadableLocked(file):
		case j.policy == Always:
			reached = min(reached, file.synced)
		default:
			reached = min(reached, file.written)
		}
	}
	return reached
}

// advanceLocked moves the durable position on, and wakes those who wait for progress.
func (j *Journal) advanceLocked() {
	j.durableUpTo = max(j.durableUpTo, j.reachedLocked())
	j.progress.Broadcast()
	if j.durableUpTo > j.announced {
		j.announced = j.durableUpTo
		j.onDurable(j.durableUpTo)
	}
}

// faultLocked records that a file could not be written or synced.
func (j *Journal) faultLocked(file *increment, err error) {
	if file.healthy() && j.loadableLocked(file) {
		j.FailLocked(err)
	} else if file.healthy() {
		file.err = err
	}
}

// FailLocked stops using the open files, since a failed write leaves a torn
// tail and a failed fsync may have dropped pages that the next one reports as
// clean. Only a rewrite starts the log again. Unless the log had failed already,
// onFailure is called, after which the positions that were not durable count as durable.
func (j *Journal) FailLocked(cause error) {
	for _, file := range [...]*increment{j.current, j.next} {
		if file.healthy() {
			file.err = cause
		}
	}
	j.logging = false
	j.pending.Reset()
	j.full.Store(false)
	if !j.failed {
		j.failed = true
		j.onFailure(cause)
	}
	j.advanceLocked()
	wake(j.wakeSyncer)
}

// StopLocked takes no more writes and forgets any failure. Those already taken
// are still written and synced, and then the file is closed.
func (j *Journal) StopLocked() {
	j.logging, j.failed = false, false
	wake(j.wakeWriter)
	wake(j.wakeSyncer)
}

// Close stops logging, waits for the last fsync and ends the goroutines. No
// rewrite may be under way.
func (j *Journal) Close() (err error) {
	j.lock.Lock()
	j.StopLocked()
	if last := j.current; last.healthy() {
		j.awaitRetirementLocked()
		err = last.err
	}
	j.awaitRetirementLocked()
	j.lock.Unlock()
	close(j.quit)
	j.workers.Wait()
	return err
}

func wake(worker chan<- struct{}) {
	select {
	case worker <- struct{}{}:
	default:
	}
}
