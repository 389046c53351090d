package keys

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
)

const (
	blocks     = command.Blocking
	errNumKeys = "ERR numkeys should be greater than 0"
)

var keysBeforeTimeout = command.Keys{First: 1, Last: -2, Step: 1}

// popSource is the keys from which a command takes, and how long it waits for one of them.
type popSource struct {
	keys    [][]byte
	waits   bool
	timeout time.Duration
}

func (s *popSource) parseTimeout(c *command.Context, arg []byte) (ok bool) {
	s.waits = true
	s.timeout, ok = c.TimeoutSeconds(arg)
	return ok
}

// parseBlockingPop reads the arguments of BLPOP and its like: keys, then a timeout.
func parseBlockingPop(c *command.Context) (s popSource, ok bool) {
	last := len(c.Args) - 1
	s.keys = c.Args[1:last]
	ok = s.parseTimeout(c, c.Args[last])
	return s, ok
}

// multiPop is the arguments of LMPOP, ZMPOP and their blocking forms.
type multiPop struct {
	popSource
	fromLast bool // it takes from the tail, or the highest scores
	count    int64
}

// parseMultiPop is given the words for the two ends.
func parseMultiPop(c *command.Context, waits bool, first, last string) (p multiPop, ok bool) {
	args := c.Args[1:]
	if waits {
		args = args[1:]
	}
	n, ok := integerFrom(c, args[0], 1, errNumKeys)
	if !ok {
		return p, false
	}
	if n > int64(len(args)-2) {
		return p, c.Fail(command.ErrSyntax)
	}
	p.keys, p.count = args[1:1+n], 1
	p.fromLast, ok = either(c, args[1+n], first, last)
	if args = args[2+n:]; ok && len(args) >= 2 && command.Is(args[0], "count") {
		p.count, ok = integerFrom(c, args[1], 1, "ERR count should be greater than 0")
		args = args[2:]
	}
	ok = ok && (len(args) == 0 || c.Fail(command.ErrSyntax)) && (!waits || p.parseTimeout(c, c.Args[1]))
	return p, ok
}

// firstFilled opens the first of the keys that exists. If none does, it parks the client
// or calls none for the reply. It returns nil when the handler has nothing more to do.
func firstFilled[C any, P keyspace.Pointer[C]](c *command.Context, s popSource, kind keyspace.Type, none func()) (key []byte, collection P) {
	for _, key := range s.keys {
		switch collection = keyspace.Open[C, P](c.DB(), key, keyspace.ForWriting); {
		case collection != nil && collection.Len() > 0:
			return key, collection
		case collection == nil && !c.Client.Waited(): // a waiter ignores a key that has become another type
			c.Fail(errWrongType)
			return nil, nil
		}
	}
	if !s.waits || !c.Park(command.Wait{For: engine.KeyChange(kind, s.keys...), Timeout: s.timeout}) {
		none()
	}
	return nil, nil
}
