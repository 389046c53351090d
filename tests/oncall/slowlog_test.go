package oncall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// slowCalls returns the arguments in the slow log, the oldest first.
func slowCalls(c *redistest.Client) (calls []string) {
	for _, entry := range slices.Backward(c.Do("SLOWLOG", "GET", "-1").Items) {
		calls = append(calls, fmt.Sprintf("%q", texts(entry.Items[3])))
	}
	return calls
}

func TestTheSlowLogKeepsWhatRedisKeeps(t *testing.T) {
	t.Parallel()
	var logs [2][]string
	for i, addr := range redisAndNode(t) {
		c := redistest.Dial(t, addr)
		c.Check("+OK", "CONFIG", "SET", "slowlog-log-slower-than", "0")
		play(c, slices.DeleteFunc(slices.Clone(traffic), func(command string) bool { return strings.HasPrefix(command, "blpop") })...)
		play(c, "set|k|"+strings.Repeat("x", 129), "del"+strings.Repeat("|k", 31), "del"+strings.Repeat("|k", 32), "config|set|requirepass||maxmemory|0")
		logs[i] = slowCalls(c)
		play(c, "config|set|slowlog-max-len|12", "config|set|slowlog-log-slower-than|-1")
		for _, args := range [][]string{{"LEN"}, {"GET", "0"}, {"GET", "-2"}, {"GET", "x"}, {"get", "1", "2"}} {
			logs[i] = append(logs[i], c.Do(append([]string{"SLOWLOG"}, args...)...).String())
		}
		entries := c.Do("SLOWLOG", "GET").Items
		newest := texts(entries[0])
		logs[i] = append(logs[i], fmt.Sprint(len(entries), newest[0], newest[4] == c.Socket.LocalAddr().String(), newest[5]))
		c.Check("+OK", "SLOWLOG", "RESET")
		c.Check(":0", "SLOWLOG", "LEN")
	}
	sameLines(t, logs[1], logs[0])
}

func TestTheSlowLogHidesPasswordsEvenInCallsThatFail(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, "slowlog-log-slower-than", "0").Dial()
	calls := []string{
		"auth|a|b|secret", "hello|auth|default|secret", "hello|3|auth|secret", "hello|9|AUTH|u|secret", "config|set|masterauth|secret",
		"config|set|cluster-key|secret", "config|set|maxmemory|x|REQUIREPASS|secret", "config|set|maxmemory|requirepass|secret",
		"acl|setuser|u|>secret", "acl|setuser|u|<secret|nonsense", "acl|dryrun|default|auth|secret",
	}
	play(c, calls...)
	if logged := slowCalls(c); len(logged) != len(calls) || strings.Contains(strings.Join(logged, ""), "secret") {
		t.Errorf("the log has %s", strings.Join(logged, "\n"))
	}
}

// Each call follows enough quick ones for its command to be sampled.
func TestAHeavyCallOfAFastCommandReachesTheSlowLog(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	large := strings.Repeat("x", 30<<20)
	n := nodetest.Start(t, "slowlog-log-slower-than", "1000")
	c, subscriber := n.Dial(), n.Dial()
	c.Check("+OK", "SET", "large", large)
	patterns := []string{"PSUBSCRIBE"}
	for i := range 20_000 {
		patterns = append(patterns, fmt.Sprintf("[w%d]ide", i))
	}
	subscriber.Send(patterns...)
	for range patterns[1:] {
		subscriber.Next()
	}
	for _, calls := range [][2][]string{
		{{"GET", "none"}, {"GET", "large"}}, {{"ECHO", "x"}, {"ECHO", large}}, {{"PUBLISH", "c", "x"}, {"PUBLISH", "wide", "x"}},
		{{"APPEND", "small", "x"}, {"APPEND", "large", large[:20<<10]}},
	} {
		c.SendRaw(append([]byte(strings.Repeat(string(redistest.Encode(calls[0]...)), 500)), redistest.Encode(calls[1]...)...))
		for range 501 {
			c.Next()
		}
		want := fmt.Sprintf(`["%s" "%.4s`, calls[1][0], calls[1][1])
		if logged := slowCalls(c); !slices.ContainsFunc(logged, func(call string) bool { return strings.HasPrefix(call, want) }) {
			t.Errorf("%s is not among %.300q", want, logged)
		}
	}
}
