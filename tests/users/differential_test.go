package users

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random rules and commands")
	rounds = flag.Int("rounds", 200, "sets of rules to compare with redis-server")
)

// categoriesOf returns the ACL categories of each command and subcommand.
func categoriesOf(c *redistest.Client) map[string][]string {
	all := map[string][]string{}
	for _, parent := range c.Do("COMMAND").Items {
		for _, command := range append([]redistest.Frame{parent}, parent.Items[9].Items...) {
			names := []string{}
			for _, category := range command.Items[6].Items {
				names = append(names, category.Text)
			}
			all[command.Items[0].Text] = names
		}
	}
	return all
}

// onlySlow lists the commands that have no category but @fast or @slow, as in Redis. Any other needs one, or no rule
// on categories could tell it from these.
var onlySlow = strings.Fields("time cluster function acl|cat acl|whoami acl|genpass memory|stats memory|doctor memory|purge memory|malloc-stats")

func TestEveryCommandHasACategory(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	all := categoriesOf(c)
	for name, categories := range all {
		_, hasSubcommands := all[name+"|help"]
		if slices.Contains(categories, "@fast") == slices.Contains(categories, "@slow") {
			t.Errorf("%s must be either fast or slow: %v", name, categories)
		}
		if len(categories) < 2 && !hasSubcommands && !strings.HasSuffix(name, "|help") && !slices.Contains(onlySlow, name) {
			t.Errorf("%s has no category; give it one with command.InCategories", name)
		}
		for _, category := range categories {
			if !slices.ContainsFunc(c.Do("ACL", "CAT", category[1:]).Items, func(f redistest.Frame) bool { return f.Text == name }) {
				t.Errorf("ACL CAT %s lacks %s", category[1:], name)
			}
		}
	}
}

func TestCategoriesAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	redis, node := redistest.Dial(t, redistest.StartRedis(t)), nodetest.Start(t).Dial()
	node.Check(say(redis, "ACL CAT").String(), "ACL", "CAT")
	ours := categoriesOf(node)
	for name, want := range categoriesOf(redis) {
		if got, has := ours[name]; has && !slices.Equal(got, want) && name != "function" {
			t.Errorf("%s is in %v, and in Redis in %v", name, got, want)
		}
		// Rules that were written for Redis must load.
		check(node, "ACL SETUSER u reset +"+name+" -"+name, "+OK")
	}
}

// otherCalls are those that package keytest does not make. KEY and CHANNEL stand for random names.
var otherCalls = strings.Split("PUBLISH CHANNEL m,SPUBLISH CHANNEL m,SUBSCRIBE CHANNEL CHANNEL,SSUBSCRIBE CHANNEL,PSUBSCRIBE CHANNEL,"+
	"PSUBSCRIBE CHANNEL CHANNEL,UNSUBSCRIBE CHANNEL,SUNSUBSCRIBE CHANNEL,PUBSUB NUMSUB CHANNEL,PUBSUB CHANNELS,WATCH KEY KEY,MULTI,EXEC,"+
	"EVAL x 2 KEY KEY,EVAL_RO x 1 KEY,EVALSHA x 0 KEY,SCRIPT FLUSH,PING,AUTH x,HELLO,RESET,QUIT,SELECT 0,SELECT 1,CLIENT LIST,CLIENT ID,CLIENT HELP,"+
	"CONFIG GET x,CONFIG SET x y,ACL WHOAMI,ACL LIST,INFO,ROLE,COMMAND,COMMAND COUNT,SAVE,SHUTDOWN,OBJECT FREQ KEY,OBJECT HELP,WAIT 0 0,TIME", ",")

type ruleMaker struct {
	*rand.Rand
	keys       *keytest.Generator
	commands   []string
	categories []string
}

func (m *ruleMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *ruleMaker) channel() string {
	return m.pick("news", "news.a", "news.b", "n", "chat:1", "", "news.*", "*", "n?ws", "chat:[0-9]")
}

func (m *ruleMaker) permission() string {
	switch n := m.IntN(100); {
	case n < 25:
		return m.pick("+", "+", "-") + "@" + m.pick(m.categories...)
	case n < 40:
		return m.pick("+", "-") + m.pick(m.commands...)
	case n < 70:
		return m.pick("~", "~", "%R~", "%W~", "%rw~", "%WR~") + m.pick("*1", "*2", "s*", "?ist?", "[hz]*", "[^s]*", "*t*", "string1", "list2", "*", "h\\ash1")
	case n < 85:
		return "&" + m.channel()
	case n < 98:
		return m.pick("+@all", "+@ALL", "allcommands", "-@all", "nocommands", "allkeys", "resetkeys", "allchannels", "RESETCHANNELS", "+select|0", "+ping|x", "+GET|String1")
	}
	return m.pick("+nosuch", "-@nosuch", "bogus", "%X~k", "-select|0", "+config|nosuch", "+config|get|x", "+select|", "#abc", "<absent")
}

func (m *ruleMaker) rules() (words []string) {
	if m.IntN(3) > 0 {
		words = []string{"reset", "on", ">pw", m.pick("+@all", "+@all", "+@write", "+@read")}
	}
	for range 1 + m.IntN(7) {
		switch m.IntN(12) {
		case 0:
			words = append(words, "("+m.pick("+@all", "+@read")+" "+m.permission()+" "+m.permission()+")")
		case 1:
			words = append(words, "(+@all", m.permission(), m.permission()+")")
		case 2:
			words = append(words, m.pick("clearselectors", ">other", "<other", "sanitize-payload"))
		default:
			words = append(words, m.permission())
		}
	}
	if m.IntN(50) == 0 {
		words = append(words, m.pick("(~k", "(on)"))
	}
	return words
}

func (m *ruleMaker) otherCall() []string {
	args := strings.Fields(m.pick(otherCalls...))
	for i, arg := range args {
		switch arg {
		case "KEY":
			args[i] = m.keys.Key()
		case "CHANNEL":
			args[i] = m.channel()
		}
	}
	return args
}

var (
	// These leave out what Redis 7.0 and 7.2 word differently.
	dryRunReason = regexp.MustCompile(`(?s)no permissions to .*`)
	deniedThing  = regexp.MustCompile(`(?s)^(NOPERM|ERR ACL failure|ERR The user executing the script).*?(command|key|channel)|^ERR (BY|GET) option of SORT denied`)
)

// verdict reduces the reply to a command that was really sent to "", or what kind of thing was refused.
func verdict(reply redistest.Frame) string {
	if found := deniedThing.FindStringSubmatch(reply.Text); reply.IsError("") && found != nil {
		if strings.Contains(reply.Text, "to run the '") {
			return "command"
		}
		return found[2] + found[3]
	}
	return ""
}

// keysIn returns the keys of a call in order, or nil if its arguments are too wrong to tell.
func keysIn(c *redistest.Client, call []string) []string {
	reply, keys := c.Do(append([]string{"COMMAND", "GETKEYS"}, call...)...), []string{}
	if reply.IsError("ERR Invalid arguments") {
		return nil
	}
	for _, key := range reply.Items {
		keys = append(keys, key.Text)
	}
	slices.Sort(keys)
	return keys
}

func TestVerdictsAreThoseOfRedis(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		compareVerdicts(t, nodetest.Start(t), *rounds)
	})
	t.Run("through a gateway", func(t *testing.T) {
		t.Parallel()
		compareVerdicts(t, nodetest.Shared(t, 4)[3], *rounds/4)
	})
}

func compareVerdicts(t *testing.T, n *nodetest.Node, rounds int) {
	addr := redistest.StartRedis(t)
	redis, node := redistest.Dial(t, addr), n.Dial()
	m := &ruleMaker{Rand: rand.New(rand.NewPCG(*seed, 0)), keys: keytest.NewGenerator(*seed, keytest.Families()...)}
	ours := categoriesOf(node)
	for name := range categoriesOf(redis) {
		if ours[name] != nil {
			m.commands = append(m.commands, name)
		}
	}
	slices.Sort(m.commands)
	for _, category := range say(redis, "ACL CAT").Items {
		m.categories = append(m.categories, category.Text)
	}
	check(redis, "ACL SETUSER u on >pw", "+OK")
	inRedis, inNode := redistest.Dial(t, addr), logIn(n, "u", "")
	check(inRedis, "AUTH u pw", "+OK")

	seen := map[string]int{}
	for range rounds {
		change := append([]string{"ACL", "SETUSER", "u"}, m.rules()...)
		node.Check(redis.Do(change...).String(), change...)
		theirs, mine := say(redis, "ACL GETUSER u"), say(node, "ACL GETUSER u")
		for _, field := range []string{"keys", "channels", "passwords"} {
			if got, want := mine.Field(field).String(), theirs.Field(field).String(); got != want {
				t.Fatalf("after %q, the %s are %s, and in Redis %s", change, field, got, want)
			}
		}
		differ := func(call []string, got, want redistest.Frame) {
			t.Helper()
			t.Fatalf("%q\nfor %s\ngot  %s\nwant %s", call, mine, got, want)
		}
		for i := range 40 {
			call, runs := m.keys.Next(), i%4 != 0
			if !runs {
				call = m.otherCall()
			}
			if len(call) == 2 && strings.EqualFold(call[0], "pfmerge") {
				continue // Redis 7.0 overlooks this key, and lets anybody write to it
			}
			// Where a count of keys is wrong, the two guess at different keys. That is harmless if nobody can run the call.
			if keys := keysIn(redis, call); runs && (keys == nil || !slices.Equal(keys, keysIn(node, call))) {
				if got, want := node.Do(call...), redis.Do(call...); !got.IsError("") || !want.IsError("") {
					differ(call, got, want)
				}
				continue
			}
			dry := append([]string{"ACL", "DRYRUN", "u"}, call...)
			if got, want := node.Do(dry...), redis.Do(dry...); got.IsError("") != want.IsError("") || dryRunReason.FindString(got.Text) != dryRunReason.FindString(want.Text) {
				differ(dry, got, want)
			}
			if i%4 == 1 {
				call = append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, call...)
			}
			if runs {
				got, want := inNode.Do(call...), inRedis.Do(call...)
				if want.IsError("ERR This Redis command is not allowed from script") {
					continue // 7.2 lets a script try a blocking pop
				}
				if seen[verdict(want)]++; verdict(got) != verdict(want) {
					differ(call, got, want)
				}
			}
		}
	}
	t.Log(seen)
	if seen[""] < rounds || seen["command"] < rounds || seen["key"] < rounds {
		t.Errorf("the verdicts are too much alike to show anything: %v", seen)
	}
}
