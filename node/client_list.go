package node

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// clientFilter selects clients for CLIENT LIST and CLIENT KILL.
type clientFilter func(*client) bool

// selectClients returns the open clients that pass every filter, oldest first.
func (n *Node) selectClients(filters ...clientFilter) []*client {
	var selected []*client
	for _, c := range n.clients {
		if !c.gone() && !slices.ContainsFunc(filters, func(passes clientFilter) bool { return !passes(c) }) {
			selected = append(selected, c)
		}
	}
	slices.SortFunc(selected, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	return selected
}

// byType returns a filter, or else an error's text.
func byType(name []byte) (clientFilter, string) {
	switch {
	case is(name, "normal"), is(name, "pubsub"):
		subscribed := is(name, "pubsub")
		return func(c *client) bool { return c.subscribed() == subscribed }, ""
	case is(name, "master"), is(name, "replica"), is(name, "slave"):
		return func(*client) bool { return false }, ""
	}
	return nil, fmt.Sprintf("ERR Unknown client type '%s'", excerpt(name, maxQuoted))
}

// describe returns the client's line in CLIENT LIST. Parsers need all of Redis's
// fields, so those with no counterpart here are 0, and fd is -1.
func (c *client) describe() string {
	var flags []byte
	for _, f := range []struct {
		letter byte
		set    bool
	}{{'P', c.subscribed()}, {'x', c.transaction != nil}, {'b', c.blocked != nil || c.paused != nil}, {'c', c.closing}, {'t', c.tracking.mode != trackingOff}} {
		if f.set {
			flags = append(flags, f.letter)
		}
	}
	queued, lastCommand, redirect := -1, "NULL", -1
	if c.transaction != nil {
		queued = len(c.transaction.commands)
	}
	if c.lastCommand != nil {
		lastCommand = c.lastCommand.Name
	}
	if c.tracking.mode != trackingOff {
		redirect = 0
	}
	output := c.out.Pending()
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d "+
		"qbuf=%d qbuf-free=0 argv-mem=0 multi-mem=%d rbs=0 rbp=0 obl=0 oll=0 omem=%d tot-mem=%d events=r cmd=%s user=default redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), c.name, time.Since(c.created)/time.Second, time.Since(c.lastActive)/time.Second,
		cmp.Or(string(flags), "N"), c.db, c.subscriber.Count(gossip.Channel), c.subscriber.Count(gossip.Pattern), c.subscriber.Count(gossip.Shard), queued,
		c.unparsed, c.transaction.size(), output, output+int64(c.unparsed+c.transaction.size()), lastCommand, redirect, c.out.Version(), c.libName, c.libVersion)
}

func clientList(c *client, args [][]byte) {
	n := c.node
	var listed []*client
	switch {
	case len(args) == 2:
		listed = n.selectClients()
	case len(args) == 4 && is(args[2], "type"):
		filter, refusal := byType(args[3])
		if filter == nil {
			c.out.Error(refusal)
			return
		}
		listed = n.selectClients(filter)
	case len(args) > 3 && is(args[2], "id"):
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				c.out.Error("ERR Invalid client ID")
				return
			}
			if other := n.clients[id]; other != nil && !other.gone() {
				listed = append(listed, other)
			}
		}
	default:
		c.out.Error(errSyntax)
		return
	}
	var lines strings.Builder
	limit := int(n.config.ClientOutputBufferLimit.Normal.Hard)
	for _, other := range listed {
		// Repeated ids can ask for any amount. A reply past the limit closes the client unsent.
		if lines.WriteString(other.describe()); limit > 0 && lines.Len() > limit {
			break
		}
	}
	c.out.Verbatim(lines.String())
}

func clientKill(c *client, args [][]byte) {
	options, oldForm := args[2:], len(args) == 3
	if oldForm {
		options = [][]byte{[]byte("addr"), args[2], []byte("skipme"), []byte("no")}
	}
	filters, refusal := c.killFilters(options)
	if refusal != "" {
		c.out.Error(refusal)
		return
	}
	victims := c.node.selectClients(filters...)
	switch {
	case !oldForm:
		c.out.Int(int64(len(victims)))
	case len(victims) == 0:
		c.out.Error("ERR No such client")
	default:
		c.out.OK()
	}
	for _, victim := range victims {
		if victim.count(closedByKill); victim == c {
			c.closing = true // its goroutine finishes it after this reply
		} else {
			victim.abort()
		}
	}
}

// killFilters reads the options of CLIENT KILL. The last of a kind counts.
func (c *client) killFilters(options [][]byte) (filters []clientFilter, refusal string) {
	byOption := map[string]clientFilter{"skipme": func(other *client) bool { return other != c }}
	for ; len(options) > 0; options = options[2:] {
		if len(options) == 1 {
			return nil, errSyntax
		}
		option, value := strings.ToLower(string(options[0])), options[1]
		var filter clientFilter
		switch option {
		case "id":
			id, ok := resp.ParseInt(value)
			if !ok || id < 1 {
				return nil, "ERR client-id should be greater than 0"
			}
			filter = func(other *client) bool { return other.id == id }
		case "type":
			if filter, refusal = byType(value); filter == nil {
				return nil, refusal
			}
		case "addr":
			filter = func(other *client) bool { return other.socket.RemoteAddr().String() == string(value) }
		case "laddr":
			filter = func(other *client) bool { return other.socket.LocalAddr().String() == string(value) }
		case "user":
			if string(value) != "default" {
				return nil, fmt.Sprintf("ERR No such user '%s'", excerpt(value, maxQuoted))
			}
			continue
		case "skipme":
			if !is(value, "yes") && !is(value, "no") {
				return nil, errSyntax
			}
			filter = func(other *client) bool { return other != c || is(value, "no") }
		default:
			return nil, errSyntax
		}
		byOption[option] = filter
	}
	return slices.Collect(maps.Values(byOption)), ""
}
