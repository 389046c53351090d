package engine

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
)

// UserFile is the file of --aclfile. Its methods do not block, and each result yields nil or an error reply.
type UserFile interface {
	// Load replaces the users with those of the file. The fields say who has asked.
	Load(by []zap.Field) <-chan error
	Save(by []zap.Field) <-chan error
}

// access is the users, and what has been refused them.
type access struct {
	Users   *acl.Users
	Denials acl.Log
	// UserFile is nil without --aclfile.
	UserFile UserFile
	// PeersWithOtherUsers names the members whose users differ from this node's.
	PeersWithOtherUsers []string

	enforcing bool       // closeForbidden is running
	enforced  chan error // closed after its next pass; nil unless one is due
}

// NeedsAuth reports whether the client has yet to log in.
func (s *State) NeedsAuth(c *Client) bool { return !c.Authenticated && !s.Users.Default.Rules.Open() }

// LogOut makes the client the default user, as a new one is.
func (s *State) LogOut(c *Client) {
	c.User, c.Authenticated = s.Users.Default, s.Users.Default.Rules.Open()
}

// LogIn makes the client a user if the password is right, and otherwise records the attempt.
func (s *State) LogIn(c *Client, name, password []byte, place acl.Place) bool {
	if c.remote() != nil {
		return false // only its own node says who it is
	}
	user := s.Users.LogIn(name, password)
	if user == nil {
		s.LogFailedLogin(name, c.Addr(), s.Describe(c), place)
	} else {
		c.User, c.Authenticated = user, true
	}
	return user != nil
}

// LogFailedLogin records a wrong name or password from a client, which is described for ACL LOG.
func (s *State) LogFailedLogin(name []byte, address, client string, place acl.Place) {
	event := acl.Event{Denial: acl.Denial{Reason: acl.DeniedLogin, Object: "AUTH"}, Place: place, User: acl.Deny(acl.DeniedLogin, name).Object}
	s.RecordDenial(event, client)
	// A name that no user has may be a password in the wrong place.
	user := zap.Bool("unknown_user", true)
	if s.Users.Find(name) != nil {
		user = zap.String("user", event.User)
	}
	s.options.SampledLogger.Warn("login failed", user, zap.String("address", address))
}

// LogDenial records what a client was refused, on the node that it is connected to.
func (s *State) LogDenial(c *Client, denial acl.Denial, place acl.Place) {
	if c.remote() != nil {
		c.remote().Denied(denial)
	} else {
		s.RecordDenial(acl.Event{Denial: denial, Place: place, User: c.User.Name}, s.Describe(c))
	}
}

// RecordDenial counts a refusal and adds it to ACL LOG.
func (s *State) RecordDenial(event acl.Event, client string) {
	switch event.Reason {
	case acl.DeniedLogin:
		s.Counters.FailedLogins++
	case acl.DeniedCommand:
		s.Counters.DeniedCommands++
	case acl.DeniedKey:
		s.Counters.DeniedKeys++
	case acl.DeniedChannel:
		s.Counters.DeniedChannels++
	}
	s.Denials.Add(event, client, time.Now(), s.settings.MaxDenials)
	s.budget.Charge(16 * budget.Step)
}

// Who identifies a client in the log of a change that it has made.
func (s *State) Who(c *Client) []zap.Field {
	fields := []zap.Field{zap.String("by", c.User.Name), zap.Int64("id", c.ID), zap.String("address", c.Addr())}
	if c.remote() != nil {
		return append(fields, zap.String("node", c.remote().Origin()))
	}
	return fields
}

// ErrUnprotected refuses rules that would let strangers in.
var ErrUnprotected = errors.New("protected mode: this node listens beyond loopback, so the default user needs a password or must be off")

// Unprotects reports whether protected mode forbids giving a user these rules.
func (s *State) Unprotects(name string, rules *acl.Rules) bool {
	return s.settings.Protected && name == acl.DefaultName && rules.Open()
}

// ReplaceUsers makes the users those that are defined. EnforceUsers must follow a change that narrows them.
func (s *State) ReplaceUsers(defined acl.Definitions) (change acl.Change, err error) {
	all := defined.WithDefault(s.settings.Password)
	if s.Unprotects(acl.DefaultName, all[acl.DefaultName]) {
		return change, ErrUnprotected
	}
	if own, password := defined[acl.DefaultName], s.settings.Password; own != nil && password != "" && (own.NoPassword() || !own.Admits([]byte(password))) {
		s.options.Logger.Warn("requirepass has no effect, since the default user has rules of its own", zap.Bool("needs_login", !own.Open()))
	}
	return s.Users.Replace(all), nil
}

// EnforceUsers closes the clients whose user is gone, or has lost a channel to which they subscribe or the
// command in which they wait on the leader. The result is closed once it has, which may take several holds of the lock.
func (s *State) EnforceUsers() <-chan error {
	if s.enforced == nil {
		s.enforced = make(chan error)
	}
	if !s.enforcing && !s.stopping {
		s.enforcing = true
		s.engine.helpers.Go(s.engine.closeForbidden)
	}
	return s.enforced
}

func (e *Engine) closeForbidden() {
	s := e.AcquireOrBusy()
	defer e.Release()
	for s.enforced != nil {
		done := s.enforced
		s.enforced = nil
		for _, c := range s.clients.All() {
			if s.forbids(c, e.YieldIfSpent) && !c.closing {
				s.Kill(c, ClosedForPermissions)
			}
			e.YieldIfSpent()
		}
		close(done)
	}
	s.enforcing = false
}

// EnforceUsersNow is EnforceUsers in one hold of the lock, for a transaction. It leaves out the client whose command is running.
func (s *State) EnforceUsersNow() {
	for _, c := range s.clients.All() {
		if c != s.current && s.Forbids(c) {
			s.Kill(c, ClosedForPermissions)
		}
	}
}

// Forbids reports whether EnforceUsers would close a client.
func (s *State) Forbids(c *Client) bool { return s.forbids(c, func() {}) }

// forbids calls step between two subscriptions.
func (s *State) forbids(c *Client, step func()) bool {
	if c.User.Rules.Unrestricted() || c.closing {
		return false
	}
	if c.User.Removed() || c.Link != nil && c.Link.WaitIsForbidden() || c.Browser != nil && c.Browser.Forbidden() {
		return true
	}
	for topic := range c.Subscriber.Topics() {
		s.budget.Charge(c.User.Rules.Patterns() * len(topic.Name))
		if !c.User.Rules.HasChannel([]byte(topic.Name), topic.Kind == gossip.Pattern) {
			return true
		}
		step()
	}
	return false
}
