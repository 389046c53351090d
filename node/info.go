package node

import (
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/version"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

// stats are the counters that CONFIG RESETSTAT clears.
type stats struct {
	connections, rejectedConnections, failedLogins uint64
	commands, inputBytes                           uint64
	published, delivered                           uint64
	closed                                         [closeReasons]uint64
}

// report is text in the format of INFO.
type report struct{ strings.Builder }

func (r *report) text(name, value string) { r.WriteString(name + ":" + value + "\r\n") }

func (r *report) flag(name string, set bool) {
	r.text(name, map[bool]string{false: "0", true: "1"}[set])
}

func (r *report) health(name string, ok bool) {
	r.text(name, map[bool]string{false: "err", true: "ok"}[ok])
}

func number[N ~int | ~int64 | ~uint64](r *report, name string, value N) {
	r.text(name, fmt.Sprintf("%d", value))
}

type infoSection struct {
	title string
	write func(*Node, *report)
}

var infoSections = []infoSection{
	{"Server", (*Node).infoServer},
	{"Clients", (*Node).infoClients},
	{"Memory", (*Node).infoMemory},
	{"Persistence", (*Node).infoPersistence},
	{"Stats", (*Node).infoStats},
	{"Replication", func(_ *Node, r *report) { r.text("role", "master"); r.text("connected_slaves", "0") }},
	{"Cluster", func(_ *Node, r *report) { r.text("cluster_enabled", "0") }},
	{"Mesh", (*Node).infoMesh},
	{"Keyspace", (*Node).infoKeyspace},
}

func info(c *client, args [][]byte) {
	asked := func(name string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return is(arg, name) })
	}
	all := len(args) == 1 || asked("default") || asked("all") || asked("everything")
	var r report
	for _, section := range infoSections {
		if all || asked(strings.ToLower(section.title)) {
			if r.Len() > 0 {
				r.WriteString("\r\n")
			}
			r.WriteString("# " + section.title + "\r\n")
			section.write(c.node, &r)
		}
	}
	c.out.Verbatim(r.String())
}

func (n *Node) infoServer(r *report) {
	uptime := time.Since(n.started)
	r.text("redis_version", redisVersion)
	r.text("grapevine_version", version.String())
	r.text("redis_mode", "standalone")
	r.text("os", runtime.GOOS+" "+runtime.GOARCH)
	number(r, "arch_bits", strconv.IntSize)
	r.text("go_version", runtime.Version())
	number(r, "process_id", os.Getpid())
	r.text("run_id", n.runID)
	number(r, "tcp_port", n.config.Port)
	number(r, "server_time_usec", time.Now().UnixMicro())
	number(r, "uptime_in_seconds", uptime/time.Second)
	number(r, "uptime_in_days", uptime/(24*time.Hour))
	number(r, "goroutines", runtime.NumGoroutine())
}

func (n *Node) infoClients(r *report) {
	var connected, blocked, subscribed int
	for _, c := range n.clients {
		if c.gone() {
			continue
		}
		if connected++; c.blocked != nil || c.paused != nil {
			blocked++
		}
		if c.subscribed() {
			subscribed++
		}
	}
	number(r, "connected_clients", connected+n.followers)
	number(r, "history_streams", n.followers)
	number(r, "maxclients", n.config.MaxClients)
	number(r, "blocked_clients", blocked)
	number(r, "tracking_clients", n.tracking.Clients())
	number(r, "pubsub_clients", subscribed)
}

func (n *Node) infoMemory(r *report) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	used := samples[0].Value.Uint64()
	number(r, "used_memory", used)
	r.text("used_memory_human", fmt.Sprintf("%.2fM", float64(used)/(1<<20)))
	number(r, "used_memory_rss", samples[1].Value.Uint64()-samples[2].Value.Uint64())
	number(r, "used_memory_dataset", n.keys.Memory())
	number(r, "maxmemory", n.config.MaxMemory)
	r.text("maxmemory_policy", string(n.config.MaxMemoryPolicy))
}

func (n *Node) infoStats(r *report) {
	s := &n.stats
	number(r, "total_connections_received", s.connections)
	number(r, "total_commands_processed", s.commands)
	number(r, "total_net_input_bytes", s.inputBytes)
	number(r, "rejected_connections", s.rejectedConnections)
	number(r, "acl_access_denied_auth", s.failedLogins)
	number(r, "expired_keys", n.keys.Stats.Expired)
	r.text("evicted_keys", "0") // there is no eviction
	number(r, "keyspace_hits", n.keys.Stats.Hits)
	number(r, "keyspace_misses", n.keys.Stats.Misses)
	number(r, "pubsub_channels", n.broker.TopicCount(gossip.Channel))
	number(r, "pubsub_patterns", n.broker.TopicCount(gossip.Pattern))
	number(r, "pubsubshard_channels", n.broker.TopicCount(gossip.Shard))
	number(r, "tracking_total_keys", n.tracking.Keys())
	number(r, "messages_published", s.published)
	number(r, "messages_delivered", s.delivered)
	number(r, "client_query_buffer_limit_disconnections", s.closed[closedForInput])
	number(r, "client_output_buffer_limit_disconnections", s.closed[closedForMessages]+s.closed[closedForReplies])
	for reason := range closeReasons {
		number(r, "clients_closed_"+reason.String(), s.closed[reason])
	}
}

func (n *Node) infoKeyspace(r *report) {
	for i := range keyspace.Databases {
		if db := n.keys.DB(i); db.Len() > 0 {
			// Parsers expect avg_ttl, which Redis too gives as 0 when it has no estimate.
			r.text(fmt.Sprintf("db%d", i), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", db.Len(), db.Expiring()))
		}
	}
}
