package node_test

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkDialogues sends each dialogue, inline commands with "; " between them, on
// a new connection to a node and to Redis, in both protocols if it can choose.
func checkDialogues(t *testing.T, password string, dialogues ...string) {
	t.Helper()
	redis, n := redistest.StartRedis(t, "--requirepass", password), nodetest.Start(t, "requirepass", password)
	for _, dialogue := range dialogues {
		for _, opening := range []string{"", "HELLO 3; "} {
			input := []byte(strings.ReplaceAll(opening+dialogue, "; ", "\r\n") + "\r\n")
			got := canonicalFrames(framesUntilClosed(t, n.Dial(), input))
			want := canonicalFrames(framesUntilClosed(t, redistest.Dial(t, redis), input))
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%.200s\ngot  %s\nwant %s", opening+dialogue, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
				break
			}
		}
	}
}

func TestConnectionCommandsAnswerAsRedis(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 200)
	checkDialogues(t, "",
		`PING; pInG a; PING a b; ECHO ""; ECHO "\x00\xff\r\n"; ECHO; ECHO a b`,
		"QUIT; PING", "QUIT now; PING", "TIME now; ROLE now; ROLE",
		"CLUSTER SLOTS; CLUSTER INFO; cluster shards; CLUSTER NODES; CLUSTER",
		`NOPE; NOPE a b; "" a; "a\r\nb" "c\nd"; "a\x00b" "c\x00d" e; client|id; `+long+" "+long+"; NOPE "+strings.Repeat("abcdefg ", 30),
		"HELLO; HELLO 2; HELLO 3; HELLO; HELLO 1; HELLO 4; HELLO x; HELLO 03; HELLO -1; HELLO 99999999999999999999",
		"HELLO 3 AUTH; HELLO 3 AUTH default; HELLO 3 SETNAME; HELLO 3 nope; HELLO AUTH default x; CLIENT GETNAME",
		`HELLO 3 AUTH default any SETNAME me; CLIENT GETNAME; HELLO 2 setname "a b"; CLIENT GETNAME; HELLO 2 SETNAME ""; CLIENT GETNAME`,
		"HELLO 3 AUTH other any; CLIENT GETNAME",
		"AUTH x; AUTH default x; AUTH other x; AUTH a b c; AUTH",
		"CLIENT SETNAME me; SELECT 1; SET k v; SUBSCRIBE a; RESET; CLIENT GETNAME; GET k; PUBSUB NUMSUB a; RESET x",
		"MULTI; PING; RESET; EXEC", "MULTI; QUIT; PING",
		"SUBSCRIBE c; PUBLISH other x; PING hi; PING; CLIENT ID x; PUBSUB NUMPAT; NOPE; GET k; ECHO; UNSUBSCRIBE; PING",
		"UNSUBSCRIBE; PUNSUBSCRIBE; SUNSUBSCRIBE; DISCARD; UNWATCH",
		"PUBSUB; PUBSUB nope; PUBSUB HELP me; PUBSUB channels a b; PUBSUB SHARDCHANNELS a b; PUBSUB NUMSUB; PUBSUB NUMPAT a",
	)
}

func TestAuthAnswersAsRedis(t *testing.T) {
	t.Parallel()
	checkDialogues(t, "sesame",
		"PING; SUBSCRIBE a; PUBLISH a b; NOPE; GET; CLIENT ID; CLIENT NOPE; MULTI; EXEC; HELLO; HELLO 2; RESET; QUIT",
		`AUTH wrong; AUTH ""; AUTH SESAME; AUTH sesam; AUTH "sesame\x00"; PING; AUTH sesame; PING; AUTH wrong; PING`,
		"AUTH other sesame; AUTH DEFAULT sesame; AUTH default wrong; AUTH default sesame; PING; RESET; PING",
		"HELLO 3 AUTH default wrong; PING; HELLO 3 SETNAME me; HELLO 3 AUTH default sesame SETNAME you; CLIENT GETNAME",
		"HELLO 2 SETNAME me AUTH default sesame; CLIENT GETNAME",
		"*11", "*2; $4; AUTH; $16385",
		"AUTH sesame; *11; "+strings.Repeat("$1; a; ", 11),
		`AUTH sesame; CONFIG GET requirepass; CONFIG SET requirepass " new "; PING; AUTH new; AUTH " new "; CONFIG SET requirepass sesame`,
	)
}

func TestClientCommandsAnswerAsRedis(t *testing.T) {
	t.Parallel()
	checkDialogues(t, "",
		"CLIENT; CLIENT nope; CLIENT ID x; CLIENT INFO x; CLIENT HELP x; CLIENT MAINT_NOTIFICATIONS ON",
		`CLIENT GETNAME; CLIENT SETNAME a; client getname; CLIENT SETNAME "a b"; CLIENT SETNAME "\xff"; CLIENT GETNAME; CLIENT SETNAME ""; CLIENT GETNAME; CLIENT SETNAME`,
		"CLIENT LIST x; CLIENT LIST TYPE; CLIENT LIST TYPE nope; CLIENT LIST TYPE master; CLIENT LIST TYPE PUBSUB; CLIENT LIST ID; CLIENT LIST ID x; CLIENT LIST ID 99999 -1",
		"CLIENT KILL; CLIENT KILL 127.0.0.1:1; CLIENT KILL ID 0; CLIENT KILL ID x; CLIENT KILL ID 99999; CLIENT KILL TYPE nope; CLIENT KILL TYPE slave",
		"CLIENT KILL USER nobody; CLIENT KILL SKIPME maybe; CLIENT KILL ADDR a b; CLIENT KILL nope x; CLIENT KILL LADDR x; CLIENT KILL USER default; PING",
		"CLIENT KILL SKIPME no; PING",
		"CLIENT REPLY OFF; PING 1; NOPE; CLIENT REPLY SKIP; PING 2; PING 3; CLIENT REPLY ON; PING 4; CLIENT REPLY x; CLIENT REPLY",
		"CLIENT REPLY SKIP; PING 1; PING 2; CLIENT REPLY SKIP; CLIENT REPLY SKIP; PING 3; PING 4; CLIENT REPLY SKIP; CLIENT REPLY ON; PING 5",
		"CLIENT REPLY SKIP; ; PING 1; CLIENT REPLY SKIP; *0; PING 2; PING 3",
		"CLIENT REPLY OFF; RESET; PING; CLIENT REPLY SKIP; RESET; PING",
		"CLIENT REPLY OFF; SUBSCRIBE a; PING; UNSUBSCRIBE; QUIT",
	)
}

func TestConfigAnswersAsRedis(t *testing.T) {
	t.Parallel()
	setAndGet := func(name string, values ...string) (dialogue string) {
		for _, value := range values {
			dialogue += "CONFIG SET " + name + ` "` + value + `"; CONFIG GET ` + name + "; "
		}
		return dialogue
	}
	checkDialogues(t, "",
		"CONFIG; CONFIG nope; CONFIG GET; CONFIG SET; CONFIG SET timeout; CONFIG SET timeout 0 maxmemory; CONFIG RESETSTAT; CONFIG RESETSTAT x",
		"CONFIG GET nope; CONFIG GET save; CONFIG GET appendonly; CONFIG GET TimeOut; CONFIG GET tcp-KEEP*; CONFIG GET databases databases data[b]ases",
		"CONFIG SET nope 1; CONFIG SET databases 16; CONFIG SET timeout 1 TIMEOUT 2; CONFIG SET timeout 77 maxmemory x; CONFIG GET timeout",
		setAndGet("timeout", "100", "x", "-1", "1.5", "", "2147483648", "0"),
		setAndGet("MaxMemory", "1k", "1KB", "2m", "2Mb", "3g", "3gb", "7b", "x", "-1", "1.5mb", "1tb", "0"),
		setAndGet("maxclients", "50", "x"),
		setAndGet("loglevel", "WARNING", "notice"),
		setAndGet("appendfsync", "Always", "never", "everysec"),
		setAndGet("protected-mode", "NO", "maybe", "yes"),
		setAndGet("notify-keyspace-events", "KEA", "Elg$", "?", ""),
		setAndGet("save", "3600 1 300 100", "1", "a b", ""),
		setAndGet("client-output-buffer-limit", "normal 1gb 0 0 replica 1 2 3 pubsub 1mb 1kb 5", "PUBSUB 2mb 0 0", "pubsub 1 2", "master 1 2 3", "pubsub x 0 0", "normal 5mb 0 0 pubsub 0 0 -1"),
	)
}

func TestCommandInfoAgreesWithRedis(t *testing.T) {
	t.Parallel()
	checkDialogues(t, "", "COMMAND nope; COMMAND COUNT x; COMMAND INFO nope; COMMAND DOCS nope; COMMAND HELP x")

	redis, c := redistest.Dial(t, redistest.StartRedis(t)), nodetest.Start(t).Dial()
	all := c.Do("COMMAND").Items
	if count := c.Do("COMMAND", "COUNT").Text; count != strconv.Itoa(len(all)) {
		t.Errorf("COMMAND lists %d commands, and COMMAND COUNT says %s", len(all), count)
	}
	for len(all) > 0 {
		ours := all[0].Items
		all = append(all[1:], ours[9].Items...)
		name := ours[0].Text
		real := redis.Do("COMMAND", "INFO", name).Items[0].Items
		if real == nil {
			continue // one of Grapevine's own
		}
		if name == "command|getkeys" || name == "zrank" || name == "zrevrank" {
			real[1].Text = "-3" // as in Redis 7.2
		}
		if got, want := fmt.Sprint(len(ours), ours[1], ours[3:6]), fmt.Sprint(len(real), real[1], real[3:6]); got != want {
			t.Errorf("%s: fields, arity and keys are %s, want %s", name, got, want)
		}
		for _, flag := range ours[2].Items {
			if !slices.ContainsFunc(real[2].Items, func(f redistest.Frame) bool { return f.Text == flag.Text }) {
				t.Errorf("%s has the flag %s, and in Redis only %s", name, flag, real[2])
			}
		}
		group := func(c *redistest.Client) string { return c.Do("COMMAND", "DOCS", name).Field(name).Field("group").Text }
		if got, want := group(c), group(redis); got == "" || got != want && !slices.Contains([]string{"cluster", "readonly", "readwrite", "wait"}, name) {
			t.Errorf("%s is in the group %q, want %q", name, got, want)
		}
	}
}

func TestCommandListAgreesWithRedis(t *testing.T) {
	t.Parallel()
	checkDialogues(t, "", "COMMAND LIST x; COMMAND LIST FILTERBY; COMMAND LIST FILTERBY PATTERN; COMMAND LIST FILTERBY x y; "+
		"COMMAND LIST FILTERBY PATTERN a b; COMMAND LIST FILTERBY PATTERN a FILTERBY PATTERN b; COMMAND LIST FILTERBY MODULE json; "+
		"COMMAND LIST FILTERBY ACLCAT nope; COMMAND LIST filterby pattern PUBLIS?; COMMAND LIST FILTERBY PATTERN config|g*")

	c, want := nodetest.Start(t).Dial(), []string(nil)
	for _, parent := range c.Do("COMMAND").Items {
		for _, e := range append([]redistest.Frame{parent}, parent.Items[9].Items...) {
			want = append(want, e.Items[0].Text)
		}
	}
	if got := c.Do("COMMAND", "LIST").Items; !slices.EqualFunc(got, want, func(f redistest.Frame, name string) bool { return f.Text == name }) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A copy for each name would pass the limit, and take the time that goes with it.
func TestRepeatedNamesShareTheirDescription(t *testing.T) {
	t.Parallel()
	const names = 3000
	c := nodetest.Start(t, "maxmemory-clients", "1mb").Dial()
	for _, protocol := range []string{"2", "3"} {
		c.Do("HELLO", protocol)
		for _, subcommand := range []string{"INFO", "DOCS"} {
			one := c.Do("COMMAND", subcommand, "config", "nope", "get").Items
			all := c.Do(append([]string{"COMMAND", subcommand}, slices.Repeat([]string{"config", "nope", "get"}, names)...)...).Items
			if !reflect.DeepEqual(all, slices.Repeat(one, names)) {
				t.Errorf("COMMAND %s in RESP%s describes repeated names differently", subcommand, protocol)
			}
		}
	}
}

func TestHelpListsEverySubcommand(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	for _, parent := range c.Do("COMMAND").Items {
		for _, sub := range parent.Items[9].Items {
			name, child, _ := strings.Cut(sub.Items[0].Text, "|")
			if help := c.Do(name, "HELP").String(); !strings.Contains(help, " +"+strings.ToUpper(child)+" ") {
				t.Errorf("%s HELP lacks %s: %s", name, child, help)
			}
		}
	}
}
