package webhost

import (
	"github.com/grapevine-pubsub/grapevine/internal/token"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/presence"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

// caller implements web.Caller, which describes the methods.
type caller struct {
	*Host
	identity     browser.Identity
	gavePassword bool
	remote       string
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
	if user := s.Users.LogIn(name, password); user != nil {
		c.identity.User, c.gavePassword = user, !user.Rules.NoPassword()
		return c
	}
	if given != (web.Credentials{}) { // a browser first asks without any
		s.LogFailedLogin(name, remote, c.describe(), acl.AtTopLevel)
	}
	return nil
}

// describe stands in ACL LOG for the line of CLIENT LIST that a request lacks.
func (c *caller) describe() string { return "addr=" + c.remote + " lib-name=http" }

// Admit implements web.Node.
func (h *Host) Admit(grant *token.Grant, remote string) web.Caller {
	return &caller{Host: h, identity: browser.Identity{Grant: grant}, remote: remote}
}

func (c *caller) Identity() browser.Identity { return c.identity }
func (c *caller) GavePassword() bool         { return c.gavePassword }

func (c *caller) May(command string) (err error) {
	c.engine.DoOrBusy(func(s *engine.State) { err = c.permit(s, []byte(command)) })
	return err
}

func (c *caller) Members(channel string) (members presence.Members, err error) {
	grant := c.identity.Grant
	if grant != nil && !grant.MaySubscribe(channel) {
		return members, browser.NotCovered("subscribe to", channel)
	}
	s := c.engine.AcquireOrBusy()
	defer c.engine.Release()
	if grant == nil {
		err = c.permit(s, []byte("presence"), []byte(channel))
	}
	return s.Members(channel), err
}

// permit checks a user's call, and logs a denial.
func (c *caller) permit(s *engine.State, args ...[]byte) error {
	user := c.identity.User
	if user.Rules.Unrestricted() {
		return nil
	}
	denial := c.options.Sessions.Table().Find(args[0]).Denial(user.Rules, args)
	if denial.Reason == acl.Permitted {
		return nil
	}
	s.RecordDenial(acl.Event{Denial: denial, User: user.Name}, c.describe())
	return &browser.Error{Code: browser.Forbidden, Message: denial.Brief(user.Name)}
}
