package webhost

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// caller implements web.Caller, which describes the methods.
type caller struct {
	*Host
	user   *acl.User // guarded by the engine's lock
	remote string
}

// NeedsLogin implements web.Node.
func (h *Host) NeedsLogin() bool {
	s := h.engine.AcquireOrBusy()
	defer h.engine.Release()
	return !s.Users.Default.Rules.Open()
}

// LogIn implements web.Node.
func (h *Host) LogIn(given web.Credentials, remote string) web.Caller {
	c, name, password := &caller{Host: h, remote: remote}, []byte(given.User), []byte(given.Password)
	s := h.engine.AcquireOrBusy()
	defer h.engine.Release()
	if s.Users.Find(name) == nil {
		name = []byte(acl.DefaultName)
	}
	if c.user = s.Users.LogIn(name, password); c.user != nil {
		return c
	}
	if given != (web.Credentials{}) { // a browser first asks without any
		s.LogFailedLogin(name, remote, c.describe(), acl.AtTopLevel)
	}
	return nil
}

// describe stands in ACL LOG for the line of CLIENT LIST that a request lacks.
func (c *caller) describe() string { return "addr=" + c.remote + " lib-name=http" }

func (c *caller) May(command string) error {
	s := c.engine.AcquireOrBusy()
	defer c.engine.Release()
	return c.forbid(s, c.denial([]string{command}))
}

// denial checks a call under the lock.
func (c *caller) denial(call []string) acl.Denial {
	if c.user.Rules.Unrestricted() {
		return acl.Denial{}
	}
	args := make([][]byte, len(call))
	for i, word := range call {
		args[i] = []byte(word)
	}
	return c.options.Sessions.Table().Find(args[0]).Denial(c.user.Rules, args)
}

// streamDenial checks the calls that a stream stands for: those that subscribe or, for what came before it, HISTORY.
func (c *caller) streamDenial(asked web.Subscription, ofHistory bool) (denial acl.Denial) {
	ofChannels, ofPatterns := []string{"subscribe"}, []string{"psubscribe"}
	if ofHistory {
		ofChannels, ofPatterns = []string{"history", "$", "channels"}, []string{"history", "$", "patterns"}
	}
	if len(asked.Channels) > 0 {
		denial = c.denial(append(ofChannels, asked.Channels...))
	}
	if len(asked.Patterns) > 0 && denial.Reason == acl.Permitted {
		denial = c.denial(append(ofPatterns, asked.Patterns...))
	}
	return denial
}

// forbid logs a denial and returns its error, unless it is none.
func (c *caller) forbid(s *engine.State, denial acl.Denial) error {
	if denial.Reason == acl.Permitted {
		return nil
	}
	s.RecordDenial(acl.Event{Denial: denial, User: c.user.Name}, c.describe())
	return web.Forbidden(denial.Brief(c.user.Name))
}
