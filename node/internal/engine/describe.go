package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// Describe returns a client's line in CLIENT INFO. Parsers need all of Redis's
// fields, so those with no counterpart here are 0, and fd is -1.
func (s *State) Describe(c *Client) string {
	tracks := c.Tracking.Mode != TrackingOff
	_, local := c.socketPath()
	var flags []byte
	for i, set := range [...]bool{c.Monitoring(), c.Subscribed(), c.Multi != nil, c.Blocked(), c.Closing(), tracks, local, c.NoEvict, c.NoTouch} {
		if set {
			flags = append(flags, "OPxbctUeT"[i])
		}
	}
	now, last := time.Now(), "NULL"
	if c.LastCommand != nil {
		last = *c.LastCommand
	}
	queued, redirect := -1, -1
	if c.Multi != nil {
		queued = c.Multi.Len()
	}
	if tracks {
		redirect = 0
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=r cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.ID, c.Conn.RemoteAddr(), c.Conn.LocalAddr(), c.Name, c.created.before(now)/time.Second, c.lastActive.before(now)/time.Second,
		cmp.Or(string(flags), "N"), c.DB, c.Subscriber.Count(gossip.Channel), c.Subscriber.Count(gossip.Pattern), c.Subscriber.Count(gossip.Shard), queued,
		c.Input(), c.Multi.Bytes(), c.Out.Pending(), s.MemoryOf(c), last, c.User.Name, redirect, c.Out.Reply.Version(), c.Library.Name, c.Library.Version)
}
