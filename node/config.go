package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

// Config holds a node's settings. Start from DefaultConfig. The tags give each
// setting's name as a flag and in CONFIG, and docs/settings.md is made from them.
type Config struct {
	// Logger takes the node's log, filtered by LogLevel. Nil discards it.
	Logger *zap.Logger
	// ConfigFile is the file that the program read the settings from, if any. A node only reports it.
	ConfigFile string

	Bind           string      `setting:"bind" group:"Network" default:"127.0.0.1" placeholder:"ADDR,..." help:"Addresses to listen on: * is all of IPv4, ::* all of IPv6, and 0.0.0.0 alone both. One with a - before it is skipped if the machine lacks it."`
	Port           int         `setting:"port" group:"Network" default:"6379" max:"65535" placeholder:"PORT" help:"Port for Redis clients; 0 picks a free one or, beside tls-port or unixsocket, turns it off."`
	UnixSocket     string      `setting:"unixsocket" group:"Network" placeholder:"FILE" help:"Unix socket on which to serve Redis clients too."`
	UnixSocketPerm Permissions `setting:"unixsocketperm" group:"Network" default:"0" placeholder:"OCTAL" help:"Its permissions, such as 770; 0 leaves them to the umask."`
	GossipBind     string      `setting:"gossip-bind" group:"Network" placeholder:"ADDR" help:"The one address that the mesh listens on. By default the first of bind beyond loopback, or else the first."`
	GossipPort     int         `setting:"gossip-port" group:"Network" default:"7946" max:"65535" placeholder:"PORT" help:"Port of the mesh, TCP and UDP; 0 picks a free one."`
	HTTPPort       int         `setting:"http-port" group:"Network" default:"8379" max:"65535" placeholder:"PORT" help:"Port of the health checks, metrics and status page; 0 picks a free one."`
	Timeout        int         `setting:"timeout" group:"Network" default:"0" max:"2147483647" live:"yes" placeholder:"SECONDS" help:"Close a client that is idle for this long, unless it is subscribed or blocked; 0 never does."`
	TCPKeepalive   int         `setting:"tcp-keepalive" group:"Network" default:"300" max:"32767" live:"yes" placeholder:"SECONDS" help:"Probe a silent client after this long, and close it after twice that; 0 never does. Applies to new connections."`
	EventLoop      bool        `setting:"event-loop" group:"Network" default:"yes" placeholder:"yes|no" help:"On Linux, serve connections from an event loop for every two cores. With no, and on other systems, each has a goroutine."`
	Pprof          bool        `setting:"pprof" group:"Network" default:"no" placeholder:"yes|no" help:"Serve Go's profiles under /debug/pprof/ on the HTTP port."`
	LogLevel       LogLevel    `setting:"loglevel" group:"Network" default:"notice" live:"yes" placeholder:"LEVEL" help:"How much to log: debug, verbose, notice, warning or nothing."`

	// The program grapevine applies these two, which belong to a process. Start does not.
	LogFile string `setting:"logfile" group:"Process" placeholder:"FILE" help:"Append the log to this file in place of standard error. It is reopened when it has been rotated."`
	PIDFile string `setting:"pidfile" group:"Process" placeholder:"FILE" help:"File that holds the process id until the node stops. Failing to write it is only a warning."`

	Name        string        `setting:"name" group:"Mesh" placeholder:"NAME" help:"This node's name, unique in the cluster. By default the host name and the client port."`
	Join        []string      `setting:"join" repeats:"yes" group:"Mesh" placeholder:"ADDR,..." help:"Mesh addresses or DNS names to join, with port 7946 unless given. May include this node."`
	Advertise   string        `setting:"advertise" group:"Mesh" placeholder:"ADDR" help:"Address or name, and optionally port, at which peers reach the mesh port. By default derived from bind."`
	ClusterName string        `setting:"cluster-name" group:"Mesh" default:"grapevine" placeholder:"NAME" help:"Nodes with different cluster names refuse each other."`
	LinkTimeout time.Duration `setting:"link-timeout" group:"Mesh" default:"2s" min:"100ms" max:"1h" placeholder:"TIME" help:"How long a link may be silent, or hold up publishers or a subscribe, before it is closed."`
	ReplayBytes Size          `setting:"replay-bytes" group:"Mesh" default:"64mb" min:"64kb" placeholder:"SIZE" help:"Memory for the log of recent messages from which a broken link resumes."`
	ReplayAge   time.Duration `setting:"replay-age" group:"Mesh" default:"5m" min:"1s" placeholder:"TIME" help:"How long that log keeps a message, and how long a lost peer is waited for."`
	OnGap       GapAction     `setting:"on-gap" group:"Mesh" default:"notify" live:"yes" placeholder:"ACTION" help:"When messages may have been lost: notify publishes an event, disconnect also closes this node's subscribers."`

	History      Patterns      `setting:"history" group:"History" repeats:"yes" placeholder:"PATTERN" help:"Keep the recent messages of matching channels for HISTORY and /subscribe. Repeat it, or separate patterns with commas or spaces."`
	HistoryAge   time.Duration `setting:"history-age" group:"History" default:"5m" min:"1s" placeholder:"TIME" help:"How long a message is kept."`
	HistoryBytes Size          `setting:"history-bytes" group:"History" default:"64mb" min:"1kb" placeholder:"SIZE" help:"Memory for kept messages, on every node."`

	RequirePass      string         `setting:"requirepass" group:"Access" sensitive:"yes" live:"yes" verbatim:"yes" placeholder:"PASSWORD" help:"Password of the default user."`
	RequirePassFile  string         `setting:"requirepass-file" group:"Access" placeholder:"FILE" help:"File that holds the password."`
	ACLFile          string         `setting:"aclfile" group:"Access" placeholder:"FILE" help:"File of users and their rules, in Redis's format. It is read again when it changes."`
	Users            []string       `setting:"user" lines:"yes" group:"Access" secret:"yes" placeholder:"'NAME RULE...'" help:"A user and its rules, in place of aclfile. Repeat it for each user."`
	ACLPubSubDefault ChannelDefault `setting:"acl-pubsub-default" group:"Access" default:"resetchannels" live:"yes" placeholder:"RULE" help:"The channels of a new user: resetchannels for none, or allchannels as in Redis 6."`
	ACLLogMaxLen     int            `setting:"acllog-max-len" group:"Access" default:"128" max:"100000" live:"yes" placeholder:"N" help:"Entries kept for ACL LOG."`
	ClusterKey       []string       `setting:"cluster-key" repeats:"yes" group:"Access" secret:"yes" placeholder:"KEY,..." help:"Encrypts and authenticates the mesh. The first key is used and all are accepted."`
	ClusterKeyFile   string         `setting:"cluster-key-file" group:"Access" placeholder:"FILE" help:"File that holds the cluster keys, one to a line."`
	HTTPAllowOrigin  Origins        `setting:"http-allow-origin" group:"Access" repeats:"yes" placeholder:"ORIGIN,..." help:"Other sites whose pages may use /ws, /subscribe, /publish and /presence, such as https://app.example.com, or *."`
	ProtectedMode    bool           `setting:"protected-mode" group:"Access" default:"yes" live:"yes" placeholder:"yes|no" help:"Refuse to listen beyond loopback without a password and a cluster key."`

	PublicPort            int           `setting:"public-port" group:"Browsers" default:"0" max:"65535" placeholder:"PORT" help:"A second HTTP port, to face the internet: it has only the routes for browsers and the health checks, and takes only tokens. 0 is none."`
	TokenSecret           []string      `setting:"token-secret" lines:"yes" group:"Browsers" secret:"yes" placeholder:"SECRET,..." help:"Verifies tokens signed with HS256; 32 bytes or more. Give several while one replaces another."`
	TokenSecretFile       string        `setting:"token-secret-file" group:"Browsers" placeholder:"FILE" help:"File that holds those secrets, one to a line."`
	TokenKeyFile          string        `setting:"token-key-file" group:"Browsers" placeholder:"FILE" help:"Public keys, in PEM or JWKS, that verify tokens signed with RS256, ES256 or EdDSA. It is read again when it changes."`
	TokenAudience         string        `setting:"token-audience" group:"Browsers" placeholder:"NAME" help:"Refuse a token unless its aud has this."`
	TokenIssuer           string        `setting:"token-issuer" group:"Browsers" placeholder:"NAME" help:"Refuse a token unless its iss is this."`
	TokenMaxFrame         Size          `setting:"token-max-frame" group:"Browsers" default:"64kb" min:"1kb" max:"1gb" placeholder:"SIZE" help:"Largest WebSocket message from a client, and largest body that a token's holder may send to /publish."`
	TokenMaxSubscriptions int           `setting:"token-max-subscriptions" group:"Browsers" default:"256" min:"1" max:"2147483647" placeholder:"N" help:"Most subscriptions of one WebSocket, or of one stream that a token opened."`
	TokenMaxConnections   int           `setting:"token-max-connections" group:"Browsers" default:"32" min:"1" max:"2147483647" placeholder:"N" help:"Most connections of one user (a token's sub) to one node."`
	TokenPublishRate      int           `setting:"token-publish-rate" group:"Browsers" default:"100" max:"2147483647" placeholder:"N" help:"Messages a second that one user may publish on one node, and as many in a burst; 0 is no limit."`
	PresenceGrace         time.Duration `setting:"presence-grace" group:"Browsers" default:"2s" max:"1h" placeholder:"TIME" help:"How long a user stays a member of a channel after the last connection ends, so that a reconnect shows no leave and join."`
	WSPingInterval        time.Duration `setting:"ws-ping-interval" group:"Browsers" default:"25s" min:"100ms" max:"1h" placeholder:"TIME" help:"Time between pings on a WebSocket. A peer that is silent for twice that is closed."`

	TLSPort        int        `setting:"tls-port" group:"TLS" default:"0" max:"65535" placeholder:"PORT" help:"Port for Redis clients over TLS; 0 is none. With one, the HTTP port serves HTTPS."`
	TLSCertFile    string     `setting:"tls-cert-file" group:"TLS" placeholder:"FILE" help:"The node's certificate chain in PEM. Renewed files are loaded without a restart."`
	TLSKeyFile     string     `setting:"tls-key-file" group:"TLS" placeholder:"FILE" help:"Its private key in PEM."`
	TLSCACertFile  string     `setting:"tls-ca-cert-file" group:"TLS" placeholder:"FILE" help:"The authorities that sign clients' certificates, in PEM."`
	TLSAuthClients ClientAuth `setting:"tls-auth-clients" group:"TLS" default:"yes" placeholder:"WHEN" help:"Whether TLS clients must show a certificate: yes, optional or no."`

	SharedKeys        []string      `setting:"shared-keys" repeats:"yes" group:"Shared keys" placeholder:"NAME,..." help:"Give every node one keyspace, kept on the disks of these first voters. The same on every node; one, three or five are usual."`
	SharedKeysTimeout time.Duration `setting:"shared-keys-timeout" group:"Shared keys" default:"5s" min:"100ms" max:"1h" placeholder:"TIME" help:"How long a command on shared keys waits without a majority of the voters."`

	SentinelPort               int    `setting:"sentinel-port" group:"Sentinel" default:"0" max:"65535" placeholder:"PORT" help:"Port that answers as a Redis Sentinel, usually 26379; 0 is none. Beside tls-port it serves TLS."`
	SentinelService            string `setting:"sentinel-service" group:"Sentinel" default:"mymaster" placeholder:"NAME" help:"The master's name, for which Sentinel clients ask."`
	SentinelRequirePass        string `setting:"sentinel-requirepass" group:"Sentinel" secret:"yes" verbatim:"yes" placeholder:"PASSWORD" help:"Password of the Sentinel port, to which requirepass does not apply."`
	SentinelRequirePassFile    string `setting:"sentinel-requirepass-file" group:"Sentinel" placeholder:"FILE" help:"File that holds that password."`
	SentinelAnnounceIP         string `setting:"sentinel-announce-ip" group:"Sentinel" placeholder:"HOST" help:"Address or name at which Sentinel clients reach this node. By default the address that the mesh advertises."`
	SentinelAnnouncePort       int    `setting:"sentinel-announce-port" group:"Sentinel" default:"0" max:"65535" placeholder:"PORT" help:"Port at which they reach sentinel-port; 0 is that port itself."`
	SentinelAnnounceClientPort int    `setting:"sentinel-announce-client-port" group:"Sentinel" default:"0" max:"65535" placeholder:"PORT" help:"Port to which they are sent for this node; 0 is tls-port or, without one, port."`

	MaxMemory            Size           `setting:"maxmemory" group:"Keys" default:"0" live:"yes" placeholder:"SIZE" help:"Memory for keys and values, past which keys are evicted or writes refused; 0 is no limit."`
	MaxMemoryPolicy      EvictionPolicy `setting:"maxmemory-policy" group:"Keys" default:"noeviction" live:"yes" placeholder:"POLICY" help:"Which keys to evict: noeviction, allkeys-lru, allkeys-lfu, allkeys-random, volatile-lru, volatile-lfu, volatile-random or volatile-ttl."`
	MaxMemorySamples     int            `setting:"maxmemory-samples" group:"Keys" default:"5" min:"1" max:"64" live:"yes" placeholder:"N" help:"Keys drawn for each eviction by LRU or LFU. More choose better and take longer."`
	LFULogFactor         int            `setting:"lfu-log-factor" group:"Keys" default:"10" max:"2147483647" live:"yes" placeholder:"N" help:"The higher, the more uses it takes to raise a key's frequency."`
	LFUDecayTime         int            `setting:"lfu-decay-time" group:"Keys" default:"1" max:"2147483647" live:"yes" placeholder:"MINUTES" help:"Time without use that lowers a key's frequency by one; 0 never does."`
	Keys                 bool           `setting:"keys" group:"Keys" default:"yes" placeholder:"yes|no" help:"Serve commands on keys. Say no behind a load balancer unless keys are shared, so that it cannot split them unnoticed."`
	Databases            int            `setting:"databases" group:"Keys" default:"16" min:"1" max:"16384" placeholder:"N" help:"Number of databases."`
	NotifyKeyspaceEvents KeyspaceEvents `setting:"notify-keyspace-events" group:"Keys" live:"yes" placeholder:"LETTERS" help:"Key changes to publish to the whole cluster, in Redis's letters, such as KEA."`
	TrackingTableMaxKeys int            `setting:"tracking-table-max-keys" group:"Keys" default:"1000000" live:"yes" placeholder:"N" help:"Keys remembered for CLIENT TRACKING; past it some are invalidated early. 0 is no limit."`

	BusyReplyThreshold int  `setting:"busy-reply-threshold" alias:"lua-time-limit" group:"Scripts" default:"5000" max:"2147483647" live:"yes" placeholder:"MILLISECONDS" help:"How long other clients wait for a script before they get BUSY and may send SCRIPT KILL; with 0 they wait on. Also called lua-time-limit."`
	MaxScriptMemory    Size `setting:"max-script-memory" group:"Scripts" default:"0" live:"yes" placeholder:"SIZE" help:"Memory that one run of a script may add to the process, with what it stores and publishes; past it the script fails. 0 is an eighth of what the process may use, and 512mb at most."`

	Dir                      string      `setting:"dir" group:"Durability" default:"." placeholder:"FOLDER" help:"Folder of the snapshot and the append-only log. Nothing is written unless asked for."`
	Save                     SaveRules   `setting:"save" repeats:"yes" group:"Durability" live:"yes" placeholder:"RULES" help:"Pairs of seconds and changes after which to write a snapshot, such as '3600 1 60 10000'."`
	AppendOnly               bool        `setting:"appendonly" group:"Durability" default:"no" live:"yes" placeholder:"yes|no" help:"Log every write."`
	AppendFsync              FsyncPolicy `setting:"appendfsync" group:"Durability" default:"everysec" live:"yes" placeholder:"WHEN" help:"When to sync that log: always, everysec or no."`
	NoAppendFsyncOnRewrite   bool        `setting:"no-appendfsync-on-rewrite" group:"Durability" default:"no" live:"yes" placeholder:"yes|no" help:"Suspend everysec during a save or rewrite."`
	AutoAOFRewritePercentage int         `setting:"auto-aof-rewrite-percentage" group:"Durability" default:"100" max:"2147483647" live:"yes" placeholder:"N" help:"Rewrite the log when it has grown by this much; 0 never does."`
	AutoAOFRewriteMinSize    Size        `setting:"auto-aof-rewrite-min-size" group:"Durability" default:"64mb" live:"yes" placeholder:"SIZE" help:"Smallest log that is rewritten by itself."`
	StopWritesOnBgsaveError  bool        `setting:"stop-writes-on-bgsave-error" group:"Durability" default:"yes" live:"yes" placeholder:"yes|no" help:"Refuse writes while there are save rules and the last snapshot failed."`
	SkipUnsupported          bool        `setting:"skip-unsupported" group:"Durability" default:"no" placeholder:"yes|no" help:"Load the files of Redis without what a node cannot hold: module data, functions, the deadlines of hash fields, and databases past the last."`
	DBFilename               string      `setting:"dbfilename" group:"Durability" default:"dump.rdb" placeholder:"NAME" help:"Name of the snapshot."`
	AppendDirname            string      `setting:"appenddirname" group:"Durability" default:"appendonlydir" placeholder:"NAME" help:"Name of the log's folder."`
	AppendFilename           string      `setting:"appendfilename" group:"Durability" default:"appendonly.aof" placeholder:"NAME" help:"Start of the names of the log's files."`

	SlowlogLogSlowerThan           int       `setting:"slowlog-log-slower-than" group:"On call" default:"10000" min:"-1" max:"2147483647" live:"yes" placeholder:"MICROSECONDS" help:"Keep commands that take this long in SLOWLOG; 0 keeps all and -1 none. Below 1000 every call is timed, which slows pipelines."`
	SlowlogMaxLen                  int       `setting:"slowlog-max-len" group:"On call" default:"128" live:"yes" placeholder:"N" help:"Entries in SLOWLOG, of up to 5kb each."`
	LatencyMonitorThreshold        int       `setting:"latency-monitor-threshold" group:"On call" default:"0" max:"2147483647" live:"yes" placeholder:"MILLISECONDS" help:"Keep events that take this long for LATENCY; 0 keeps none."`
	LatencyTracking                bool      `setting:"latency-tracking" group:"On call" default:"yes" live:"yes" placeholder:"yes|no" help:"Keep each command's distribution of times, for INFO latencystats and LATENCY HISTOGRAM."`
	LatencyTrackingInfoPercentiles []float64 `setting:"latency-tracking-info-percentiles" group:"On call" default:"50 99 99.9" max:"100" live:"yes" placeholder:"PERCENTILES" help:"The percentiles in INFO latencystats, separated by spaces."`

	MaxClients              int          `setting:"maxclients" group:"Limits" default:"100000" min:"1" max:"2147483647" live:"yes" placeholder:"N" help:"Most connections at once; lowered to fit the limit on open files."`
	ProtoMaxBulkLen         Size         `setting:"proto-max-bulk-len" group:"Limits" default:"32mb" min:"1mb" max:"1gb" live:"yes" placeholder:"SIZE" help:"Largest argument, and so largest message."`
	ClientQueryBufferLimit  Size         `setting:"client-query-buffer-limit" group:"Limits" default:"128mb" min:"1mb" max:"1gb" live:"yes" placeholder:"SIZE" help:"Most unparsed input, queued commands and watched keys of one client."`
	ClientOutputBufferLimit OutputLimits `setting:"client-output-buffer-limit" group:"Limits" default:"normal 256mb 0 0 pubsub 32mb 8mb 60" live:"yes" placeholder:"LIMITS" help:"Class, hard limit, soft limit and soft seconds. The class pubsub bounds a client's pending messages; normal its pending replies and output that the node holds back."`
	MaxInlineLen            Size         `setting:"max-inline-len" group:"Limits" default:"64kb" min:"1kb" max:"1gb" live:"yes" placeholder:"SIZE" help:"Longest inline command."`
	MaxArguments            int          `setting:"max-arguments" group:"Limits" default:"1048576" min:"16" max:"2147483647" live:"yes" placeholder:"N" help:"Most arguments in a command."`
	MaxChannelLen           Size         `setting:"max-channel-len" group:"Limits" default:"4kb" min:"32" max:"64kb" live:"yes" placeholder:"SIZE" help:"Longest channel name."`
	MaxPatternLen           Size         `setting:"max-pattern-len" group:"Limits" default:"512" min:"32" max:"64kb" live:"yes" placeholder:"SIZE" help:"Longest pattern."`
	MaxSubscriptions        int          `setting:"max-subscriptions" group:"Limits" default:"1000000" min:"1" live:"yes" placeholder:"N" help:"Most subscriptions of one client."`
	MaxMemoryClients        ClientMemory `setting:"maxmemory-clients" group:"Limits" default:"auto" live:"yes" placeholder:"SIZE" help:"Memory for the input, output and subscriptions of all clients; past it the largest are closed. A size, N% of maxmemory, auto for half of the memory that the process may use, or 0 for no limit."`

	// Set by prepare.
	users  *firstUsers
	tokens *firstTokenKeys
}

// DefaultConfig returns the settings of a node that is started without flags.
func DefaultConfig() Config {
	var c Config
	for _, s := range setting.Of(&c) {
		if err := s.Set(s.Default); err != nil {
			panic(fmt.Sprintf("default of %s: %v", s.Name, err))
		}
	}
	return c
}

// Set changes a setting by its name, from text as a flag takes it.
func (c *Config) Set(name, value string) error {
	s, found := setting.Find(setting.Of(c), name)
	if !found {
		return fmt.Errorf("there is no setting %q", name)
	}
	if err := s.Set(value); err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// prepare checks the settings as a Go program may have left them, and reads the secrets.
func (c *Config) prepare() error {
	for _, s := range setting.Of(c) {
		if err := s.Normalize(); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	for _, pattern := range c.History {
		if len(pattern) > int(c.MaxPatternLen) {
			return fmt.Errorf("history: a pattern of %d bytes exceeds max-pattern-len (%d)", len(pattern), c.MaxPatternLen)
		}
	}
	if err := c.HTTPAllowOrigin.UnmarshalText([]byte(c.HTTPAllowOrigin.String())); err != nil {
		return fmt.Errorf("http-allow-origin: %w", err)
	}
	if !c.Keys && len(c.SharedKeys) > 0 {
		return errors.New("--keys no turns off the keys that --shared-keys shares: give only one of them")
	}
	password, err := secret.ReadPassword("requirepass", c.RequirePass, c.RequirePassFile)
	keys, keyErr := secret.Read("cluster-key", strings.Join(c.ClusterKey, ","), c.ClusterKeyFile)
	if c.ClusterKeyFile != "" && slices.ContainsFunc(setting.List(keys), func(word string) bool { return word[0] == '#' }) {
		keyErr = fmt.Errorf("cluster-key-file: %s must hold keys alone, with no comments", c.ClusterKeyFile)
	}
	c.RequirePass, c.ClusterKey = password, setting.List(keys)
	return errors.Join(err, keyErr, c.prepareSentinel(), c.readUsers(), c.prepareTokens())
}

// checkProtection applies protected mode to a node that listens beyond loopback.
func (c *Config) checkProtection() error { return c.checkProtectionIf(c.startsOpen()) }

// checkProtectionIf is told whether the default user needs no password.
func (c *Config) checkProtectionIf(open bool) error {
	var missing []string
	if open {
		missing = append(missing, "a password (--requirepass, or a default user that has one or is off)")
	}
	if len(c.ClusterKey) == 0 {
		missing = append(missing, "a cluster key (--cluster-key; `grapevine keygen` makes one)")
	}
	if !c.ProtectedMode || len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("protected mode: listening on %s needs %s; on a network that you trust, pass --protected-mode no instead",
		c.Bind, strings.Join(missing, " and "))
}
