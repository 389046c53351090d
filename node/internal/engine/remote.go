package engine

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
)

// Remote is the leader's side of a connection to any node. Its Client has no Conn, is not among the node's
// clients, and uses no more of its outbox than the reply.
type Remote interface {
	// Resumer is also called when the command's timeout has passed.
	Resumer
	// Publish takes a message that the connection's own node is to send, and Push a frame for the client. Both copy.
	Publish(gossip.Message)
	Push(frame []byte)
	// HungUp is that of Conn.
	HungUp() bool
	// Waited is the part of the command's timeout that passed before it got here.
	Waited() time.Duration
	// Origin names the connection's own node.
	Origin() string
	// Denied takes what a script was refused, for the ACL LOG of that node.
	Denied(acl.Denial)
}

// NewRemoteClient returns the client of a Remote. State.CloseRemote must follow.
func NewRemoteClient(r Remote) *Client {
	return &Client{origin: &clientOrigin{remote: r}, resumer: r, Authenticated: true, Library: &noLibrary}
}

// Withdraw ends a remote client's wait, if it is in one, without running its command.
func (s *State) Withdraw(c *Client) {
	if c.parked != nil {
		s.unpark(c)
	}
}

// CloseRemote drops what a remote client holds, and leaves to housekeeping what the budget does not cover.
func (s *State) CloseRemote(c *Client) {
	s.Withdraw(c)
	for s.ReleaseStep(c) {
		if s.budget.Spent() {
			s.closedRemotes = append(s.closedRemotes, c)
			return
		}
	}
}

func (e *Engine) releaseRemotes(s *State) {
	closed := s.closedRemotes
	s.closedRemotes = nil
	for _, c := range closed {
		for !s.stopping && s.ReleaseStep(c) {
			e.YieldIfSpent()
		}
	}
}
