package node

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
	"github.com/grapevine-pubsub/grapevine/node/internal/stats"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// liveSettings is a running node's configuration, and the parts that a change of it reaches.
type liveSettings struct {
	config    Config // guarded by the engine's lock
	loopback  bool   // the node listens nowhere else
	memory    int64  // that the process may use
	log       *logs
	slots     *slots.Pool
	keepAlive atomic.Int64 // tcp-keepalive, for the accept loops
}

func newLiveSettings(config Config, loopback bool, log *logs) *liveSettings {
	files := oslimit.Files()
	if capacity := slots.ClientCapacity(files); config.MaxClients > capacity {
		log.all.Info("maxclients lowered to fit the limit on open files", zap.Int("maxclients", capacity))
		config.MaxClients = capacity
	}
	l := &liveSettings{loopback: loopback, memory: oslimit.Memory(), log: log, slots: slots.NewPool(files)}
	l.set(config)
	return l
}

// Draft implements command.Configuration.
func (l *liveSettings) Draft() ([]setting.Setting, func(*engine.State) (name string, err error)) {
	draft := l.config
	return setting.Of(&draft), func(state *engine.State) (string, error) {
		if capacity := slots.ClientCapacity(oslimit.Files()); draft.MaxClients > capacity {
			return "maxclients", redisError(fmt.Sprintf("The operating system is not able to handle the specified number of clients, try with %d", capacity))
		}
		rules := state.Users.Default.Rules
		if draft.RequirePass != l.config.RequirePass {
			rules = rules.WithOnlyPassword(draft.RequirePass)
		}
		if err := draft.checkProtectionIf(rules.Open()); err != nil && !l.loopback {
			return "protected-mode", err
		}
		l.set(draft)
		state.Configure(l.forEngine())
		return "", nil
	}
}

func (l *liveSettings) set(c Config) {
	c.MaxMemoryClients = c.MaxMemoryClients.within(l.memory)
	l.config = c
	l.log.level.SetLevel(c.LogLevel.zap())
	l.slots.SetMaxClients(c.MaxClients)
	l.keepAlive.Store(int64(c.TCPKeepalive))
}

func (l *liveSettings) keepAliveTime() time.Duration {
	return time.Duration(l.keepAlive.Load()) * time.Second
}

func (l *liveSettings) forEngine() engine.Settings {
	c := &l.config
	limit := func(l OutputLimit) outbox.Limit {
		return outbox.Limit{Hard: int64(l.Hard), Soft: int64(l.Soft), SoftFor: l.SoftFor}
	}
	fsync, _ := persist.ParseFsync(string(c.AppendFsync)) // checked when it was set
	// Shared keys are on disk before any reply, so they need no second log, and a failed backup stops no writes.
	ownKeys := len(c.SharedKeys) == 0
	return engine.Settings{
		Name: c.Name, ClusterName: c.ClusterName, Port: c.Port, ConfigFile: c.ConfigFile, Password: c.RequirePass,
		Protected: c.ProtectedMode && !l.loopback, NewUsersHaveChannels: c.ACLPubSubDefault == allChannels, MaxDenials: c.ACLLogMaxLen,
		IdleTimeout: time.Duration(c.Timeout) * time.Second, DisconnectOnGap: c.OnGap == GapDisconnect, PresenceGrace: c.PresenceGrace,

		Parser:  resp.Limits{MaxBulk: int(c.ProtoMaxBulkLen), MaxArgs: c.MaxArguments, MaxInline: int(c.MaxInlineLen)},
		Replies: limit(c.ClientOutputBufferLimit.Normal), Messages: limit(c.ClientOutputBufferLimit.PubSub),
		MaxClients: c.MaxClients, MaxInput: int64(c.ClientQueryBufferLimit), MaxClientMemory: c.MaxMemoryClients.bytes(c.MaxMemory),
		MaxChannel: int(c.MaxChannelLen), MaxPattern: int(c.MaxPatternLen), MaxSubscriptions: c.MaxSubscriptions,

		MaxMemory: int64(c.MaxMemory), Databases: c.Databases, MaxTrackedKeys: c.TrackingTableMaxKeys, RefuseKeys: !c.Keys,
		Eviction: keyspace.Eviction{
			Policy: keyspace.PolicyNamed(string(c.MaxMemoryPolicy)), Samples: c.MaxMemorySamples, LogFactor: c.LFULogFactor, DecayMinutes: c.LFUDecayTime,
		},
		BusyThreshold: time.Duration(c.BusyReplyThreshold) * time.Millisecond, MaxScriptMemory: cmp.Or(int64(c.MaxScriptMemory), min(l.memory/8, 512<<20)),
		KeyspaceEvents: c.NotifyKeyspaceEvents.classes,
		Stats: stats.Settings{
			SlowerThan: time.Duration(c.SlowlogLogSlowerThan) * time.Microsecond, SlowLogLen: c.SlowlogMaxLen,
			SpikeThreshold: time.Duration(c.LatencyMonitorThreshold) * time.Millisecond,
			Histograms:     c.LatencyTracking, Percentiles: c.LatencyTrackingInfoPercentiles,
		},
		Persistence: persist.Settings{
			Save: c.Save.rules, StopWritesOnBgsaveError: c.StopWritesOnBgsaveError && ownKeys,
			AppendOnly: c.AppendOnly && ownKeys, AppendFsync: fsync, NoAppendFsyncOnRewrite: c.NoAppendFsyncOnRewrite,
			AutoAOFRewritePercentage: int64(c.AutoAOFRewritePercentage), AutoAOFRewriteMinSize: int64(c.AutoAOFRewriteMinSize),
			SkipUnsupported: c.SkipUnsupported,
		},
	}
}
