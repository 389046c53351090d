// Package command is what every command has in common: a Spec that describes it as
// data, the Table of them all, and the Context in which a handler runs.
package command

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/multi"
)

// Handler runs a command that has passed its checks, under the engine's lock. It gives
// exactly one reply, or parks the client and gives none.
type Handler func(*Context)

// Spec describes one command or subcommand. It drives dispatch, COMMAND, the HELP
// subcommands and the command reference.
type Spec struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Run is nil where a subcommand is required.
	Run Handler
	// Arity counts the arguments, the name included; -n means at least n.
	Arity int
	Flags Flags
	Keys  Keys
	// Channels is nil unless the command needs permission to channels.
	Channels ChannelFinder
	Group    Group
	// Categories is completed by the Table.
	Categories acl.Categories
	// Syntax shows the arguments after the name: "key [NX|XX] member [member ...]".
	Syntax string
	// Summary is one sentence on what the command does.
	Summary string
	// DeclaresNoWrites is for a command that RunsScript. It reports whether the script in
	// a call says that it only reads.
	DeclaresNoWrites func(args [][]byte) bool

	// Set by the Table.
	ID          multi.CommandID
	Subcommands []*Spec
	// Plain means that the name alone identifies it: it is no subcommand and has none.
	Plain     bool
	isPublish bool   // it needs permission to the channel in its first argument, and no other
	upper     string // the name as most clients send it
}

// IsNamed reports whether the name is the command's, in any letter case.
func (s *Spec) IsNamed(name []byte) bool { return string(name) == s.upper || Is(name, s.Name) }

// IsPublish reports whether the command is PUBLISH or SPUBLISH.
func (s *Spec) IsPublish() bool { return s.isPublish }

// Define describes a command. InGroup must follow.
func Define(name string, run Handler, arity int, flags Flags, keys Keys, syntax, summary string) Spec {
	return Spec{Name: name, Run: run, Arity: arity, Flags: flags, Keys: keys, Syntax: syntax, Summary: summary}
}

// InGroup joins lists of commands, and puts them in a group.
func InGroup(group Group, lists ...[]Spec) (all []Spec) {
	for _, list := range lists {
		for _, spec := range list {
			spec.Group = group
			all = append(all, spec)
		}
	}
	return all
}

// Usage returns the command as a person would type it.
func (s *Spec) Usage() string {
	return strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(s.Name, "|", " ")) + " " + s.Syntax)
}

// FlagNames lists the flags that COMMAND shows.
func (s *Spec) FlagNames() []string {
	if s.Run == nil {
		return nil // its flags are for its subcommands
	}
	if s.Keys.Find != nil {
		return append(s.Flags.Names(), "movablekeys")
	}
	return s.Flags.Names()
}

// Accepts reports whether a call of n arguments, the name included, fits the arity.
func (s *Spec) Accepts(n int) bool {
	return n == s.Arity || s.Arity < 0 && n >= -s.Arity
}

// MayChange reports whether a call that fits the arity may change keys or publish, so that
// CLIENT PAUSE WRITE holds it back.
func (s *Spec) MayChange(args [][]byte) bool {
	if s.Flags.Has(RunsScript) {
		return !s.Flags.Has(ReadOnly) && !s.DeclaresNoWrites(args)
	}
	return s.Flags.Has(Write | Publishes | Caches)
}

// Group is the section of the reference in which a command stands.
type Group string

// The groups, under the names that COMMAND DOCS gives them in Redis.
const (
	PubSub       Group = "pubsub"
	Transactions Group = "transactions"
	Scripting    Group = "scripting"
	Connection   Group = "connection"
	Server       Group = "server"
	Generic      Group = "generic"
	String       Group = "string"
	Bitmap       Group = "bitmap"
	HyperLogLog  Group = "hyperloglog"
	Hash         Group = "hash"
	List         Group = "list"
	Set          Group = "set"
	SortedSet    Group = "sorted-set"
	Stream       Group = "stream"
)

// Flags say how the node treats a command.
type Flags uint32

const (
	// Write marks a command that may change keys.
	Write Flags = 1 << iota
	// ReadOnly marks a command that reads keys and changes none.
	ReadOnly
	// DenyOOM marks a command that is refused above maxmemory.
	DenyOOM
	// Admin marks a command for operators.
	Admin
	// Messaging marks a pub/sub command.
	Messaging
	// Fast marks a command whose time is in proportion to its arguments and reply. After
	// any other, the engine looks at the clock.
	Fast
	// NoAuth marks a command that runs before AUTH.
	NoAuth
	// NoMulti marks a command that is refused inside MULTI.
	NoMulti
	// Blocking marks a command that may park its client until keys change.
	Blocking
	// NoScript marks a command that a script may not call. Subcommands have it from their parent.
	NoScript
	// WhileBusy marks a command that runs while another client's script is past busy-reply-threshold.
	WhileBusy
	// RunsScript marks a command that runs a script, which may use any key.
	RunsScript
	// WhileSubscribed marks a command that a RESP2 subscriber may send.
	WhileSubscribed
	// Unqueued marks a command that runs at once inside MULTI.
	Unqueued
	// EndsMulti marks a command that leaves MULTI, and so is allowed above maxmemory.
	EndsMulti
	// RunsQueue marks EXEC, which has the flags of the queued commands too.
	RunsQueue
	// Publishes marks a command that may add to the replay log.
	Publishes
	// Caches marks a ReadOnly command that may store its answer in a key, and is then logged.
	Caches
	// ReadsUnnamed marks a command that may read keys besides those that it names.
	ReadsUnnamed
	// Subscribes marks a command that changes subscriptions.
	Subscribes
	// OnLeader marks a command that uses no key, and with shared keys still runs on the leader, or may.
	OnLeader
	// ShapesCommands marks a command that changes how a connection's commands on keys run. In a
	// transaction on shared keys it runs on the leader too.
	ShapesCommands
	// Quick marks a command that Redis does not call fast, but of whose calls only a sample is timed, as if it were.
	Quick
)

// UsesKeys is the flags of which a command on the keyspace has one.
const UsesKeys = Write | ReadOnly | RunsScript

// OnlyReadsNamedKeys reports whether the command does no more with keys than read those among its arguments.
func (f Flags) OnlyReadsNamedKeys() bool { return f&(ReadOnly|RunsScript|ReadsUnnamed) == ReadOnly }

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Names lists the flags that Redis has too, as COMMAND spells them.
func (f Flags) Names() []string {
	var names []string
	for bit, name := range [...]string{"write", "readonly", "denyoom", "admin", "pubsub", "fast", "no_auth", "no_multi", "blocking", "noscript", "allow_busy"} {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}
