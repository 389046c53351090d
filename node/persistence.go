package node

import (
	"context"
	"math"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// load reads the keys from disk and starts persistence, without the lock.
func (n *Node) load(ctx context.Context) (err error) {
	c, limits := &n.config, n.keys.Limits
	// What was legal when it was written loads, whatever the limits are now.
	n.keys.Limits = keyspace.Limits{StringBytes: math.MaxInt64, PatternBytes: math.MaxInt64}
	n.keys.SetTime(time.Now().UnixMilli())
	n.keys.SetLoading(true)
	disk, err := persist.Open(ctx, persist.Options{
		Files:    persist.Files{Dir: c.Dir, DBFilename: c.DBFilename, AppendDirname: c.AppendDirname, AppendFilename: c.AppendFilename},
		Settings: c.persistence(), Lock: n.mesh, Data: dataset.New(n.keys), Logger: n.logger,
		OnSafe: func(persist.Position) { n.noteSafe() }, OnFailure: n.dropUnsaved,
	})
	n.mesh.Lock()
	defer n.mesh.Unlock()
	n.keys.SetLoading(false)
	n.disk, n.keys.Limits, n.keys.Stats = disk, limits, keyspace.Stats{}
	return err
}

func (c *Config) persistence() persist.Settings {
	fsync, _ := persist.ParseFsync(string(c.AppendFsync)) // checked when it was set
	return persist.Settings{
		Save: c.Save.rules, StopWritesOnBgsaveError: c.StopWritesOnBgsaveError,
		AppendOnly: c.AppendOnly, AppendFsync: fsync, NoAppendFsyncOnRewrite: c.NoAppendFsyncOnRewrite,
		AutoAOFRewritePercentage: int64(c.AutoAOFRewritePercentage), AutoAOFRewriteMinSize: int64(c.AutoAOFRewriteMinSize),
	}
}

func persistenceCommands() []*commandEntry {
	return inGroup(command.Server,
		define("save", 1, command.Admin|command.NoMulti, save, "", "Writes a snapshot and answers when it is on disk; other clients go on."),
		define("bgsave", -1, command.Admin, bgsave, "[SCHEDULE]", "Starts to write a snapshot."),
		define("bgrewriteaof", 1, command.Admin, bgrewriteaof, "", "Starts to rewrite the append-only log."),
		define("lastsave", 1, command.Fast, lastsave, "", "Returns the Unix time of the last snapshot."),
	)
}

func save(c *client, _ [][]byte) {
	result, muted := c.node.disk.SaveLocked(), c.out.SetMuted(false)
	var err error
	c.pause(func() { err = <-result }, func() {
		c.replyLater(muted, func() { c.statusOrError("OK", err) })
	})
}

func bgsave(c *client, args [][]byte) {
	timing := c.jobTiming()
	if len(args) > 2 || len(args) == 2 && !is(args[1], "schedule") {
		c.out.Error(errSyntax)
		return
	}
	if len(args) == 2 && timing == persist.Now {
		timing = persist.Schedule
	}
	c.statusOrError(c.node.disk.BackgroundSaveLocked(timing))
}

func bgrewriteaof(c *client, _ [][]byte) { c.statusOrError(c.node.disk.RewriteLocked(c.jobTiming())) }

func lastsave(c *client, _ [][]byte) { c.out.Int(c.node.disk.StatusLocked().LastSave.Unix()) }

func (c *client) jobTiming() persist.Timing {
	if c.transaction != nil {
		return persist.InTransaction
	}
	return persist.Now
}

func (c *client) statusOrError(status string, err error) {
	if err != nil {
		c.out.Error(err.Error())
	} else {
		c.out.Status(status)
	}
}

func (n *Node) infoPersistence(r *report) {
	s := n.disk.StatusLocked()
	r.flag("loading", false) // clients are served only after the load
	number(r, "rdb_changes_since_last_save", s.ChangesSinceSave)
	r.flag("rdb_bgsave_in_progress", s.Save.InProgress)
	number(r, "rdb_last_save_time", s.LastSave.Unix())
	r.health("rdb_last_bgsave_status", s.Save.Failures == 0)
	number(r, "rdb_last_bgsave_time_sec", s.Save.LastSeconds)
	number(r, "rdb_current_bgsave_time_sec", s.Save.CurrentSeconds)
	number(r, "rdb_saves", s.Save.Runs)
	number(r, "rdb_last_load_keys_expired", s.KeysExpired)
	number(r, "rdb_last_load_keys_loaded", s.KeysLoaded)
	r.flag("aof_enabled", s.LogEnabled)
	r.flag("aof_rewrite_in_progress", s.Rewrite.InProgress)
	r.flag("aof_rewrite_scheduled", s.Rewrite.Scheduled)
	number(r, "aof_last_rewrite_time_sec", s.Rewrite.LastSeconds)
	number(r, "aof_current_rewrite_time_sec", s.Rewrite.CurrentSeconds)
	r.health("aof_last_bgrewrite_status", s.Rewrite.Failures == 0)
	number(r, "aof_rewrites", s.Rewrite.Runs)
	r.health("aof_last_write_status", !s.LogFailed)
	number(r, "aof_current_size", s.LogSize)
	number(r, "aof_base_size", s.LogBaseSize)
	number(r, "aof_buffer_length", s.LogBuffered)
}
