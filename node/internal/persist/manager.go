// Package persist keeps a node's keys on disk in Redis 7's formats: snapshots,
// and an append-only log.
//
// The engine's one lock guards the Manager too. Methods named ...Locked are
// called with it held and make no system call. All others are called without it.
//
// For each command, or each EXEC as a whole, the engine
//
//  1. refuses a write if RefusalLocked says so;
//  2. calls AppendLocked for each effect, and then EndLocked;
//  3. holds the reply and messages until DurableLocked reaches AppendedLocked;
//  4. if it appended, calls Flush and AwaitRoom once it has unlocked.
package persist

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/disk"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist/journal"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// Position is a place in the stream of logged writes. It never goes back.
type Position = journal.Position

// Dataset is all that persistence sees of the keys.
//
// Restore and Apply are called only by Open, without the lock. Keys must not
// expire meanwhile, since a later command may extend a deadline that has passed.
// An error from either stops the start.
type Dataset interface {
	// Restore adds a key. Its slices live until the call returns.
	Restore(entry rdb.Entry) error
	// Apply runs a logged write. Its arguments live until the call returns.
	Apply(db int, args [][]byte) error
	// SnapshotLocked captures the keys in constant time.
	SnapshotLocked() Snapshot
}

// Snapshot is the keys at one instant.
type Snapshot interface {
	// Encode writes every key, while the engine runs on. It is called at most once.
	Encode(w *rdb.Writer) error
	// ReleaseLocked is the last call.
	ReleaseLocked()
}

// Options is what Open needs. Every field but Disk must be set.
type Options struct {
	Files    Files
	Settings Settings
	Lock     sync.Locker
	Data     Dataset
	Logger   *zap.Logger
	// OnDurable reports that the durable position has advanced. Like OnFailure, it is
	// called with the lock held, from Flush or a goroutine of the Manager, never
	// from Open or a ...Locked method.
	OnDurable func(Position)
	// OnFailure reports that nothing past DurableLocked was saved. All that waits for
	// such a position must be dropped in this call: the durable position then jumps
	// to the appended one, so that reads and pub/sub go on.
	OnFailure func(error)
	// Disk replaces the real disk in tests.
	Disk disk.FS
}

// Manager runs the persistence of one node.
type Manager struct {
	// Fixed at construction.
	files   Files
	lock    sync.Locker
	data    Dataset
	logger  *zap.Logger
	disk    disk.FS
	journal *journal.Journal
	quit    chan struct{}
	workers sync.WaitGroup // runScheduler and the running job

	// abandon tells the running job to give up.
	abandon atomic.Bool

	// Owned by Open, the running job or Close, of which there is one at a time.
	folder     *disk.Lock
	loadedDump os.FileInfo // the snapshot that the keys came from, if they did
	// ignoredLog is when a log that was not loaded, though newer than the snapshot, was
	// written. It is zero if there is none. After the start only a rewrite uses it.
	ignoredLog time.Time

	// Guarded by lock.
	settings    Settings
	closing     bool
	saves       job
	rewrites    job
	nextSave    saveRequest // while saves.requested
	runningSave saveRequest // while saves.running
	changes     int64       // since the last snapshot that reached the disk
	lastSave    time.Time
	loaded      loadCounts
	baseSize    int64
	earlierSize int64 // of the log, less what the journal has added to its last file
	logRefusal  error
}

// AppendLocked logs one effect, and counts it for the save rules. It copies args.
func (m *Manager) AppendLocked(db int, args [][]byte) {
	m.changes++
	m.journal.AppendLocked(db, args)
}

// EndLocked closes an atomic batch: the effects since the last call load together or not
// at all. It must follow them before the lock is released, those of background
// expiry too. It also starts a save or rewrite that the batch asked for, which
// therefore never holds half a transaction.
func (m *Manager) EndLocked() {
	m.journal.EndLocked()
	if m.saves.requested || m.rewrites.requested {
		m.startRequestedLocked()
	}
}

// AppendedLocked returns the position after the last closed batch.
func (m *Manager) AppendedLocked() Position { return m.journal.AppendedLocked() }

// DurableLocked returns the position up to which writes may be acknowledged: synced
// under appendfsync always, and otherwise written to the kernel. With the log
// off it equals AppendedLocked.
func (m *Manager) DurableLocked() Position { return m.journal.DurableLocked() }

// Flush writes the closed batches, from the caller's goroutine unless another
// is writing. It never waits for an fsync, and is one atomic load when idle.
func (m *Manager) Flush() { m.journal.Flush() }

// Commit is Flush for a caller that has gathered the writes of many clients. It may wait for a quick fsync.
func (m *Manager) Commit() { m.journal.Commit() }

// AwaitRoom waits while the bytes that are yet to be written exceed their bound.
func (m *Manager) AwaitRoom() { m.journal.AwaitRoom() }

// ConfigureLocked changes the settings, and keeps the rules' slice. A log that is
// turned on is built in the background, starting at EndLocked.
func (m *Manager) ConfigureLocked(settings Settings) {
	if settings.AppendOnly != m.settings.AppendOnly {
		// Whether the log goes on or off, its open files and its failure are dropped.
		m.journal.StopLocked()
		m.rewrites.requested, m.logRefusal = settings.AppendOnly, nil
	}
	m.settings = settings
	m.applyPolicyLocked()
}

// applyPolicyLocked lets no-appendfsync-on-rewrite suspend everysec only. Redis
// suspends always too, which would acknowledge what is not on disk.
func (m *Manager) applyPolicyLocked() {
	policy := m.settings.AppendFsync
	if policy == FsyncEverysec && m.settings.NoAppendFsyncOnRewrite && m.busyLocked() {
		policy = FsyncNo
	}
	m.journal.SetPolicyLocked(journal.Policy(policy))
}

// lockFolder takes the folder's lock, ahead of the first change to the disk.
func (m *Manager) lockFolder() (err error) {
	if m.folder != nil {
		return nil
	}
	if m.folder, err = disk.LockFolder(m.disk, m.files.Dir); err == nil && m.folder.Unsupported != nil {
		m.logger.Warn("the file system has no locks; make sure that no other node persists to this folder",
			zap.String("dir", m.files.Dir), zap.Error(m.folder.Unsupported))
	}
	return err
}
