package sentinel

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// answerWait is how long a question for the master waits while one is expected. To most clients an election is
// then a pause, where a dead address or none would be an error.
const answerWait = 2 * time.Second

// startWait is for how long from its start a node has such questions wait. One that loads for longer
// answers at once that it knows no master, so that clients ask elsewhere.
const startWait = 3 * time.Second

var sentinelCommands = []command{
	{name: "get-master-addr-by-name", arity: 3, run: masterAddress, usage: "service", summary: "Returns the host and port of the master, or null if there is none."},
	{name: "masters", arity: 2, run: masters, summary: "Describes the master of each service."},
	{name: "master", arity: 3, run: ofService(master), usage: "service", summary: "Describes the master."},
	{name: "replicas", arity: 3, run: ofService(replicas), usage: "service", summary: "Describes the other nodes that serve the master's keys."},
	{name: "slaves", arity: 3, run: ofService(replicas)},
	{name: "sentinels", arity: 3, run: ofService(sentinels), usage: "service", summary: "Describes the Sentinel ports of the other nodes."},
	{name: "ckquorum", arity: 3, run: ofService(checkQuorum), usage: "service", summary: "Checks that there is a master and, with shared keys, a majority."},
	{name: "myid", arity: 2, run: myID, summary: "Returns the id of this Sentinel."},
	{name: "pending-scripts", arity: 2, run: func(c *connection, _ []string) { c.array(0) }},

	{name: "failover", arity: 3, run: refuse("SENTINEL FAILOVER is not supported: stop the master with SIGTERM, and it passes the role on first")},
	unchangeable("monitor"), unchangeable("remove"), unchangeable("set"), unchangeable("reset"), unchangeable("config"),
	unchangeable("flushconfig"), unchangeable("simulate-failure"), unchangeable("debug"),
	{name: "is-master-down-by-addr", arity: -2, run: refuse("a node takes no part in the elections of Redis Sentinels")},
}

func unchangeable(name string) command {
	return command{name: name, arity: -2, run: refuse(
		"SENTINEL " + strings.ToUpper(name) + " is not supported: this Sentinel follows its own cluster, and is set up by the node's sentinel- settings")}
}

func ofService(run func(*connection)) func(*connection, []string) {
	return func(c *connection, args []string) {
		if args[0] == c.server.service {
			run(c)
		} else {
			c.fail("ERR No such master with that name")
		}
	}
}

// decidedView releases the connection's lock while it waits, so that events go on.
func (c *connection) decidedView() *view {
	watcher := c.server.watcher
	decided := func(v *view) bool { return !v.undecided && !v.starting }
	v, wait := watcher.latest.Load(), answerWait
	if decided(v) {
		return v
	} else if v.starting {
		wait = startWait - time.Since(v.since)
	}
	c.flushLocked()
	c.mu.Unlock()
	defer c.mu.Lock()
	ctx, cancel := context.WithTimeout(c.server.ctx, wait)
	defer cancel()
	return watcher.await(ctx, decided)
}

func masterAddress(c *connection, args []string) {
	if args[0] == c.server.service {
		if v := c.decidedView(); v.hasMaster() {
			c.array(2)
			c.bulks(v.master.host, strconv.Itoa(v.master.port))
			return
		}
	}
	c.out = resp.AppendNullArray(c.out, c.version)
}

func masters(c *connection, _ []string) {
	if v := c.decidedView(); v.master.exists() {
		c.array(1)
		c.describeMaster(v)
	} else {
		c.array(0)
	}
}

func master(c *connection) {
	if v := c.decidedView(); v.master.exists() {
		c.describeMaster(v)
	} else {
		c.fail("ERR No master is known yet: this node is starting")
	}
}

// The descriptions have all of Redis's fields, since clients read them by position or expect numbers in them.
// Those that count pings and replication are 0: the mesh watches the nodes, and no replica serves older keys.

func (s *Server) describe(name string, i instance, flags string, more ...string) []string {
	return append([]string{
		"name", name, "ip", i.host, "port", strconv.Itoa(i.port), "runid", i.runID(), "flags", flags,
		"link-pending-commands", "0", "link-refcount", "1", "last-ping-sent", "0", "last-ok-ping-reply", "0", "last-ping-reply", "0",
		"down-after-milliseconds", milliseconds(s.options.DownAfter),
	}, more...)
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func (c *connection) describeMaster(v *view) {
	flags := "master"
	if v.down {
		flags = "s_down,o_down,master,disconnected"
	}
	c.fields(c.server.describe(c.server.service, v.master, flags,
		"info-refresh", "0", "role-reported", "master", "role-reported-time", milliseconds(time.Since(v.since)), "config-epoch", "0",
		"num-slaves", strconv.Itoa(len(v.replicas)), "num-other-sentinels", strconv.Itoa(len(v.sentinels)),
		"quorum", "1", "failover-timeout", milliseconds(decisionTime), "parallel-syncs", "1"))
}

func replicas(c *connection) {
	v := c.decidedView()
	c.array(len(v.replicas))
	for _, r := range v.replicas {
		c.fields(c.server.describe(r.address(), r, "slave",
			"info-refresh", "0", "role-reported", "slave", "role-reported-time", milliseconds(time.Since(v.since)),
			"master-link-down-time", "0", "master-link-status", "ok", "master-host", v.master.host, "master-port", strconv.Itoa(v.master.port),
			"slave-priority", "100", "slave-repl-offset", "0", "replica-announced", "1"))
	}
}

func sentinels(c *connection) {
	v := c.server.watcher.latest.Load()
	c.array(len(v.sentinels))
	for _, s := range v.sentinels {
		c.fields(c.server.describe(s.runID(), s, "sentinel", "last-hello-message", "0", "voted-leader", "?", "voted-leader-epoch", "0"))
	}
}

func checkQuorum(c *connection) {
	v := c.server.watcher.latest.Load()
	switch usable := len(v.sentinels) + 1; {
	case v.noMajority:
		c.fail("NOQUORUM %d usable Sentinels. The shared keys have no leader with a majority", usable)
	case !v.hasMaster():
		c.fail("NOQUORUM %d usable Sentinels. No master is known", usable)
	default:
		c.status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", usable))
	}
}

func myID(c *connection, _ []string) { c.bulks(c.server.self.runID()) }

func role(c *connection, _ []string) {
	c.array(2)
	c.bulks("sentinel")
	c.array(1)
	c.bulks(c.server.service)
}

func info(c *connection, args []string) {
	var sections []string
	add := func(title string, lines ...string) {
		asks := func(arg string) bool {
			return slices.Contains([]string{strings.ToLower(title), "all", "default", "everything"}, strings.ToLower(arg))
		}
		if len(args) == 0 || slices.ContainsFunc(args, asks) {
			sections = append(sections, "# "+title+"\r\n"+strings.Join(lines, "\r\n")+"\r\n")
		}
	}
	s, v := c.server, c.server.watcher.latest.Load()
	_, port, _ := net.SplitHostPort(c.socket.LocalAddr().String())
	add("Server", "redis_version:"+s.options.Version, "redis_mode:sentinel", fmt.Sprint("process_id:", os.Getpid()),
		"run_id:"+s.self.runID(), "tcp_port:"+port, fmt.Sprint("uptime_in_seconds:", int(time.Since(s.started).Seconds())))
	add("Clients", fmt.Sprint("connected_clients:", s.clients.Load()), fmt.Sprint("maxclients:", maxConnections))
	add("Stats", fmt.Sprint("total_connections_received:", s.lastID.Load()))

	count, described := 0, []string(nil)
	if v.master.exists() {
		status := "ok"
		if v.down {
			status = "odown"
		}
		count, described = 1, []string{fmt.Sprintf("master0:name=%s,status=%s,address=%s,slaves=%d,sentinels=%d",
			s.service, status, v.master.address(), len(v.replicas), len(v.sentinels)+1)}
	}
	add("Sentinel", append([]string{
		fmt.Sprint("sentinel_masters:", count), "sentinel_tilt:0", "sentinel_tilt_since_seconds:-1",
		"sentinel_running_scripts:0", "sentinel_scripts_queue_length:0", "sentinel_simulate_failure_flags:0",
	}, described...)...)
	c.bulks(strings.Join(sections, "\r\n"))
}
