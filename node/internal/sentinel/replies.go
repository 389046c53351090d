package sentinel

import (
	"fmt"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// These add to a connection's output, and need its lock.

func (c *connection) status(text string) { c.out = resp.AppendStatus(c.out, text) }
func (c *connection) integer(n int64)    { c.out = resp.AppendInt(c.out, n) }
func (c *connection) array(size int)     { c.out = resp.AppendArray(c.out, size) }
func (c *connection) push(size int)      { c.out = resp.AppendPush(c.out, c.version, size) }
func (c *connection) null()              { c.out = resp.AppendNull(c.out, c.version) }

func (c *connection) fail(format string, args ...any) {
	c.out = resp.AppendError(c.out, fmt.Sprintf(format, args...))
}

func (c *connection) bulks(values ...string) {
	for _, value := range values {
		c.out = resp.AppendBulkString(c.out, value)
	}
}

// fields adds a map of names and values, given in turn.
func (c *connection) fields(pairs []string) {
	c.out = resp.AppendMap(c.out, c.version, len(pairs)/2)
	c.bulks(pairs...)
}
