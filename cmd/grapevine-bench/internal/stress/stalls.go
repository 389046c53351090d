package stress

import (
	"fmt"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
)

// StallMethod says what the figures of Stalls mean.
var StallMethod = fmt.Sprintf("A bystander on each node that is not frozen sends a PING %s after each reply. "+
	"A case passes if it reaches its right result, no PING waits over %s, no link reopens but for one that a freeze "+
	"has closed, and the nodes then exit within %s of SIGTERM. The generator's delay is its longest oversleep "+
	"meanwhile: a PING that took about as long waited for the machine, not for a node.", pingInterval, pingLimit, stopLimit)

// Stalls returns the inputs that could keep a node from its other clients.
func Stalls() []Case {
	return []Case{
		{"tenants", "10,000 patterns user:*:<n> on B; 20,000 pipelined publishes on A", on(2, tenants)},
		{"replay", "2,000 patterns of classes on B, frozen while A publishes 30,000", on(2, replay)},
		{"replay-stop", "The same, and A gets SIGTERM as the replay starts", on(2, stopDuringReplay)},
		{"wildcards", "100 patterns *??????????<n>*; a 4 KB channel name", on(2, wildcards)},
		{"history", "HISTORY with 1,000 patterns over 200,000 kept channels", on(2, history, "--history", "kept.*", "--history-bytes", "128mb")},
		{"join", "A holds a million subscriptions; B joins", on(1, joinLargeNode(1))},
		{"join-5m", "A holds five million subscriptions; B joins", on(1, joinLargeNode(5))},
		{"reset", "RESET of a client with a million subscriptions", on(2, reset)},
		{"status", "The status page and the metrics, with a million subscriptions", on(2, statusPage)},
		{"wait", "900 clients parked in WAIT while another publishes", on(2, parkedClients)},
		{"log", "A's standard error is a full pipe, and B joins", under(cluster.Environment{UnreadLog: true}, 1, fullLogPipe)},
		{"disconnect", "A client with a million subscriptions disconnects", on(2, disconnect)},
		{"subscribe", "One SUBSCRIBE of a million names", on(2, subscribeAtOnce)},
		{"unsubscribe", "A bare UNSUBSCRIBE of a million names", on(2, unsubscribeAtOnce)},
		{"channels", "PUBSUB CHANNELS over a million, on their node and on a peer; it runs whole, so PINGs may wait", on(2, listChannels)},
		{"peer-killed", "A peer with a million subscriptions is killed", on(3, peerKilled)},
		{"peer-leaves", "A peer with a million subscriptions leaves", on(3, peerLeaves)},
		{"pipeline", "A pipeline of 3,000 KEYS over 20,000 keys", on(2, expensivePipelines(expensiveCommand, 1, 3000))},
		{"pipelines", "50 clients with a pipeline of 100 such KEYS each", on(2, expensivePipelines(expensiveCommand, 50, 100))},
		{"commands", "1,000 clients send one such KEYS each", on(2, expensivePipelines(expensiveCommand, 1000, 1))},
		{"scripts", "100 clients with a pipeline of three scripts that take milliseconds each", on(2, expensivePipelines(expensiveScript, 100, 3))},
		{"exec", "An EXEC on A that outlasts the link timeout; only A's clients may wait", on(3, longTransaction)},
	}
}

// on plays a case on so many nodes, which get the arguments.
func on(nodes int, play func(*run), arguments ...string) func(*run) {
	return under(cluster.Environment{}, nodes, play, arguments...)
}

func under(environment cluster.Environment, nodes int, play func(*run), arguments ...string) func(*run) {
	return func(r *run) {
		program := r.Grapevine.With(arguments...)
		program.Environment = environment
		if r.start(program, nodes) {
			play(r)
		}
	}
}
