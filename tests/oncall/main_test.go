package oncall

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(6)
	if m.Run() != 0 {
		return
	}
	// memberlist cannot cancel a probe.
	if err := goleak.Find(goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// redisAndNode returns the addresses of the two, in that order.
func redisAndNode(t *testing.T) [2]string {
	return [2]string{redistest.StartRedis(t), nodetest.Start(t).Addr()}
}

// play sends commands whose arguments are separated by "|", and drops their replies.
func play(c *redistest.Client, commands ...string) {
	for _, command := range commands {
		c.Do(strings.Split(command, "|")...)
	}
}

// pipeline sends a command so many times at once, and drops the replies.
func pipeline(c *redistest.Client, times int, args ...string) {
	c.SendRaw([]byte(strings.Repeat(string(redistest.Encode(args...)), times)))
	for range times {
		c.Next()
	}
}

// traffic has commands that succeed, fail and are refused: alone, in a transaction and in scripts.
var traffic = []string{
	"set|a|1|ex|1000", "GET|a", "get", "nosuch|x", "lpop|a", "publish|c|\x00\a\b\t\r\n\"\\\xff é", "client|setname|me", "client|nosuch",
	"multi", "set|b|1", "select|2", "incr|b", "eval|return redis.call('get','b')|0", "lpop|b", "exec",
	"multi", "get", "exec", "multi", "get|b", "discard", "blpop|none|0.01", "config|get|port", "slowlog|len",
	"eval|return redis.error_reply('OWN code')|0", "eval|return redis.call('incr')|0", "eval|return redis.call('lpop','b')|0",
	"eval|redis.pcall('lpop','b')|0", "eval|return redis.pcall('lpop','b')|0", "eval|error('x')|0",
	"auth|secret", "auth|user|secret", "hello|2|AUTH|default|secret|setname|me",
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// commandStat returns a field of a command's line in INFO commandstats, or 0 if it has no line.
func commandStat(t *testing.T, c *redistest.Client, command, field string) int {
	t.Helper()
	found := regexp.MustCompile(`\b` + field + `=(\d+)`).FindStringSubmatch(c.Do("INFO", "commandstats").InfoField("cmdstat_" + command))
	if found == nil {
		return 0
	}
	return number(t, found[1])
}

func awaitInfo(t *testing.T, c *redistest.Client, field, want string) {
	t.Helper()
	redistest.Eventually(t, field+" to be "+want, func() bool { return c.Do("INFO").InfoField(field) == want })
}

func texts(frame redistest.Frame) (all []string) {
	for _, item := range frame.Items {
		all = append(all, item.Text)
	}
	return all
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%.4000s\nwant\n%.4000s", got, want)
	}
}
