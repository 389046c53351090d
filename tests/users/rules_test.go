package users

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	wrongPassword = "-WRONGPASS invalid username-password pair or user is disabled."
	noKey         = "-NOPERM No permissions to access a key"
	noChannel     = "-NOPERM No permissions to access a channel"
)

func expectRefusals(t *testing.T, admin *redistest.Client, want ...string) {
	t.Helper()
	if got := refusals(admin); !slices.Equal(got, want) {
		t.Errorf("ACL LOG has %q, want %q", got, want)
	}
}

func TestPasswordsRotateWithoutAGap(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	admin, c := n.Dial(), n.Dial()
	check(admin, "ACL SETUSER app >old +@all", "+OK")
	check(c, "AUTH app old", wrongPassword) // a new user is off
	check(admin, "ACL SETUSER app on >new", "+OK")
	check(c, "AUTH app old", "+OK")
	say(c, "HELLO 2 AUTH app new")
	check(admin, "ACL SETUSER app <old off", "+OK")
	check(c, "AUTH app new", wrongPassword)
	check(c, "ACL WHOAMI", `"app"`) // neither that failure nor "off" logs a connection out
	check(admin, "ACL SETUSER app on", "+OK")
	check(c, "AUTH app old", wrongPassword)
	if line := say(c, "CLIENT INFO").Text; !strings.Contains(line, " user=app ") {
		t.Errorf("CLIENT INFO is %q", line)
	}
	check(admin, "CLIENT KILL USER app", ":1")
	c.ExpectClosed()
	expectRefusals(t, admin, ":3 app toplevel auth AUTH")
}

func TestTheDefaultUserDecidesWhoNeedsToLogIn(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	admin := logIn(n, "admin", "+@all")
	check(admin, "ACL SETUSER default off", "+OK")
	check(n.Dial(), "PING", "-NOAUTH Authentication required.")
	check(admin, "ACL SETUSER default on -get", "+OK")
	check(admin, "CONFIG SET requirepass word", "+OK")
	check(admin, "RESET", "+RESET")
	check(admin, "PING", "-NOAUTH Authentication required.")
	check(admin, "AUTH word", "+OK")
	check(admin, "GET k", "-NOPERM User default has no permissions to run the 'get' command")
	check(admin, "ACL DELUSER admin default", "-ERR The 'default' user cannot be removed")
	check(admin, "ACL USERS", `*["admin" "default"]`)
}

func TestABadRuleChangesNothing(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	check(c, "ACL SETUSER u on ~a %R~b &c +@read -get +config|get (%W~d +set)", "+OK")
	check(c, "ACL SETUSER u off resetkeys +nosuch", "-ERR Error in ACL SETUSER modifier '+nosuch': Unknown command or category name in ACL")
	check(c, "ACL SETUSER new (~a))", "-ERR Error in ACL SETUSER modifier '(~a))': Syntax error")
	check(c, "ACL LIST", `*["user default on nopass sanitize-payload ~* &* +@all" `+
		`"user u on sanitize-payload ~a %R~b resetchannels &c -@all +@read -get +config|get (%W~d resetchannels -@all +set)"]`)
}

// onEachKind runs a test on a node with keys of its own, and on a gateway whose leader has only the default user.
func onEachKind(t *testing.T, test func(t *testing.T, n *nodetest.Node, shared bool)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		t.Parallel()
		test(t, nodetest.Start(t), false)
	})
	t.Run("through a gateway", func(t *testing.T) {
		t.Parallel()
		test(t, nodetest.Shared(t, 4)[3], true)
	})
}

func TestRulesHoldInScriptsTransactionsAndWaits(t *testing.T) {
	onEachKind(t, func(t *testing.T, n *nodetest.Node, shared bool) {
		admin, c := n.Dial(), logIn(n, "app", "+@all -flushall ~app:* &app.*")
		const relay = "return redis.pcall(unpack(ARGV))"
		check(admin, "SET secret s", "+OK")
		c.Check("+OK", "EVAL", relay, "0", "SET", "app:k", "v")
		c.Check("-ERR ACL failure in script: No permissions to access a key", "EVAL", relay, "0", "GET", "secret")
		c.Check("-ERR ACL failure in script: No permissions to access a channel", "EVAL", relay, "0", "PUBLISH", "other", "m")
		c.Check("-ERR ACL failure in script: User app has no permissions to run the 'flushall' command", "EVAL", relay, "0", "FLUSHALL")
		c.Check("*[:1 :0]", "EVAL", "local function may(k) return redis.acl_check_cmd('get', k) and 1 or 0 end return {may('app:k'), may('secret')}", "0")
		check(c, "SORT app:list GET secret", "-ERR GET option of SORT denied due to insufficient ACL permissions.")

		// A refusal behind a forwarded command is logged once.
		c.SendRaw(slices.Concat(redistest.Encode("GET", "app:k"), redistest.Encode("MULTI"), redistest.Encode("GET", "secret"), redistest.Encode("EXEC")))
		c.Expect(`"v"`, "+OK", noKey, "-EXECABORT Transaction discarded because of previous errors.")
		expectRefusals(t, admin, ":1 app multi key secret", ":1 app lua command flushall", ":1 app lua channel other", ":1 app lua key secret")

		// A login that fails gives no rights, even where the leader's default user needs no password.
		check(admin, "ACL SETUSER default off", "+OK")
		for _, call := range [][]string{{"MULTI"}, {"HELLO", "2", "AUTH", "default", "x"}, {"EVAL", relay, "0", "GET", "secret"}} {
			c.Do(call...)
		}
		if reply := say(c, "EXEC").String(); strings.Contains(reply, `"s"`) || strings.Contains(reply, "runs as one user") != shared {
			t.Errorf("EXEC gave %s", reply)
		}

		check(c, "MULTI", "+OK")
		check(c, "SET app:k changed", "+QUEUED")
		check(admin, "ACL SETUSER app -set", "+OK")
		if reply := say(c, "EXEC").String(); !strings.Contains(reply, "NOPERM ACLs rules changed") || strings.HasPrefix(reply, "-EXECABORT") != shared {
			t.Errorf("EXEC gave %s", reply)
		}
		check(c, "GET app:k", `"v"`)

		c.Send("BLPOP", "app:jobs", "0")
		redistest.Eventually(t, "a blocked client", func() bool { return say(admin, "INFO clients").InfoField("blocked_clients") == "1" })
		check(admin, "ACL SETUSER app resetkeys", "+OK")
		if shared {
			c.ExpectClosed()
		}
		check(admin, "RPUSH app:jobs job", ":1")
		if !shared {
			c.Expect(noKey)
			check(admin, "LLEN app:jobs", ":1")
		}
	})
}

func TestTakingAChannelAwayClosesItsSubscribers(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	n, other := nodes[0], nodes[1].Dial()
	subscribe := func(line string) *redistest.Client {
		c := logIn(n, "reader", "+@pubsub &kept &lost &lost.* (&spare)")
		say(c, line)
		return c
	}
	stays, spare := subscribe("SUBSCRIBE kept"), logIn(n, "another", "+@all &lost")
	say(spare, "SUBSCRIBE lost")
	closed := []*redistest.Client{subscribe("SUBSCRIBE lost"), subscribe("SSUBSCRIBE lost"), subscribe("PSUBSCRIBE lost.*")}
	check(stays, "PSUBSCRIBE kep*", noChannel) // a pattern must be one of the user's own
	check(stays, "SUBSCRIBE lost.1 hidden", noChannel)

	admin := n.Dial()
	admin.SendRaw(slices.Concat(redistest.Encode("ACL", "SETUSER", "reader", "resetchannels", "&kept", "&lost.?"), redistest.Encode("PUBLISH", "lost", "m")))
	admin.Expect("+OK", ":1")
	for _, c := range closed {
		if bytes := c.ExpectClosed(); bytes > 0 {
			t.Errorf("a subscriber got %d bytes after it had lost its channel", bytes)
		}
	}
	check(other, "PUBLISH kept m", ":1")
	stays.Expect(`*["message" "kept" "m"]`)

	for _, line := range []string{"MULTI", "ACL DELUSER another", "PUBLISH lost m"} {
		say(admin, line)
	}
	check(admin, "EXEC", "*[:1 :0]")
	spare.ExpectClosed()
}

func TestALargeSubscriberIsCheckedToItsLastChannel(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c, args := logIn(n, "reader", "+@all &*"), []string{"SUBSCRIBE", "lost"}
	for i := range 30_000 {
		args = append(args, "kept."+strconv.Itoa(i))
	}
	c.Send(args...)
	for range args[1:] {
		c.Next()
	}
	admin := n.Dial()
	check(admin, "ACL SETUSER reader resetchannels &kept.* &lost", "+OK")
	check(admin, "PUBLISH lost m", ":1")
	check(admin, "ACL SETUSER reader resetchannels &kept.*", "+OK")
	c.ExpectClosed()
}

func TestAUserWhoDeletesItselfGetsTheAnswer(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c, twin := logIn(n, "u", "+@all"), logIn(n, "u", "+@all")
	check(c, "ACL DELUSER u absent", ":1")
	c.ExpectClosed()
	twin.ExpectClosed()
}

func TestRulesHoldForHistoryAndMesh(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "history", "*")
	admin, c := n.Dial(), logIn(n, "u", "+@pubsub +mesh|info &room.*")
	cursor := say(c, "HISTORY $ CHANNELS room.1").Items[0].Text
	check(c, "HISTORY $ COUNT 5 CHANNELS room.1 private", noChannel)
	check(c, "HISTORY $ PATTERNS *", noChannel)
	check(c, "MESH NODES", "-NOPERM User u has no permissions to run the 'mesh|nodes' command")
	if say(c, "MESH INFO").IsError("") || say(c, "HISTORY $ PATTERNS room.*").IsError("") {
		t.Error("a permitted call failed")
	}
	c.Send("HISTORY", cursor, "BLOCK", "0", "CHANNELS", "room.1")
	redistest.Eventually(t, "a blocked client", func() bool { return say(admin, "INFO clients").InfoField("blocked_clients") == "1" })
	check(admin, "ACL SETUSER u resetchannels", "+OK")
	check(admin, "PUBLISH room.1 m", ":0")
	c.Expect(noChannel)
}

func TestTheLogIsBounded(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "acllog-max-len", "2")
	admin, c := n.Dial(), logIn(n, "u", "+get")
	for _, key := range []string{"a", "b", strings.Repeat("k", 100_000), "b"} {
		c.Check(noKey, "GET", key)
	}
	expectRefusals(t, admin, ":2 u toplevel key b", ":1 u toplevel key "+strings.Repeat("k", 1024))
	if got := say(admin, "INFO stats").InfoField("acl_access_denied_key"); got != "4" {
		t.Errorf("INFO counts %s", got)
	}
	check(admin, "ACL LOG RESET", "+OK")
	expectRefusals(t, admin)
}

func TestMergingNothingStillNeedsTheKey(t *testing.T) {
	t.Parallel()
	check(logIn(nodetest.Start(t), "u", "+@all ~own"), "PFMERGE other", noKey)
}

func TestChangesAreLoggedWithWhoAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	c := logIn(n, "ops", "+@all")
	check(c, "ACL SETUSER app on >hush1 ~k +get", "+OK")
	check(c, "ACL DELUSER app", ":1")
	say(c, "ACL SETUSER >hush5 on")
	check(c, "AUTH ops hush2", wrongPassword)
	check(c, "AUTH hush3 ops", wrongPassword)
	check(c, "CONFIG SET requirepass hush4 maxmemory 1mb loglevel nothing", "+OK")
	who := "address:" + c.Socket.LocalAddr().String() + " by:ops"
	for _, part := range []string{
		"user changed by ACL SETUSER map[" + who, "permissions:~k resetchannels -@all +get user:app", "users deleted by ACL DELUSER map[" + who,
		"login failed map[address:" + c.Socket.LocalAddr().String() + " user:ops]", "unknown_user:true",
		"settings changed by CONFIG SET map[" + who, "requirepass (redacted) maxmemory 1048576 loglevel nothing",
	} {
		awaitLog(t, n, part)
	}
	if text := logged(n); strings.Contains(text, "hush") {
		t.Errorf("the log has a secret:\n%s", text)
	}
}
