// Package figures is the one list of what a node reports about itself. INFO, the
// status page and the metrics are all made from its tags:
//
//   - info is the name in INFO, under the section of the struct that has the field;
//   - status is the name in /status.json;
//   - metric is the name in /metrics after "grapevine_", and help describes it. A name
//     that ends in _total is a counter;
//   - label names the keys of a map, each of which is a figure of its own;
//   - omit:"zero" leaves a zero value out of all three.
package figures

import "time"

// Figures is the state of a node at one moment. Gathering it takes time in
// proportion to the members, not to clients, channels or keys.
type Figures struct {
	Server       Server
	Clients      Clients
	Memory       Memory
	Persistence  Persistence
	Stats        Stats
	Replication  Replication
	CPU          CPU
	Commandstats *Commandstats // nil unless asked for, like Latencystats
	Errorstats   Errorstats
	Latencystats *Latencystats
	Cluster      Cluster
	Presence     Presence
	Mesh         Mesh
	SharedKeys   *SharedKeys // nil unless keys are shared
	Keyspace     Keyspace
}

// Health is spelled "ok" or "err" in INFO.
type Health bool

// Size is bytes, which INFO spells for people: "1.50M".
type Size uint64

// Seconds is a time that INFO gives to the microsecond.
type Seconds float64

// Server is the process.
type Server struct {
	RedisVersion      string    `info:"redis_version"`
	Version           string    `info:"grapevine_version" status:"version"`
	Mode              string    `info:"redis_mode"`
	OS                string    `info:"os"`
	ArchBits          int       `info:"arch_bits"`
	GoVersion         string    `info:"go_version"`
	ProcessID         int       `info:"process_id"`
	RunID             string    `info:"run_id"`
	Port              int       `info:"tcp_port"`
	Microseconds      int64     `info:"server_time_usec"`
	UptimeSeconds     int64     `info:"uptime_in_seconds" status:"uptime_seconds"`
	UptimeDays        int64     `info:"uptime_in_days"`
	ConfigFile        string    `info:"config_file"`
	Goroutines        int       `info:"goroutines"`
	CertificateExpiry time.Time `status:"certificate_expiry" omit:"zero" metric:"tls_certificate_expiry_timestamp_seconds" help:"When the certificate in use runs out."`
}

// Clients is the connections of the Redis ports, and the HTTP requests that count as such.
type Clients struct {
	Connected      int   `info:"connected_clients" status:"clients" metric:"clients" help:"Open client connections."`
	HistoryStreams int   `info:"history_streams"`
	WebSockets     int   `info:"websocket_clients" metric:"websockets" help:"WebSockets that have logged in."`
	Limit          int   `info:"maxclients" status:"max_clients" metric:"clients_limit" help:"The setting maxclients."`
	Blocked        int   `info:"blocked_clients"`
	TimedWaits     int   `info:"clients_in_timeout_table"`
	LargestInput   int64 `info:"client_recent_max_input_buffer"`
	LargestOutput  int64 `info:"client_recent_max_output_buffer"`
	Tracking       int   `info:"tracking_clients"`
	Subscribed     int   `info:"pubsub_clients"`
	Subscriptions  int   `status:"subscriptions" metric:"subscriptions" help:"Subscriptions of this node's clients."`
}

// Memory is in bytes.
type Memory struct {
	Used               uint64  `info:"used_memory"`
	UsedHuman          Size    `info:"used_memory_human"`
	System             uint64  `info:"total_system_memory"`
	SystemHuman        Size    `info:"total_system_memory_human"`
	Resident           uint64  `info:"used_memory_rss"`
	ResidentHuman      Size    `info:"used_memory_rss_human"`
	Peak               uint64  `info:"used_memory_peak"`
	PeakHuman          Size    `info:"used_memory_peak_human"`
	Fragmentation      float64 `info:"mem_fragmentation_ratio"`
	FragmentationBytes uint64  `info:"mem_fragmentation_bytes"`
	AtStart            uint64  `info:"used_memory_startup"`
	Overhead           uint64  `info:"used_memory_overhead"`
	NotEvicted         uint64  `info:"mem_not_counted_for_evict"` // the same, since maxmemory counts only the keys
	Allocator          Allocator
	Scripts            int    `info:"number_of_cached_scripts"`
	ScriptBytes        int    `info:"used_memory_scripts"`
	Keys               int64  `info:"used_memory_dataset" status:"keys_bytes" metric:"keys_bytes" help:"Estimated memory of keys and values."`
	KeysLimit          int64  `info:"maxmemory" status:"maxmemory" metric:"keys_limit_bytes" help:"The setting maxmemory; 0 is no limit."`
	KeysLimitHuman     Size   `info:"maxmemory_human"`
	Policy             string `info:"maxmemory_policy"`
	Evictable          bool   `metric:"keys_evictable" help:"1 if maxmemory-policy allows some key to be evicted."`
	Clients            int64  `info:"mem_clients_normal" metric:"clients_bytes" help:"Estimated memory of all clients' buffers and subscriptions."`
	ClientsLimit       int64  `info:"maxmemory_clients" metric:"clients_limit_bytes" help:"The setting maxmemory-clients; 0 is no limit."`
}

// Allocator is Go's heap: its objects, the spans that hold any, and what it has not given back to the system.
type Allocator struct {
	Allocated   uint64  `info:"allocator_allocated"`
	Active      uint64  `info:"allocator_active"`
	Resident    uint64  `info:"allocator_resident"`
	UnusedRatio float64 `info:"allocator_frag_ratio"`
	UnusedBytes uint64  `info:"allocator_frag_bytes"`
	FreeRatio   float64 `info:"allocator_rss_ratio"`
	FreeBytes   uint64  `info:"allocator_rss_bytes"`
}

// Persistence is snapshots and the append-only log.
type Persistence struct {
	Loading               bool      `info:"loading"` // never, since clients are served only after the load
	ChangesSinceSave      int64     `info:"rdb_changes_since_last_save" status:"changes_since_save" metric:"snapshot_unsaved_changes" help:"Changes since the last snapshot."`
	Saving                bool      `info:"rdb_bgsave_in_progress"`
	LastSave              time.Time `info:"rdb_last_save_time" status:"last_save" metric:"snapshot_timestamp_seconds" help:"Time of the last snapshot, or of the start."`
	SaveHealth            Health    `info:"rdb_last_bgsave_status"`
	SaveFailing           bool      `status:"save_failing" metric:"snapshot_failing" help:"1 if the last snapshot failed."`
	LastSaveSeconds       int64     `info:"rdb_last_bgsave_time_sec"`
	CurrentSaveSeconds    int64     `info:"rdb_current_bgsave_time_sec"`
	Saves                 int64     `info:"rdb_saves"`
	KeysExpiredAtLoad     int64     `info:"rdb_last_load_keys_expired"`
	KeysLoaded            int64     `info:"rdb_last_load_keys_loaded"`
	LogEnabled            bool      `info:"aof_enabled" status:"aof_enabled" metric:"aof_enabled" help:"1 if the append-only log is on."`
	Rewriting             bool      `info:"aof_rewrite_in_progress"`
	RewriteScheduled      bool      `info:"aof_rewrite_scheduled"`
	LastRewriteSeconds    int64     `info:"aof_last_rewrite_time_sec"`
	CurrentRewriteSeconds int64     `info:"aof_current_rewrite_time_sec"`
	RewriteHealth         Health    `info:"aof_last_bgrewrite_status"`
	RewriteFailing        bool      `status:"rewrite_failing" metric:"aof_rewrite_failing" help:"1 if the last rewrite of the append-only log failed."`
	Rewrites              int64     `info:"aof_rewrites"`
	LogHealth             Health    `info:"aof_last_write_status"`
	LogBytes              int64     `info:"aof_current_size" status:"aof_bytes" metric:"aof_bytes" help:"Size of the append-only log."`
	LogBaseBytes          int64     `info:"aof_base_size"`
	RewritePending        bool      `info:"aof_pending_rewrite"` // the older name of aof_rewrite_scheduled
	LogBuffered           int64     `info:"aof_buffer_length"`
	WritesRefused         bool      `status:"writes_refused" metric:"writes_refused" help:"1 while writes are refused because the disk is failing."`
}

// Counters are the figures that are added to as things happen.
type Counters struct {
	Connections         uint64 `info:"total_connections_received" status:"connections" metric:"connections_total" help:"Client connections accepted."`
	Commands            uint64 `info:"total_commands_processed" status:"commands" metric:"commands_total" help:"Commands run."`
	InputBytes          uint64 `info:"total_net_input_bytes"`
	OutputBytes         uint64 `info:"total_net_output_bytes"`
	Reads               uint64 `info:"total_reads_processed"`
	Writes              uint64 `info:"total_writes_processed"`
	Backups             uint64 `info:"sync_full"`
	ExpiryCutShort      uint64 `info:"expired_time_cap_reached_count"`
	RejectedConnections uint64 `info:"rejected_connections" status:"rejected_connections" metric:"connections_rejected_total" help:"Client connections refused for maxclients."`
	FailedLogins        uint64 `info:"acl_access_denied_auth" status:"failed_logins" metric:"auth_failures_total" help:"Logins with a wrong name or password."`
	DeniedCommands      uint64 `info:"acl_access_denied_cmd" metric:"denied_commands_total" help:"Calls refused because the user may not run the command."`
	DeniedKeys          uint64 `info:"acl_access_denied_key" metric:"denied_keys_total" help:"Calls refused because the user may not use a key."`
	DeniedChannels      uint64 `info:"acl_access_denied_channel" metric:"denied_channels_total" help:"Calls refused because the user may not use a channel."`
	RefusedTokens       uint64 `info:"tokens_refused" metric:"tokens_refused_total" help:"Tokens that were expired, malformed or wrongly signed."`
	RateLimited         uint64 `info:"publishes_rate_limited" metric:"publishes_rate_limited_total" help:"Messages refused for token-publish-rate."`
	Published           uint64 `info:"messages_published" status:"published" metric:"messages_published_total" help:"Messages published on this node."`
	Delivered           uint64 `info:"messages_delivered" status:"delivered" metric:"messages_delivered_total" help:"Deliveries to this node's subscribers."`
}

// Stats is what the node has done.
type Stats struct {
	Counters
	CommandRate     uint64            `info:"instantaneous_ops_per_sec"`
	ExpiredKeys     int64             `info:"expired_keys" metric:"keys_expired_total" help:"Keys removed at their deadline."`
	OverduePercent  float64           `info:"expired_stale_perc"`
	EvictedKeys     int64             `info:"evicted_keys" metric:"keys_evicted_total" help:"Keys evicted for maxmemory."`
	Hits            int64             `info:"keyspace_hits"`
	Misses          int64             `info:"keyspace_misses"`
	Channels        int               `info:"pubsub_channels"`
	Patterns        int               `info:"pubsub_patterns"`
	ShardChannels   int               `info:"pubsubshard_channels"`
	TrackedKeys     int               `info:"tracking_total_keys"`
	TrackedReads    int               `info:"tracking_total_items"`
	Errors          uint64            `info:"total_error_replies"`
	ClosedForInput  uint64            `info:"client_query_buffer_limit_disconnections"`
	ClosedForOutput uint64            `info:"client_output_buffer_limit_disconnections"`
	ClosedForMemory uint64            `info:"evicted_clients"`
	Closed          map[string]uint64 `info:"clients_closed_" status:"closed_clients" metric:"clients_closed_total" label:"reason" help:"Clients that the node closed, by reason."`
	LogLinesDropped uint64            `info:"log_lines_dropped" metric:"log_lines_dropped_total" help:"Lines dropped because the log was not being read."`
}

// Replication is for clients that look for a master.
type Replication struct {
	Role     string `info:"role"`
	Replicas int    `info:"connected_slaves"`
}

// CPU is the seconds that the process has used.
type CPU struct {
	System Seconds `info:"used_cpu_sys"`
	User   Seconds `info:"used_cpu_user"`
}

// Cluster is for clients that look for Redis Cluster.
type Cluster struct {
	Enabled bool `info:"cluster_enabled"`
}

// Mesh is the cluster as this node sees it.
type Mesh struct {
	Name            string   `info:"mesh_name" status:"name"`
	ClusterName     string   `info:"mesh_cluster_name" status:"cluster"`
	MemberCount     int      `info:"mesh_members"`
	Members         []Member `status:"members"` // this node first
	OtherUsers      int      `info:"mesh_peers_with_other_users" metric:"peers_with_other_users" help:"Peers whose ACL users or passwords differ from this node's."`
	Links           int      `info:"mesh_links"`
	Relayed         int      `info:"mesh_links_relayed"`
	LinksOpened     uint64   `info:"mesh_links_opened" status:"links_opened" metric:"mesh_links_opened_total" help:"Links opened."`
	Relaying        int      `info:"mesh_relaying"`
	Sent            uint64   `info:"mesh_messages_sent" status:"sent" metric:"mesh_messages_sent_total" help:"Messages sent to peers."`
	Received        uint64   `info:"mesh_messages_received" status:"received" metric:"mesh_messages_received_total" help:"Messages received from peers."`
	BytesSent       uint64   `info:"mesh_bytes_sent" status:"bytes_sent" metric:"mesh_sent_bytes_total" help:"Bytes sent on links."`
	BytesReceived   uint64   `info:"mesh_bytes_received" status:"bytes_received" metric:"mesh_received_bytes_total" help:"Bytes received on links."`
	Replays         uint64   `info:"mesh_replays" status:"replays" metric:"mesh_replays_total" help:"Links that opened with records to catch up on."`
	Gaps            uint64   `info:"mesh_gaps" status:"gaps" metric:"mesh_gaps_total" help:"Times that messages from a peer may have been lost."`
	LogRecords      uint64   `info:"mesh_log_records"`
	LogBytes        int      `info:"mesh_log_bytes" status:"replay_log_bytes" metric:"mesh_replay_log_bytes" help:"Size of the replay log."`
	PublishersHeld  bool     `status:"publishers_held" metric:"publishers_held" help:"1 while publishers wait for a slow peer or disk."`
	HistoryMessages int      `info:"history_messages" status:"history_messages" metric:"history_messages" help:"Messages kept for HISTORY."`
	HistoryBytes    int64    `info:"history_bytes" status:"history_bytes" metric:"history_bytes" help:"Memory that kept messages take, with what is remembered of dropped ones."`
}

// Member is one node of the cluster. The fields are those of MESH NODES.
type Member struct {
	Name          string `json:"name"`
	Boot          string `json:"boot"`
	MeshAddr      string `json:"mesh_addr"`
	ClientAddr    string `json:"client_addr"`
	State         string `json:"state"`
	Path          string `json:"path"`
	RoundTripUS   int64  `json:"rtt_us"`
	Lag           uint64 `json:"lag"`
	Subscriptions int    `json:"subscriptions"`
	// Links gives the path of each of the member's links, by the other end's
	// boot. It is nil for a member that this node cannot hear.
	Links map[string]string `json:"links"`
}

// Keyspace is the databases.
type Keyspace struct {
	Keys      int        `status:"keys" metric:"keys" help:"Keys in all databases."`
	Databases []Database `info:"db"` // those that have keys
}

// Database is one of them.
type Database struct {
	Index, Keys, Expiring int
	// MeanLifetime is the milliseconds that those with a deadline have left.
	MeanLifetime int64
}
