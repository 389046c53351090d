package redisconf

import (
	"slices"
	"strings"
)

// The tables below have the directives of Redis 6.2 to 7.4 and of Valkey 8 that are
// not settings of a node, each under its usualName.

var otherSpellings = strings.NewReplacer(
	"slave", "replica", "ziplist", "listpack", "primary", "master", "_cpulist", "-cpulist", "aof_rewrite", "aof-rewrite",
	"commandlog-execution-slower-than", "slowlog-log-slower-than", "commandlog-slow-execution-max-len", "slowlog-max-len",
	"lua-enable-deprecated-api", "lua-enable-insecure-api",
)

// usualName turns an older spelling, or one of Valkey's, into that of Redis 7.
func usualName(name string) string { return otherSpellings.Replace(name) }

func known(name string) bool {
	_, refusable := refusals[name]
	return refusable || slices.Contains(ignorable, name)
}

// refusal is a directive whose loss would change behaviour or safety.
type refusal struct {
	// harmless reports whether a node does anyway what the value's words, in lower
	// case, ask for. If it is nil, no value is harmless.
	harmless func(words []string) bool
	advice   string
}

// is accepts the given values.
func is(values ...string) func([]string) bool {
	return func(words []string) bool { return slices.Contains(values, strings.Join(words, " ")) }
}

func savesAsUsual(words []string) bool {
	return !slices.Contains(words, "save") && !slices.Contains(words, "nosave")
}

const (
	fixedCiphers = "a node's ciphers cannot be chosen: they are Go's defaults for TLS 1.2 and 1.3; remove the line if those will do"
	fixedStop    = "a node that stops saves a snapshot exactly if it has save rules; remove the line, and set save"
)

// refusals that begin with tls- count only beside a TLS port.
var refusals = map[string]refusal{
	"replicaof": {is("no one"),
		"a node is no replica, and would take writes of its own; remove the line, and use join for pub/sub and shared-keys for copies of the keys"},
	"min-replicas-to-write": {is("0"),
		"a node has no replicas to wait for; remove the line, and use shared-keys, which confirms a write once most voters have it"},
	"cluster-enabled": {is("no"),
		"a node does not speak Redis Cluster; remove the line, mesh the nodes with join and shared-keys, and connect clients in standalone mode"},
	"sentinel": {nil,
		"this is the file of a Sentinel; give a node the file of the server instead, and add sentinel-port"},
	"rename-command": {nil,
		"commands cannot be renamed, so this one would be open to all; remove the line, and deny the command with a rule such as -flushall on a user line"},
	"loadmodule": {nil,
		"a node loads no modules; remove the line if no client needs the module, and add skip-unsupported yes to leave out its data"},
	"import-mode":             {is("no"), "a node always expires and evicts keys; remove the line once the import is over"},
	"lua-enable-insecure-api": {is("no"), "a node does not open its sandbox further; remove the line if no script needs that"},
	"gopher-enabled":          {is("no"), "a node does not serve Gopher; remove the line"},
	"locale-collate": {is("", "c", "posix", "c.utf-8", "c.utf8"),
		"SORT ALPHA and scripts compare bytes, in any locale; remove the line if that order will do"},

	"aof-load-truncated": {is("yes"),
		"a node always cuts an unfinished command off the end of its log, with a warning; remove the line if that will do"},
	"aof-timestamp-enabled": {is("no"),
		"a node's log has no timestamps, so it cannot be cut back to a point in time; remove the line, and keep snapshots for that"},
	"shutdown-on-sigterm": {savesAsUsual, fixedStop},
	"shutdown-on-sigint":  {savesAsUsual, fixedStop},

	"syslog-enabled": {is("no"), "a node does not write to syslog; remove the line, and collect its standard error or its logfile"},
	"unixsocketgroup": {is(""),
		"a node does not change its socket's group; remove the line, and run the node in that group or put the socket in a setgid folder"},
	"socket-mark-id": {is("0"), "a node does not mark its sockets; remove the line, and match its traffic by port or user"},
	"rdma-port":      {is("0"), "a node does not serve RDMA; remove the line, and connect its clients to port"},

	"tls-protocols": {func(words []string) bool { return len(words) == 0 || slices.Contains(words, "tlsv1.2") },
		"a node always accepts both TLS 1.2 and 1.3; remove the line if those will do"},
	"tls-ciphers":           {is("", "default", "default:!medium"), fixedCiphers},
	"tls-ciphersuites":      {is(""), fixedCiphers},
	"tls-key-file-pass":     {is(""), "a node reads no encrypted key; decrypt it with openssl pkey, and remove the line"},
	"tls-ca-cert-dir":       {is(""), "a node reads its authorities from one file; join them into tls-ca-cert-file, and remove the line"},
	"tls-auth-clients-user": {is("off"), "a certificate does not log a client in; have clients send AUTH, and remove the line"},
}

// ignorable directives can be lost with any value.
var ignorable = strings.Fields(
	// How Redis runs as a process, and what it logs.
	`daemonize supervised always-show-logo set-proc-title proc-title-template ignore-warnings oom-score-adj oom-score-adj-values
	syslog-ident syslog-facility log-format log-timestamp-format hide-user-data-from-log crash-log-enabled crash-memcheck-enabled
	shutdown-timeout extended-redis-compatibility availability-zone ` +

		// Its event loop, threads and allocator.
		`hz dynamic-hz tcp-backlog mptcp io-threads io-threads-do-reads events-per-io-thread prefetch-batch-max-size
	max-new-connections-per-cycle max-new-tls-connections-per-cycle server-cpulist bio-cpulist aof-rewrite-cpulist bgsave-cpulist
	disable-thp jemalloc-bg-thread activerehashing active-expire-effort maxmemory-eviction-tenacity activedefrag
	active-defrag-cycle-min active-defrag-cycle-max active-defrag-cycle-us active-defrag-ignore-bytes active-defrag-max-scan-fields
	active-defrag-threshold-lower active-defrag-threshold-upper lazyfree-lazy-eviction lazyfree-lazy-expire lazyfree-lazy-server-del
	lazyfree-lazy-user-del lazyfree-lazy-user-flush ` +

		// How it lays values out in memory and in files.
		`hash-max-listpack-entries hash-max-listpack-value list-max-listpack-size list-max-listpack-entries list-max-listpack-value
	list-compress-depth set-max-intset-entries set-max-listpack-entries set-max-listpack-value zset-max-listpack-entries
	zset-max-listpack-value hll-sparse-max-bytes stream-node-max-bytes stream-node-max-entries rdbcompression rdbchecksum
	rdb-save-incremental-fsync rdb-version-check sanitize-dump-payload aof-use-rdb-preamble aof-rewrite-incremental-fsync
	aof-disable-auto-gc lua-replicate-commands ` +

		// Commands and aids to debugging that a node lacks.
		`enable-protected-configs enable-debug-command enable-module-command enable-debug-assert use-exit-on-panic watchdog-period
	debug-context key-load-delay rdb-key-save-delay loading-process-events-interval-bytes commandlog-request-larger-than
	commandlog-reply-larger-than commandlog-large-request-max-len commandlog-large-reply-max-len ` +

		// Details of replication, which do nothing without replicaof or a replica.
		`masterauth masteruser bind-source-addr min-replicas-max-lag propagation-error-behavior rdb-del-sync-files
	dual-channel-replication-enabled repl-backlog-size repl-backlog-ttl repl-disable-tcp-nodelay repl-diskless-load repl-diskless-sync
	repl-diskless-sync-delay repl-diskless-sync-max-replicas repl-mptcp repl-ping-replica-period repl-timeout replica-announce-ip
	replica-announce-port replica-announced replica-ignore-disk-write-errors replica-ignore-maxmemory replica-lazy-flush
	replica-priority replica-read-only replica-serve-stale-data ` +

		// Details of Redis Cluster and RDMA, which do nothing unless those are on. They are
		// listed in full, so that a misspelled cluster-key is not taken for one.
		`cluster-allow-pubsubshard-when-down cluster-allow-reads-when-down cluster-allow-replica-migration cluster-announce-bus-port
	cluster-announce-client-ipv4 cluster-announce-client-ipv6 cluster-announce-hostname cluster-announce-human-nodename
	cluster-announce-ip cluster-announce-port cluster-announce-tls-port cluster-blacklist-ttl cluster-config-file
	cluster-link-sendbuf-limit cluster-manual-failover-timeout cluster-migration-barrier cluster-node-timeout cluster-ping-interval
	cluster-port cluster-preferred-endpoint-type cluster-replica-no-failover cluster-replica-validity-factor
	cluster-require-full-coverage cluster-slot-stats-enabled rdma-bind rdma-rx-size rdma-completion-vector ` +

		// TLS towards other servers, and tuning that Go does by itself.
		`tls-replication tls-cluster tls-client-cert-file tls-client-key-file tls-client-key-file-pass tls-dh-params-file
	tls-prefer-server-ciphers tls-session-caching tls-session-cache-size tls-session-cache-timeout`,
)
