package sentinel

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// These leave room for every channel that Redis Sentinel publishes on.
const (
	maxSubscriptions = 64
	maxChannelBytes  = 128
)

// kind is what the names of the commands and replies for channels, or for patterns, begin with.
type kind string

const (
	channels kind = ""
	patterns kind = "p"
)

type subscription struct {
	kind kind
	name string
}

// onlyListens reports whether the client could not tell a reply from a message.
func (c *connection) onlyListens() bool { return c.version == resp.RESP2 && len(c.subscriptions) > 0 }

func (k kind) subscribe(c *connection, names []string) {
	all := slices.Clone(c.subscriptions)
	counts := make([]int, len(names))
	for i, name := range names {
		if s := (subscription{k, name}); !slices.Contains(all, s) {
			all = append(all, s)
		}
		if counts[i] = len(all); len(all) > maxSubscriptions || len(name) > maxChannelBytes {
			c.fail("ERR a Sentinel client may have %d subscriptions, with names of %d bytes at most", maxSubscriptions, maxChannelBytes)
			return
		}
	}
	c.subscriptions = all
	for i, name := range names {
		c.push(3)
		c.bulks(string(k)+"subscribe", name)
		c.integer(int64(counts[i]))
	}
	if c.readerDone == nil {
		c.readerDone = make(chan struct{})
		c.sent = c.server.watcher.latest.Load()
		c.following.Go(c.follow)
	}
}

func (k kind) unsubscribe(c *connection, names []string) {
	if len(names) == 0 {
		for _, s := range c.subscriptions {
			if s.kind == k {
				names = append(names, s.name)
			}
		}
	}
	for _, name := range names {
		c.subscriptions = slices.DeleteFunc(c.subscriptions, func(s subscription) bool { return s == subscription{k, name} })
		c.push(3)
		c.bulks(string(k)+"unsubscribe", name)
		c.integer(int64(len(c.subscriptions)))
	}
	if len(names) == 0 {
		c.push(3)
		c.bulks(string(k) + "unsubscribe")
		c.null()
		c.integer(int64(len(c.subscriptions)))
	}
}

// follow is the goroutine that sends the events of every later view. Once the reader is done it sends those
// that it still owes.
func (c *connection) follow() {
	for {
		v := c.sent
		select {
		case <-v.replaced:
		case <-c.readerDone:
			if v == c.server.watcher.latest.Load() {
				return
			}
			<-v.replaced
		}
		c.sent = v.next
		c.mu.Lock()
		for _, e := range c.sent.events {
			c.deliverLocked(e)
		}
		c.flushLocked()
		c.mu.Unlock()
	}
}

func (c *connection) deliverLocked(e event) {
	if slices.Contains(c.subscriptions, subscription{channels, e.channel}) {
		c.push(3)
		c.bulks("message", e.channel, e.text)
	}
	for _, s := range c.subscriptions {
		// Events are rare, and a compiled pattern would be most of an idle client's memory.
		if s.kind == patterns && pattern.Compile(s.name).MatchString(e.channel) {
			c.push(4)
			c.bulks("pmessage", s.name, e.channel, e.text)
		}
	}
	if len(c.out) >= maxPending {
		c.flushLocked()
	}
}
