// Package load is the generator: it puts one workload on a set of servers,
// checks every delivery and measures the result.
package load

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// Kind is how a workload's publishers behave, and so what it measures.
type Kind int

const (
	// Pipelined publishers write whole batches and wait only for the window.
	Pipelined Kind = iota
	// Unpipelined publishers also wait for the reply to each message.
	Unpipelined
	// Latency times each message, and sends the next when it has arrived.
	Latency
	// Idle measures the servers' memory while subscribers wait.
	Idle
)

// Workload is a shape of traffic. A publisher sends to the channels in turn.
// With one channel every subscriber has it. With more, they are shared out:
// their number must be a multiple of the number of subscribers, and so must
// Batch unless it is 1.
type Workload struct {
	Name  string
	Shape string
	Kind  Kind
	// Payload is the size of a message in bytes.
	Payload int
	// Batch is how many messages a publisher writes at once.
	Batch int
	// Window is how many messages a publisher may have sent that some
	// subscriber still lacks. It is a multiple of Batch.
	Window int
	// Encrypted workloads are for a target with TLS for its clients and between its nodes.
	Encrypted bool

	publishers  placement
	subscribers placement
	channels    int
	names       naming
	reconnects  bool
	// reply, if set, is due for each message of a Pipelined workload, whose publishers then await it after each batch.
	reply string
}

// Workloads returns every workload. On three nodes the windows keep the bytes
// owed to a subscriber near 2 MB or below, a quarter of the lowest default
// limit: the soft 8 MB of Redis and Grapevine.
func Workloads() []Workload {
	stream := Workload{
		Name: "stream", Shape: "One pipelined publisher on A, one subscriber on B",
		Payload: 128, Batch: 1024, Window: 8192,
		publishers: on(nodeA, 1), subscribers: on(nodeB, 1), channels: 1,
	}
	return []Workload{
		stream,
		stream.WithEncryption(),
		{
			Name: "fanout", Shape: "One pipelined publisher, 300 subscribers over all nodes",
			Payload: 128, Batch: 512, Window: 2048,
			publishers: on(nodeA, 1), subscribers: spread(300), channels: 1,
		},
		{
			Name: "rooms", Shape: "A publisher on each node, 3,000 channels, 30 subscribers",
			Payload: 128, Batch: 1020, Window: 8160,
			publishers: onePerNode, subscribers: spread(30), channels: 3000,
		},
		{
			Name: "patterns", Shape: "10,000 patterns on B; each message from A matches one",
			Payload: 128, Batch: 512, Window: 4096,
			publishers: on(nodeA, 1), subscribers: on(nodeB, 1), channels: 10000, names: byPrefix,
		},
		{
			Name: "tenants", Shape: "As patterns, but they differ only between two wildcards",
			Payload: 128, Batch: 512, Window: 4096,
			publishers: on(nodeA, 1), subscribers: on(nodeB, 1), channels: 10000, names: betweenWildcards,
		},
		{
			Name: "unpipelined", Shape: "50 publishers on A await each reply; one subscriber on B",
			Kind: Unpipelined, Payload: 128, Batch: 1, Window: 128,
			publishers: on(nodeA, 50), subscribers: on(nodeB, 1), channels: 1,
		},
		{
			Name: "chat", Shape: "60 publishers await each reply; 300 channels of one subscriber",
			Kind: Unpipelined, Payload: 128, Batch: 1, Window: 128,
			publishers: spread(60), subscribers: spread(300), channels: 300,
		},
		{
			Name: "broadcast", Shape: "One publisher two messages ahead, 3,000 subscribers",
			Payload: 128, Batch: 1, Window: 2,
			publishers: on(nodeA, 1), subscribers: spread(3000), channels: 1,
		},
		{
			Name: "large", Shape: "64 KiB payloads from A, a subscriber on each node",
			Payload: 64 << 10, Batch: 4, Window: 32,
			publishers: on(nodeA, 1), subscribers: onePerNode, channels: 1,
		},
		{
			Name: "latency", Shape: "One message at a time from A to B",
			Kind: Latency, Payload: 128, Batch: 1, Window: 1,
			publishers: on(nodeA, 1), subscribers: on(nodeB, 1), channels: 1,
		},
		Idling(IdleSubscribers),
	}
}

// WithEncryption returns the workload's encrypted form. That has a name of its
// own, so that no report takes it for the plain one.
func (w Workload) WithEncryption() Workload {
	switch {
	case w.Encrypted:
	case w.Name == "stream":
		w.Name, w.Shape = "encrypted", "As stream, with TLS for clients and between nodes"
	default:
		w.Name += "+tls"
	}
	w.Encrypted = true
	return w
}

// IdleSubscribers is the usual size of Idling.
const IdleSubscribers = 9000

// Idling is the idle workload with any number of subscribers.
func Idling(subscribers int) Workload {
	return Workload{
		Name: "idle", Shape: "Memory of 9,000 waiting subscribers, a channel each",
		Kind: Idle, Payload: 128, Batch: subscribers, Window: subscribers,
		publishers: on(nodeA, 1), subscribers: spread(subscribers), channels: subscribers,
	}
}

// Named returns the workload with a name, which must be one of Workloads.
func Named(name string) Workload {
	all := Workloads()
	return all[slices.IndexFunc(all, func(w Workload) bool { return w.Name == name })]
}

// Crowd is fanout from 30 publishers. A server that takes a connection's
// publishes one at a time can gather deliveries into one write only with several.
func Crowd() Workload {
	return Workload{
		Name: "crowd", Payload: 128, Batch: 16, Window: 64,
		publishers: spread(30), subscribers: spread(300), channels: 1,
	}
}

// Names is the stream workload over many channels, or as many patterns.
func Names(count int, patterns bool) Workload {
	w := Workload{Payload: 128, Batch: 1024, Window: 8192, publishers: on(nodeA, 1), subscribers: on(nodeB, 1), channels: count}
	if patterns {
		w.names = byPrefix
	}
	return w
}

// ManySubscribers is one channel with subscribers over all nodes, who all reconnect at
// once before the publishing starts. Its batches are small because each is
// multiplied by the subscribers.
func ManySubscribers(subscribers int) Workload {
	return Workload{
		Payload: 128, Batch: 64, Window: 128,
		publishers: on(nodeA, 1), subscribers: spread(subscribers), channels: 1, reconnects: true,
	}
}

// Channel returns a channel's name and the subscription that receives it. All
// of a workload's names have one length, and so have all of its frames.
func (w Workload) Channel(number int) (string, wire.Subscription) {
	digits := fmt.Sprintf("%0*d", max(4, len(strconv.Itoa(w.channels-1))), number)
	switch w.names {
	case byPrefix:
		return "user." + digits + ".bench", wire.Subscription{Name: "user." + digits + ".*", Pattern: true, ID: number}
	case betweenWildcards:
		return "r.eu." + digits + ".bench", wire.Subscription{Name: "r.*." + digits + ".*", Pattern: true, ID: number}
	case apart:
		return "bench.apart." + digits, wire.Subscription{Name: "bench.apart." + digits, ID: number}
	default:
		return "bench." + digits, wire.Subscription{Name: "bench." + digits, ID: number}
	}
}

// naming is how a workload's subscriptions tell their channels apart.
type naming int

const (
	_ naming = iota // by the whole name
	byPrefix
	betweenWildcards
	apart // by the whole name, which no workload of another naming has
)

// placement returns the address of each client, given those of the nodes.
type placement func(nodes []string) []string

const nodeA, nodeB = 0, 1

func on(node, clients int) placement {
	return func(nodes []string) []string {
		only := node % len(nodes)
		return spread(clients)(nodes[only : only+1])
	}
}

func spread(clients int) placement {
	return func(nodes []string) []string {
		addrs := make([]string, clients)
		for i := range addrs {
			addrs[i] = nodes[i%len(nodes)]
		}
		return addrs
	}
}

func onePerNode(nodes []string) []string { return nodes }
