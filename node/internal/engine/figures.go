package engine

import (
	"crypto/rand"
	"encoding/hex"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
	"github.com/grapevine-pubsub/grapevine/internal/version"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// RedisVersion is the Redis that a node presents itself as.
const RedisVersion = "7.2.0"

// identity is what never changes in one run of a node.
type identity struct {
	runID, version string
	process        int
	started        time.Time
	memory         uint64 // in use at the start, before any keys
}

func newIdentity() identity {
	id := make([]byte, 20)
	_, _ = rand.Read(id) // never fails
	return identity{hex.EncodeToString(id), version.String(), os.Getpid(), time.Now(), readHeap().objects}
}

// Figures gathers what the node reports about itself.
func (s *State) Figures() *figures.Figures {
	user, system := oslimit.CPUTime()
	if s.countOutput(); s.options.TakeRefusedTokens != nil {
		s.Counters.RefusedTokens += s.options.TakeRefusedTokens()
	}
	return &figures.Figures{
		Server: s.serverFigures(), Clients: s.clientFigures(), Memory: s.memoryFigures(), Persistence: s.persistenceFigures(),
		Stats: s.statFigures(), Replication: figures.Replication{Role: "master"}, Mesh: s.meshFigures(), Keyspace: s.keyspaceFigures(),
		CPU:        figures.CPU{System: figures.Seconds(system.Seconds()), User: figures.Seconds(user.Seconds())},
		Errorstats: figures.Errorstats{Errors: s.Stats.Errors.ByCode()}, SharedKeys: s.SharedKeysFigures(), Presence: figures.Presence(s.presence.Stats()),
	}
}

// CommandFigures returns the section that Figures leaves out for its size.
func (s *State) CommandFigures() *figures.Commandstats {
	f := new(figures.Commandstats)
	for _, c := range s.Stats.Commands.Used() {
		f.Commands = append(f.Commands, figures.CommandCalls{Name: c.Name, Calls: c.Calls, Rejected: c.Rejected, Failed: c.Failed, Time: c.Time})
	}
	return f
}

// LatencyFigures returns the other such section.
func (s *State) LatencyFigures() *figures.Latencystats {
	f, settings := new(figures.Latencystats), &s.settings.Stats
	for _, c := range s.Stats.Commands.Used() {
		if c.Histogram == nil || !settings.Histograms || len(settings.Percentiles) == 0 {
			continue
		}
		line := figures.CommandLatency{Name: c.Name}
		for _, percent := range settings.Percentiles {
			line.Percentiles = append(line.Percentiles, figures.Percentile{Percent: percent, Time: c.Histogram.Percentile(percent)})
		}
		f.Commands = append(f.Commands, line)
	}
	return f
}

// ResetCounters is CONFIG RESETSTAT.
func (s *State) ResetCounters() {
	s.countOutput()
	s.Stats.ResetCounts()
	s.presence.ResetCounts()
	s.Counters, s.closed, s.Keys.Stats = figures.Counters{}, [closeReasons]uint64{}, keyspace.Stats{}
	s.load = loadSamples{}
}

func (s *State) serverFigures() figures.Server {
	uptime := time.Since(s.identity.started)
	return figures.Server{
		RedisVersion: RedisVersion, Version: s.identity.version, Mode: "standalone", OS: runtime.GOOS + " " + runtime.GOARCH,
		ArchBits: strconv.IntSize, GoVersion: runtime.Version(), ProcessID: s.identity.process, RunID: s.identity.runID,
		Port: s.settings.Port, Microseconds: time.Now().UnixMicro(), UptimeSeconds: int64(uptime / time.Second),
		UptimeDays: int64(uptime / (24 * time.Hour)), Goroutines: runtime.NumGoroutine(), ConfigFile: s.settings.ConfigFile,
	}
}

func (s *State) clientFigures() figures.Clients {
	connected := s.clients.Len()
	for c := range s.closing.All() {
		if c.gone() {
			connected--
		}
	}
	return figures.Clients{
		Connected: connected, HistoryStreams: s.HistoryStreams, WebSockets: s.WebSockets, Limit: s.settings.MaxClients, Blocked: s.blocked,
		Tracking: s.trackers, Subscribed: s.Broker.SubscribedClients(), Subscriptions: s.Broker.Subscriptions(),
		TimedWaits: s.timedWaits, LargestInput: s.load.largestInput.value(), LargestOutput: s.load.largestOutput.value(),
	}
}

func (s *State) memoryFigures() figures.Memory {
	heap := readHeap()
	used, resident := heap.objects, heap.resident
	s.load.peakMemory = max(s.load.peakMemory, used)
	overhead := used - min(uint64(s.Keys.Memory()), used) // the size of the keys is an estimate
	return figures.Memory{
		Used: used, UsedHuman: figures.Size(used), Resident: resident, ResidentHuman: figures.Size(resident),
		System: oslimit.SystemMemory, SystemHuman: figures.Size(oslimit.SystemMemory),
		Peak: s.load.peakMemory, PeakHuman: figures.Size(s.load.peakMemory), Fragmentation: ratio(resident, used),
		FragmentationBytes: resident - used, AtStart: s.identity.memory, Overhead: overhead, NotEvicted: overhead,
		Allocator: figures.Allocator{
			Allocated: used, Active: heap.spans, Resident: heap.heap, UnusedRatio: ratio(heap.spans, used), UnusedBytes: heap.spans - used,
			FreeRatio: ratio(heap.heap, heap.spans), FreeBytes: heap.heap - heap.spans,
		},
		Keys: s.Keys.Memory(), KeysLimit: s.settings.MaxMemory, KeysLimitHuman: figures.Size(s.settings.MaxMemory),
		Policy: s.settings.Eviction.Policy.String(), Evictable: s.Keys.CanEvict(),
		Scripts: s.ScriptCache.Scripts, ScriptBytes: s.ScriptCache.Bytes,
		Clients: s.allClientMemory(), ClientsLimit: s.settings.MaxClientMemory,
	}
}

func ratio[T int | uint64](part, whole T) float64 { return float64(part) / float64(max(whole, 1)) }

func (s *State) persistenceFigures() figures.Persistence {
	disk := s.disk.StatusLocked()
	save, rewrite := disk.Save, disk.Rewrite
	return figures.Persistence{
		ChangesSinceSave: disk.ChangesSinceSave, LastSave: disk.LastSave, KeysLoaded: disk.KeysLoaded, KeysExpiredAtLoad: disk.KeysExpired,

		Saving: save.InProgress, SaveHealth: save.Failures == 0, SaveFailing: save.Failures > 0,
		LastSaveSeconds: save.LastSeconds, CurrentSaveSeconds: save.CurrentSeconds, Saves: save.Runs,

		Rewriting: rewrite.InProgress, RewriteScheduled: rewrite.Scheduled, RewriteHealth: rewrite.Failures == 0, RewriteFailing: rewrite.Failures > 0,
		LastRewriteSeconds: rewrite.LastSeconds, CurrentRewriteSeconds: rewrite.CurrentSeconds, Rewrites: rewrite.Runs, RewritePending: rewrite.Scheduled,

		LogEnabled: disk.LogEnabled, LogHealth: figures.Health(!disk.LogFailed), LogBytes: disk.LogSize, LogBaseBytes: disk.LogBaseSize,
		LogBuffered: disk.LogBuffered, WritesRefused: s.WriteRefusal() != nil,
	}
}

func (s *State) statFigures() figures.Stats {
	closed := map[string]uint64{}
	for reason := range closeReasons {
		closed[reason.String()] = s.closed[reason]
	}
	now, overdue, expiring := time.Now().UnixMilli(), 0, 0
	for i := range s.Keys.Databases() {
		overdue, expiring = overdue+s.Keys.DB(i).Overdue(now), expiring+s.Keys.DB(i).Expiring()
	}
	return figures.Stats{
		Counters: s.Counters, CommandRate: s.load.commandRate, Errors: s.Stats.Errors.Total(), OverduePercent: 100 * ratio(overdue, expiring),
		ExpiredKeys: s.Keys.Stats.Expired, EvictedKeys: s.Keys.Stats.Evicted, Hits: s.Keys.Stats.Hits, Misses: s.Keys.Stats.Misses,
		Channels: s.Broker.TopicCount(gossip.Channel), Patterns: s.Broker.TopicCount(gossip.Pattern),
		ShardChannels: s.Broker.TopicCount(gossip.Shard), TrackedKeys: s.tracking.Keys(), TrackedReads: s.tracking.Reads(),
		ClosedForInput: s.closed[ClosedForInput], ClosedForOutput: s.closed[ClosedForMessages] + s.closed[ClosedForReplies],
		ClosedForMemory: s.closed[ClosedForMemory], Closed: closed, LogLinesDropped: s.options.DroppedLogLines(),
	}
}

// Nodes lists the cluster, this node first.
func (s *State) Nodes() (members []figures.Member) {
	for _, m := range s.mesh.MembersLocked() {
		members = append(members, figures.Member{
			Name: m.Name, Boot: m.Boot, MeshAddr: m.Addr.String(), ClientAddr: netip.AddrPortFrom(m.Addr.Addr(), m.ClientPort).String(),
			State: string(m.State), Path: m.Path, RoundTripUS: m.RoundTrip.Microseconds(), Lag: m.Lag, Subscriptions: m.Subscriptions, Links: m.Links,
		})
	}
	members[0].Subscriptions = s.Broker.Subscriptions()
	return members
}

func (s *State) meshFigures() figures.Mesh {
	stats, members := s.mesh.StatsLocked(), s.Nodes()
	f := figures.Mesh{
		Name: s.settings.Name, ClusterName: s.settings.ClusterName, MemberCount: len(members), Members: members, OtherUsers: len(s.PeersWithOtherUsers),
		Links: stats.Links, Relayed: stats.Relayed, LinksOpened: stats.LinksOpened, Relaying: stats.Relaying,
		Sent: stats.MessagesSent, Received: stats.MessagesReceived, BytesSent: stats.BytesSent, BytesReceived: stats.BytesReceived,
		Replays: stats.Replays, Gaps: stats.Gaps, LogRecords: stats.LogRecords, LogBytes: stats.LogBytes, PublishersHeld: s.PublishersHeld(),
	}
	if s.History != nil {
		f.HistoryMessages, f.HistoryBytes = s.History.Size()
	}
	return f
}

func (s *State) keyspaceFigures() (f figures.Keyspace) {
	if s.Busy() {
		return f // they would show half a script
	}
	if s.sharing != nil {
		if databases, elsewhere := s.sharing.Databases(); elsewhere {
			for _, db := range databases {
				f.Keys += db.Keys
			}
			f.Databases = databases
			return f
		}
	}
	for i := range s.Keys.Databases() {
		if db := s.Keys.DB(i); db.Len() > 0 {
			f.Keys += db.Len()
			f.Databases = append(f.Databases, figures.Database{Index: i, Keys: db.Len(), Expiring: db.Expiring(), MeanLifetime: db.MeanLifetime(time.Now().UnixMilli())})
		}
	}
	return f
}
