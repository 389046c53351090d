package connection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// clientFilter selects clients for CLIENT LIST and CLIENT KILL.
type clientFilter func(*engine.Client) bool

// selectClients returns the open clients that pass every filter, oldest first.
func selectClients(state *engine.State, filters ...clientFilter) []*engine.Client {
	var selected []*engine.Client
	for c := range state.Clients() {
		if !slices.ContainsFunc(filters, func(passes clientFilter) bool { return !passes(c) }) {
			selected = append(selected, c)
		}
	}
	slices.SortFunc(selected, func(a, b *engine.Client) int { return cmp.Compare(a.ID, b.ID) })
	return selected
}

// byType returns a filter, or else an error's text.
func byType(name []byte) (clientFilter, string) {
	switch {
	case command.Is(name, "normal"), command.Is(name, "pubsub"):
		subscribed := command.Is(name, "pubsub")
		return func(c *engine.Client) bool { return c.Subscribed() == subscribed }, ""
	case command.Is(name, "master"), command.Is(name, "replica"), command.Is(name, "slave"):
		return func(*engine.Client) bool { return false }, ""
	}
	return nil, fmt.Sprintf("ERR Unknown client type '%s'", command.Excerpt(name))
}

// listLine adds the totals to State.Describe. CLIENT INFO goes without them, as in Redis 7.2, since go-redis
// parses that reply, and its older versions fail on a field that they do not know.
func listLine(state *engine.State, c *engine.Client) string {
	return fmt.Sprintf("%s tot-net-in=%d tot-net-out=%d tot-cmds=%d messages-published=%d messages-received=%d\n",
		strings.TrimSuffix(state.Describe(c), "\n"), c.Totals.Input, c.Conn.Written(), c.Totals.Commands, c.Totals.Published, c.Out.MessagesTaken())
}

func clientList(c *command.Context) {
	var listed []*engine.Client
	switch {
	case len(c.Args) == 2:
		listed = selectClients(c.State)
	case len(c.Args) == 4 && command.Is(c.Args[2], "type"):
		filter, refusal := byType(c.Args[3])
		if filter == nil {
			c.Fail(refusal)
			return
		}
		listed = selectClients(c.State, filter)
	case len(c.Args) > 3 && command.Is(c.Args[2], "id"):
		for _, arg := range c.Args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				c.Fail("ERR Invalid client ID")
				return
			}
			if other := c.State.Client(id); other != nil {
				listed = append(listed, other)
			}
		}
	default:
		c.Fail(command.ErrSyntax)
		return
	}
	if !c.Reply.Discarding() {
		replyClients(c, listed)
	}
}

// replyClients measures the list before it builds it, since repeated ids can ask for
// any amount. One that is past a limit on output closes the client unsent.
func replyClients(c *command.Context, listed []*engine.Client) {
	settings := c.State.Settings()
	lines, described, size := make([]string, len(listed)), map[*engine.Client]string{}, int64(0)
	for i, other := range listed {
		if lines[i] = described[other]; lines[i] == "" {
			lines[i] = listLine(c.State, other)
			described[other] = lines[i]
		}
		size += int64(len(lines[i]))
		if limit := settings.MaxClientMemory; limit > 0 && size > limit {
			c.Reply.Stop()
			return
		}
		if limit := settings.Replies.Hard; limit > 0 && size > limit {
			break // the lines so far are enough for the outbox to find the breach
		}
	}
	c.Reply.Verbatim(strings.Join(lines, ""))
}

func clientKill(c *command.Context) {
	options, oldForm := c.Args[2:], len(c.Args) == 3
	if oldForm {
		options = [][]byte{[]byte("addr"), c.Args[2], []byte("skipme"), []byte("no")}
	}
	filters, refusal := killFilters(c, options)
	if refusal != "" {
		c.Fail(refusal)
		return
	}
	matched := selectClients(c.State, filters...)
	switch {
	case !oldForm:
		c.Reply.Int(int64(len(matched)))
	case len(matched) == 0:
		c.Fail("ERR No such client")
	default:
		c.Reply.OK()
	}
	for _, other := range matched {
		if other == c.Client {
			c.State.DismissAfterCommand(other, engine.ClosedByKill)
		} else {
			c.State.Kill(other, engine.ClosedByKill)
		}
	}
}

// killFilters reads the options of CLIENT KILL. The last of a kind counts.
func killFilters(c *command.Context, options [][]byte) (filters []clientFilter, refusal string) {
	byOption := map[string]clientFilter{"skipme": func(other *engine.Client) bool { return other != c.Client }}
	for ; len(options) > 0; options = options[2:] {
		if len(options) == 1 {
			return nil, command.ErrSyntax
		}
		option, value := strings.ToLower(string(options[0])), options[1]
		var filter clientFilter
		switch option {
		case "id":
			id, ok := resp.ParseInt(value)
			if !ok || id < 1 {
				return nil, "ERR client-id should be greater than 0"
			}
			filter = func(other *engine.Client) bool { return other.ID == id }
		case "type":
			if filter, refusal = byType(value); filter == nil {
				return nil, refusal
			}
		case "addr":
			filter = func(other *engine.Client) bool { return other.Conn.RemoteAddr().String() == string(value) }
		case "laddr":
			filter = func(other *engine.Client) bool { return other.Conn.LocalAddr().String() == string(value) }
		case "user":
			user := c.State.Users.Find(value)
			if user == nil {
				return nil, fmt.Sprintf("ERR No such user '%s'", command.Excerpt(value))
			}
			filter = func(other *engine.Client) bool { return other.User == user }
		case "skipme":
			if !command.Is(value, "yes") && !command.Is(value, "no") {
				return nil, command.ErrSyntax
			}
			filter = func(other *engine.Client) bool { return other != c.Client || command.Is(value, "no") }
		default:
			return nil, command.ErrSyntax
		}
		byOption[option] = filter
	}
	return slices.Collect(maps.Values(byOption)), ""
}
