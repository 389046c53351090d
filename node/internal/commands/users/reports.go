package users

import (
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/acl"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
)

func whoAmI(c *command.Context) { c.Reply.BulkString(c.Client.User.Name) }

func names(c *command.Context) { c.Reply.Strings(c.State.Users.Definitions().Names()) }

func list(c *command.Context) { c.Reply.Strings(c.State.Users.Definitions().Lines()) }

func getUser(c *command.Context) {
	user, w := c.State.Users.Find(c.Args[2]), c.Reply
	if user == nil {
		w.Null()
		return
	}
	w.Map(6)
	w.BulkString("flags")
	flags := user.Rules.Flags()
	w.Set(len(flags))
	for _, flag := range flags {
		w.BulkString(flag)
	}
	w.BulkString("passwords")
	w.Strings(user.Rules.PasswordHashes())
	selectors := user.Rules.Selectors()
	writeSelector(w, &selectors[0])
	w.BulkString("selectors")
	w.Array(len(selectors) - 1)
	for i := 1; i < len(selectors); i++ {
		w.Map(3)
		writeSelector(w, &selectors[i])
	}
}

func writeSelector(w *reply.Writer, s *acl.Selector) {
	w.TextField("commands", s.Commands())
	w.TextField("keys", s.Keys())
	w.TextField("channels", s.Channels())
}

func categories(c *command.Context) {
	if len(c.Args) == 2 {
		c.Reply.Strings(acl.AllCategories.Names())
		return
	}
	name := command.Excerpt(c.Args[2])
	switch wanted := acl.CategoryNamed(string(name)); {
	case len(c.Args) > 3:
		refuseArguments(c)
	case wanted == 0:
		c.Failf("ERR Unknown category '%s'", name)
	default:
		var found []string
		for _, spec := range c.Table.All() {
			if spec.Categories&wanted != 0 {
				found = append(found, spec.Name)
			}
		}
		c.Reply.Strings(found)
	}
}

func dryRun(c *command.Context) {
	user, call := c.State.Users.Find(c.Args[2]), c.Args[3:]
	switch spec, _ := c.Table.Resolve(call); {
	case user == nil:
		c.Failf("ERR User '%s' not found", command.Excerpt(c.Args[2]))
	case spec == nil:
		c.Failf("ERR Command '%s' not found", command.Excerpt(call[0]))
	case !spec.Accepts(len(call)):
		c.Fail(command.ErrArity(spec.Name))
	default:
		if denial := spec.Denial(user.Rules, call); denial.Reason == acl.Permitted {
			c.Reply.OK()
		} else {
			c.Reply.BulkString(denial.Full(user.Name))
		}
	}
}

func log(c *command.Context) {
	count := int64(10)
	switch {
	case len(c.Args) > 3:
		refuseArguments(c)
		return
	case len(c.Args) == 3 && command.Is(c.Args[2], "reset"):
		c.State.Denials.Reset()
		c.State.Logger().Info("ACL LOG cleared", c.State.Who(c.Client)...)
		c.Reply.OK()
		return
	case len(c.Args) == 3:
		var ok bool
		if count, ok = c.Integer(c.Args[2]); !ok {
			return
		}
	}
	entries, w := c.State.Denials.Newest(count), c.Reply
	w.Array(len(entries))
	for _, e := range entries {
		w.Map(10)
		w.IntField("count", e.Count)
		w.TextField("reason", e.Reason.String())
		w.TextField("context", e.Place.String())
		w.TextField("object", e.Object)
		w.TextField("username", e.User)
		w.BulkString("age-seconds")
		w.Double(float64(time.Since(e.Updated).Milliseconds()) / 1000)
		w.TextField("client-info", e.Client)
		w.IntField("entry-id", e.ID)
		w.IntField("timestamp-created", e.Created.UnixMilli())
		w.IntField("timestamp-last-updated", e.Updated.UnixMilli())
	}
}
