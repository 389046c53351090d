package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

const (
	// maxBackups bounds the snapshots that are being sent. Each keeps the old form of what is written meanwhile.
	maxBackups = 4
	// backupWindow is the most of a backup that waits in a client's output.
	backupWindow = 1 << 20
	// BackupPatience is how long the reader of a backup may take for each part of it.
	BackupPatience = time.Minute
)

var (
	errManyBackups   = fmt.Errorf("ERR %d backups are being sent already; try again when one has ended", maxBackups)
	errNoSnapshot    = errors.New("ERR the node is stopping or restoring its keys; try again")
	errBackupStalled = errors.New("the client has stopped reading")
	errBackupLeft    = errors.New("the connection has closed")
)

// ReplicationOptions is the options of REPLCONF that decide what SYNC sends.
type ReplicationOptions struct {
	// SnapshotOnly says that the client wants no writes after the snapshot, and so is no replica.
	SnapshotOnly bool
	// ReadsToMark says that it can do without the length of the file in advance.
	ReadsToMark bool
	// NoKeys says that it wants only functions, of which a node has none.
	NoKeys bool
}

// WriteSnapshot writes this node's keys as an RDB file. It takes the lock only to capture them.
// An error before the first write is a reply.
func (e *Engine) WriteSnapshot(out io.Writer) (err error) {
	var snapshot persist.Snapshot
	e.Do(func(s *State) {
		switch {
		case s.stopping || !s.KeysSettled():
			err = errNoSnapshot
		case s.backups == maxBackups:
			err = errManyBackups
		default:
			s.backups++
			snapshot = s.disk.SnapshotLocked()
		}
	})
	if err != nil {
		return err
	}
	defer e.DoOrBusy(func(s *State) {
		s.backups--
		snapshot.ReleaseLocked()
	})
	file := rdb.NewWriter(out)
	if err := snapshot.Encode(file); err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	return file.Finish()
}

// Backup is a snapshot on its way to a client, in the framing of Redis's replication without a disk.
type Backup struct {
	// Fixed.
	engine   *Engine
	client   *Client
	window   int64
	patience time.Duration
	write    func(context.Context, io.Writer) error

	// Owned by its goroutine until the client is woken.
	ctx  context.Context // ends, under the lock, with the client's wait
	mark string          // that ends the file; empty until its start is sent
	sent int64
	err  error
}

// NewBackup prepares a backup. The client must be parked for Sent, and EndBackup follows when it is woken.
func (s *State) NewBackup(c *Client) *Backup {
	b := &Backup{
		engine: s.engine, client: c, window: backupWindow, patience: min(cmp.Or(s.settings.IdleTimeout, BackupPatience), BackupPatience),
	}
	for _, limit := range [...]int64{s.settings.Replies.Hard, s.settings.Replies.Soft, s.settings.MaxClientMemory / 4} {
		if limit > 0 {
			b.window = min(b.window, max(limit/2, 1))
		}
	}
	switch {
	case c.Replication.NoKeys:
		b.write = func(_ context.Context, out io.Writer) error { return rdb.NewWriter(out).Finish() }
	case s.sharing != nil:
		b.write = s.sharing.WriteBackup
	default:
		b.write = func(_ context.Context, out io.Writer) error { return b.engine.WriteSnapshot(out) }
	}
	return b
}

// Sent is the end of the backup, which starts when the client is parked. CLIENT UNBLOCK does not end it.
func (b *Backup) Sent() Event {
	return Event{forwarded: true, unlisted: true, watch: func(wake func()) (cancel func()) {
		b.ctx, cancel = context.WithCancel(context.Background())
		b.engine.helpers.Go(func() {
			if b.err = b.write(b.ctx, b); b.err == nil {
				b.err = b.send([]byte(b.mark))
			}
			b.engine.DoOrBusy(func(s *State) {
				s.recordBackup(b)
				wake()
			})
		})
		return cancel
	}}
}

// recordBackup does not wait for EndBackup, since a client that has the whole file may hang up before that.
func (s *State) recordBackup(b *Backup) {
	log := s.options.SampledLogger.With(zap.String("address", b.client.Addr()), zap.Int64("bytes", b.sent))
	if b.err == nil {
		s.Counters.Backups++
		log.Info("sent a backup")
	} else if b.sent > 0 {
		log.Warn("a backup was cut short", zap.String("error", strings.TrimPrefix(b.err.Error(), "ERR ")))
	}
}

// EndBackup returns an error reply if nothing was sent. Otherwise it closes the client, which
// tells a whole file from a part by the mark at its end.
func (s *State) EndBackup(b *Backup) error {
	switch {
	case errors.Is(b.err, errBackupStalled):
		s.Kill(b.client, ClosedForIdling)
	case b.sent == 0:
		return b.err
	default:
		s.Finish(b.client)
	}
	return nil
}

// Write sends a part of the file. It is called without the lock.
func (b *Backup) Write(data []byte) (int, error) {
	if b.mark == "" {
		b.mark = (rand.Text() + rand.Text())[:40]
		if err := b.send([]byte("$EOF:" + b.mark + "\r\n")); err != nil {
			return 0, err
		}
	}
	if err := b.send(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// send polls for room, since a connection tells nobody when its output has been written.
func (b *Backup) send(data []byte) error {
	for progress := time.Now(); len(data) > 0; {
		taken := b.offer(data)
		switch waited := time.Since(progress); {
		case taken > 0:
			data, progress = data[taken:], time.Now()
			b.sent += int64(taken)
		case b.ctx.Err() != nil:
			return errBackupLeft
		case waited > b.patience:
			return errBackupStalled
		default:
			time.Sleep(time.Millisecond + min(waited/8, 50*time.Millisecond))
		}
	}
	return nil
}

// offer adds to the client's output if half of the window is free, and returns how many bytes it added.
func (b *Backup) offer(data []byte) (taken int) {
	b.engine.DoOrBusy(func(*State) {
		out := &b.client.Out
		if room := b.window - out.Pending(); b.ctx.Err() == nil && 2*room >= b.window {
			taken = min(len(data), int(room))
			out.BeginReply(false)
			out.Reply.EncodedBytes(data[:taken])
			out.EndReply()
		}
	})
	return taken
}
