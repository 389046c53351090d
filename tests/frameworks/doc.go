// Package frameworks runs job queues, locks, rate limiters and real-time servers,
// unchanged and with their default options, against the grapevine program. It is a
// module of its own, to keep them out of the program's go.mod.
//
// With -redis the same tests run against a redis-server, which tells a fault of a
// node from a fault of a test. With -shared they run through a round-robin HAProxy,
// over three voters and a gateway that share their keys.
package frameworks
