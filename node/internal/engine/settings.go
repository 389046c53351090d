package engine

import (
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Settings is the part of a node's configuration that matters under the lock.
// docs/settings.md describes each, and 0 is no limit wherever it is there.
type Settings struct {
	Name, ClusterName string
	ConfigFile        string
	Port              int
	IdleTimeout       time.Duration
	DisconnectOnGap   bool
	PresenceGrace     time.Duration

	Password             string // a change of it replaces the default user's passwords
	Protected            bool   // protected mode is on, and the node listens beyond loopback
	NewUsersHaveChannels bool
	MaxDenials           int

	Parser                 resp.Limits
	Replies, Messages      outbox.Limit
	MaxClients             int
	MaxInput               int64
	MaxClientMemory        int64
	MaxChannel, MaxPattern int
	MaxSubscriptions       int
	MaxMemory              int64
	Eviction               keyspace.Eviction
	Databases              int // read only at the start
	MaxScriptMemory        int64
	BusyThreshold          time.Duration
	RefuseKeys             bool
	MaxTrackedKeys         int
	KeyspaceEvents         keyspace.Class
	Persistence            persist.Settings
	Stats                  stats.Settings
}

// Settings returns the settings, for reading only.
func (s *State) Settings() *Settings { return &s.settings }

// parserLimits never changes, so that sessions can share it and read it without the lock.
type parserLimits struct{ loggedIn, anonymous resp.Limits }

// ParserLimits returns the limits on a client's next command. The caller must not change them.
func (s *State) ParserLimits(c *Client) *resp.Limits {
	if s.NeedsAuth(c) {
		return &s.parser.anonymous
	}
	return &s.parser.loggedIn
}

// Configure changes the settings.
func (s *State) Configure(settings Settings) {
	s.applySettings(settings)
	s.disk.ConfigureLocked(settings.Persistence)
}

func (s *State) applySettings(settings Settings) {
	if settings.Password != s.settings.Password {
		s.Users.Set(acl.DefaultName, s.Users.Default.Rules.WithOnlyPassword(settings.Password))
	}
	s.settings = settings
	s.parser = &parserLimits{settings.Parser, settings.Parser}
	s.parser.anonymous.Unauthenticated = true
	largest := int64(settings.Parser.MaxBulk)
	s.Keys.Limits = keyspace.Limits{StringBytes: largest, PatternBytes: int64(settings.MaxPattern)}
	s.Keys.Eviction = settings.Eviction
	s.presence.Grace = settings.PresenceGrace
	s.noteExcess()
	s.Stats.Configure(settings.Stats)
	limits := outbox.Limits{Replies: settings.Replies, Messages: settings.Messages, LargestMessage: largest}
	if settings.MaxClientMemory > 0 {
		// The largest clients are closed as the lock is released. This stops one hold from going far past the limit first.
		limits.Together = settings.MaxClientMemory + settings.MaxClientMemory/4 + largest
	}
	s.outboxes.SetLimits(limits)
}

// CheckName returns an error for a channel name or pattern of this length, if it is too long.
func (s *Settings) CheckName(kind gossip.Kind, length int) error {
	switch {
	case kind == gossip.Pattern && length > s.MaxPattern:
		return fmt.Errorf("pattern of %d bytes exceeds max-pattern-len (%d)", length, s.MaxPattern)
	case kind != gossip.Pattern && length > s.MaxChannel:
		return fmt.Errorf("channel name of %d bytes exceeds max-channel-len (%d)", length, s.MaxChannel)
	}
	return nil
}
