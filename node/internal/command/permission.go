package command

import (
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
)

// Needs gives the access that a call needs to its nth key, counted from 0.
type Needs func(args [][]byte, n int) acl.Access

// The usual needs. As in Redis, a count or length in the reply is no reading.
var (
	Inspecting = Needing(acl.NoAccess, acl.NoAccess)
	Reading    = Needing(acl.ReadAccess, acl.ReadAccess)
	Writing    = Needing(acl.WriteAccess, acl.WriteAccess)
	// Storing writes to the first key what it makes of the others.
	Storing = Needing(acl.WriteAccess, acl.ReadAccess)
	// Moving takes from the first key and adds to the second.
	Moving = Needing(acl.FullAccess, acl.WriteAccess)
	// Copying reads the first key and writes the second.
	Copying = Needing(acl.ReadAccess, acl.WriteAccess)
)

// Needing is one access to the first key, and another to the rest.
func Needing(first, rest acl.Access) Needs {
	return func(_ [][]byte, n int) acl.Access {
		if n == 0 {
			return first
		}
		return rest
	}
}

// ChannelFinder returns the channels, or patterns, to which a call that fits the arity needs permission.
type ChannelFinder func(args [][]byte) (names [][]byte, arePatterns bool)

// OnChannels says where a command names channels.
func OnChannels(find ChannelFinder, spec Spec) Spec {
	spec.Channels = find
	return spec
}

// InCategories gives a command ACL categories in place of its group's. It also has those that follow from its flags.
func InCategories(categories acl.Categories, spec Spec) Spec {
	spec.Categories = categories
	return spec
}

var groupCategories = map[Group]acl.Categories{
	Transactions: acl.Transaction, Scripting: acl.Scripting, Connection: acl.Connection, Generic: acl.Keyspace,
	String: acl.String, Bitmap: acl.Bitmap, HyperLogLog: acl.HyperLogLog, Hash: acl.Hash, List: acl.List, Set: acl.Set,
	SortedSet: acl.SortedSet, Stream: acl.Stream,
}

// completePermissions fills in what the definition of a command has left to its group and flags.
func (s *Spec) completePermissions() {
	if s.Keys.Needs == nil && s.Flags.Has(ReadOnly) {
		s.Keys.Needs = Reading
	} else if s.Keys.Needs == nil {
		s.Keys.Needs = Needing(acl.FullAccess, acl.FullAccess)
	}
	s.isPublish = s.Flags.Has(Publishes) && s.Channels != nil
	if s.Run == nil {
		s.Categories = acl.Slow // the others are its subcommands'
		return
	}
	if s.Categories == 0 {
		s.Categories = groupCategories[s.Group]
	}
	for flag, categories := range map[Flags]acl.Categories{
		Write: acl.Write, ReadOnly: acl.Read, Admin: acl.Admin | acl.Dangerous, Messaging: acl.PubSub, Fast: acl.Fast, Blocking: acl.Blocking,
	} {
		if s.Flags.Has(flag) {
			s.Categories |= categories
		}
	}
	if s.Categories&acl.Scripting != 0 {
		s.Categories &^= acl.Read // or +@read would let a user run scripts
	}
	if !s.Flags.Has(Fast) {
		s.Categories |= acl.Slow
	}
}

// Denial returns why rules forbid a call that fits the arity, if they do. Of several selectors
// it gives the reason of the one that came nearest to permitting it.
func (s *Spec) Denial(rules *acl.Rules, args [][]byte) acl.Denial {
	var nearest objection
	selectors := rules.Selectors()
	for i := range selectors {
		o := s.objection(&selectors[i], args)
		if o.reason == acl.Permitted {
			return acl.Denial{}
		}
		if o.reason > nearest.reason || o.reason == nearest.reason && o.place > nearest.place {
			nearest = o
		}
	}
	if nearest.reason == acl.DeniedCommand {
		return acl.Denial{Reason: acl.DeniedCommand, Object: s.Name}
	}
	return acl.Deny(nearest.reason, nearest.name)
}

// objection is the first thing in a call that a selector lacks.
type objection struct {
	reason acl.Reason
	name   []byte
	place  int // among the keys or channels
}

func (s *Spec) objection(selector *acl.Selector, args [][]byte) objection {
	if !selector.HasCommand(acl.CommandID(s.ID), args) && !s.Flags.Has(NoAuth) {
		return objection{reason: acl.DeniedCommand}
	}
	if s.Channels != nil {
		names, arePatterns := s.Channels(args)
		for i, name := range names {
			if !selector.HasChannel(name, arePatterns) {
				return objection{acl.DeniedChannel, name, i}
			}
		}
	} else if s.Keys.Any() && !selector.HasAllKeys() && !s.Flags.Has(Messaging) {
		return s.keyObjection(selector, args)
	}
	return objection{}
}

func (s *Spec) keyObjection(selector *acl.Selector, args [][]byte) objection {
	n := 0
	for key := range s.Keys.In(args) {
		if !selector.HasKey(key, s.Keys.Needs(args, n)) {
			return objection{acl.DeniedKey, key, n}
		}
		n++
	}
	return objection{}
}

const (
	// patternsInAStep is how many patterns an argument can be compared with in the time of an ordinary step.
	patternsInAStep = 8
	// quickPatterns is the most with which a publish is checked without charging the budget.
	quickPatterns = 4 * patternsInAStep
)

func (c *Context) denial(spec *Spec, args [][]byte) acl.Denial {
	rules := c.Client.User.Rules
	if rules.Patterns() > patternsInAStep {
		c.State.Budget().Charge(len(args) * rules.Patterns() * budget.Step / patternsInAStep)
	}
	return spec.Denial(rules, args)
}

func (c *Context) refusalOfUser(spec *Spec) string {
	if denial := c.denial(spec, c.Args); denial.Reason != acl.Permitted {
		return c.ErrDenied(denial)
	}
	return ""
}

// Denied returns why the client's user may not make a call that fits the arity, if it may not, and logs that.
func (c *Context) Denied(spec *Spec, args [][]byte, place acl.Place) (denial acl.Denial, denied bool) {
	if c.Client.User.Rules.Unrestricted() {
		return denial, false
	}
	if denial = c.denial(spec, args); denial.Reason == acl.Permitted {
		return denial, false
	}
	c.State.LogDenial(c.Client, denial, place)
	return denial, true
}

// QueueDenial returns the first reason, if there is any, for which the client's transaction may no longer run.
func (c *Context) QueueDenial() (denial acl.Denial) {
	if !c.Client.User.Rules.Unrestricted() {
		for id, args := range c.Client.Multi.All() {
			if denial = c.denial(c.Table.ByID(id), args); denial.Reason != acl.Permitted {
				break
			}
		}
	}
	return denial
}

// LogRefusal logs a refusal of the call in c.Args if it is for want of permission. Refusal does not, since
// a command that has to wait is checked again.
func (c *Context) LogRefusal(spec *Spec, refusal string) {
	if !strings.HasPrefix(refusal, "NOPERM") {
		return
	}
	if _, denied := c.Denied(spec, c.Args, c.Place()); !denied {
		c.State.LogDenial(c.Client, c.QueueDenial(), acl.InTransaction)
	}
}

// Place returns where the client's command stands, unless that is in a script.
func (c *Context) Place() acl.Place {
	if c.Client.Multi != nil {
		return acl.InTransaction
	}
	return acl.AtTopLevel
}

// ErrDenied is the reply to a command that a user may not run.
func (c *Context) ErrDenied(denial acl.Denial) string {
	return "NOPERM " + denial.Brief(c.Client.User.Name)
}

// ReadsAnyKey reports whether the running command may read keys that it does not name.
func (c *Context) ReadsAnyKey() bool {
	if c.Client.User == nil || c.Client.User.Rules.Unrestricted() { // a log is replayed without a user
		return true
	}
	spec, selectors := c.Table.Find(c.Args[0]), c.Client.User.Rules.Selectors()
	for i := range selectors {
		if selectors[i].ReadsAnyKey() && spec.objection(&selectors[i], c.Args).reason == acl.Permitted {
			return true
		}
	}
	return false
}
