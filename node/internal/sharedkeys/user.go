package sharedkeys

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
)

// A client's own node checks its commands before they join a batch. Only scripts and SORT use keys that they
// do not name, so only their batches carry the user's permissions. The leader's own users play no part.

const (
	needsPermissions = command.RunsScript | command.ReadsUnnamed
	// maxDenialsInAnswer bounds what a script that catches its errors can add to an answer.
	maxDenialsInAnswer = 16
)

const errLoginInTransaction = "ERR a transaction on shared keys runs as one user; send AUTH or HELLO AUTH before MULTI"

// logsIn reports whether the client's transaction could change its user.
func logsIn(c *command.Context) bool {
	if command.Flags(c.Client.Multi.Flags).Has(command.NoAuth) {
		for id, args := range c.Client.Multi.All() {
			if c.Table.ByID(id).Flags.Has(command.NoAuth) && slices.ContainsFunc(args, func(arg []byte) bool { return command.Is(arg, "auth") }) {
				return true
			}
		}
	}
	return false
}

// describeUser puts the client's user in the state of a batch whose commands have these flags.
func (l *Link) describeUser(state *connState, flags command.Flags) {
	user := l.client.User
	if user.Name != acl.DefaultName {
		state.user = user.Name
	}
	if flags.Has(needsPermissions) && !user.Rules.Unrestricted() {
		state.permissions = user.Rules.Permissions()
	}
}

// WaitIsForbidden implements engine.Link.
func (l *Link) WaitIsForbidden() bool {
	if !l.sent || l.answered > 0 || l.items[0].step != Block {
		return false
	}
	r := reader{rest: l.commands}
	r.number()
	args := r.args(nil)
	spec, _ := l.keys.options.Table.Resolve(args)
	return spec.Denial(l.client.User.Rules, args).Reason != acl.Permitted
}

// takeDenial logs on the client's own node what its script was refused on the leader.
func (l *Link) takeDenial(r *reader) {
	reason, object := acl.Reason(r.number()), r.string()
	if reason == acl.Permitted || reason > acl.DeniedChannel {
		r.fail()
	} else {
		l.keys.state.LogDenial(l.client, acl.Deny(reason, object), acl.InScript)
	}
}

// remoteUser is a connection's user on the leader.
type remoteUser struct {
	acl.User
	spelled string     // the permissions that were last sent
	parsed  *acl.Rules // what they say
	denials int        // in the running batch
}

// adoptUser reports false if the permissions name a command that this release lacks.
func (s *session) adoptUser(from *connState) bool {
	u := &s.user
	s.client.User, u.Rules, u.denials = &u.User, acl.Everything, 0
	if u.Name = from.user; u.Name == "" {
		u.Name = acl.DefaultName
	}
	if from.permissions == "" {
		return true
	}
	if from.permissions != u.spelled {
		parsed, err := acl.Editor{Catalog: s.keys.options.Table.Catalog()}.Apply(nil, acl.Words(from.permissions))
		if err != nil {
			return false
		}
		u.spelled, u.parsed = from.permissions, parsed
	}
	u.Rules = u.parsed
	return true
}

// Denied implements engine.Remote.
func (s *session) Denied(denial acl.Denial) {
	if s.user.denials++; s.user.denials <= maxDenialsInAnswer {
		s.answer.parts = appendString(append(s.answer.parts, tagDenied, byte(denial.Reason)), []byte(denial.Object))
	}
}

// Origin implements engine.Remote.
func (s *session) Origin() string { return s.remote.Origin() }
