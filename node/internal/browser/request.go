package browser

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/history"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// Op is what a request asks for.
type Op uint8

// The operations.
const (
	// Ping does nothing. Its reply has a cursor if one is good for all subscriptions.
	Ping Op = iota
	// Refresh replaces the token.
	Refresh
	Subscribe
	Unsubscribe
	Publish
)

// Request is one request of a browser. The transport must not change it once it has been submitted.
type Request struct {
	// ID is JSON that the reply repeats.
	ID []byte
	Op Op
	// Size is its bytes as they arrived.
	Size int
	// Refusal, unless nil, is the reply, and nothing is done.
	Refusal *Error

	Grant *token.Grant // of Refresh
	// Lifetime asks how long Grant has left, which a page cannot tell by a clock that may be wrong.
	Lifetime bool

	// Of Subscribe and Unsubscribe.
	Channels, Patterns []string
	// Cursor is where kept messages start. If it is empty or $ they start with the Last so many.
	Cursor   string
	Last     int
	Presence bool

	Channel, Payload []byte // of Publish

	// Set by Submit.
	topics []gossip.Topic
	from   history.Cursor

	args [3][]byte // of the command that a Publish runs
}

// Code is the kind of a refusal.
type Code string

// The codes.
const (
	BadRequest   Code = "bad_request"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	Limit        Code = "limit"
	RateLimited  Code = "rate_limited"
	Unavailable  Code = "unavailable"
)

// Error is a refusal.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Passing means that a limit may allow the same request later.
	Passing bool `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Refuse returns an error with a formatted message.
func Refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ErrNotReady refuses a request to a node that is not serving clients.
var ErrNotReady = Refuse(Unavailable, "the node is starting or stopping")

// errorOfReply blames the request for ERR and NOPERM. Other codes name a state of the node.
func errorOfReply(reply string) *Error {
	if cause, found := strings.CutPrefix(reply, "ERR "); found {
		return &Error{Code: BadRequest, Message: cause}
	}
	if cause, found := strings.CutPrefix(reply, "NOPERM "); found {
		return &Error{Code: Forbidden, Message: cause}
	}
	return &Error{Code: Unavailable, Message: reply}
}

// names is some topics as the protocol lists them.
type names struct {
	Channels []string `json:"channels,omitempty"`
	Patterns []string `json:"patterns,omitempty"`
}

func (n *names) add(topic gossip.Topic) {
	if topic.Kind == gossip.Pattern {
		n.Patterns = append(n.Patterns, topic.Name)
	} else {
		n.Channels = append(n.Channels, topic.Name)
	}
}

// command returns the arguments of a command on names, or nil if there are none.
func command(names []string, words ...string) (args [][]byte) {
	if len(names) == 0 {
		return nil
	}
	args = make([][]byte, 0, len(words)+len(names))
	for _, list := range [...][]string{words, names} {
		for _, word := range list {
			args = append(args, []byte(word))
		}
	}
	return args
}
