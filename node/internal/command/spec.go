// Package command describes Redis commands as data. One description drives
// dispatch, arity checks, the COMMAND reply and the command reference.
package command

import "iter"

// Spec describes one command or subcommand.
type Spec struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Arity counts the arguments, the name included; -n means at least n.
	Arity int
	Flags Flags
	Keys  Keys
	Group Group
	// Syntax shows the arguments after the name: "key [NX|XX] member [member ...]".
	Syntax string
	// Summary is one sentence on what the command does.
	Summary string
}

// Accepts reports whether a call of n arguments, the name included, fits the arity.
func (s *Spec) Accepts(n int) bool {
	return n == s.Arity || s.Arity < 0 && n >= -s.Arity
}

// Keys locates the keys among a command's arguments. First is 0 where there
// are none, and a negative Last counts from the end.
type Keys struct{ First, Last, Step int }

// In yields the keys of a call that fits the command's arity.
func (k Keys) In(args [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		last := k.Last
		if last < 0 {
			last += len(args)
		}
		for i := k.First; i > 0 && i <= last; i += k.Step {
			if !yield(args[i]) {
				return
			}
		}
	}
}

// Group is the section of the reference in which a command stands.
type Group string

// The groups, under the names that COMMAND DOCS gives them in Redis.
const (
	PubSub       Group = "pubsub"
	Transactions Group = "transactions"
	Connection   Group = "connection"
	Server       Group = "server"
	Generic      Group = "generic"
	String       Group = "string"
	Hash         Group = "hash"
	List         Group = "list"
	Set          Group = "set"
	SortedSet    Group = "sorted-set"
)

// Flags say how the node treats a command.
type Flags uint16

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
	// Fast marks a command that takes constant or logarithmic time.
	Fast
	// NoAuth marks a command that runs before AUTH.
	NoAuth
	// NoMulti marks a command that is refused inside MULTI.
	NoMulti
	// WhileSubscribed marks a command that a RESP2 subscriber may send.
	WhileSubscribed
	// Unqueued marks a command that runs at once inside MULTI.
	Unqueued
	// Publishes marks a command that may add to the replay log.
	Publishes
	// Subscribes marks a command that changes subscriptions.
	Subscribes
	// UsesKeys marks a command that runs on the keyspace.
	UsesKeys
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Names lists the flags that Redis has too, as COMMAND spells them.
func (f Flags) Names() []string {
	var names []string
	for bit, name := range [...]string{"write", "readonly", "denyoom", "admin", "pubsub", "fast", "no_auth", "no_multi"} {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}
