package oncall

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestWithSharedKeysEachCallIsCountedWhereItRunsAndShownOnce(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Shared(t, 4, "slowlog-log-slower-than", "0")
	leading := nodetest.Leader(t, nodes...)
	leader, follower, gateway := nodes[leading], nodes[(leading+1)%3], nodes[3]
	commands := []string{"set|k|1", "multi", "select|1", "incr|n", "publish|c|x", "exec", "eval|return redis.call('lpop','n')|0", "blpop|none|0.01"}
	lines := []string{
		`[0 client] "set" "k" "1"`, `[0 client] "multi"`, `[1 client] "select" "1"`, `[1 client] "incr" "n"`, `[1 client] "publish" "c" "x"`, `[1 client] "exec"`,
		`[1 client] "eval" "return redis.call('lpop','n')" "0"`, `[1 lua] "lpop" "n"`, `[1 client] "blpop" "none" "0.01"`,
	}
	pick := func(indexes ...int) (picked []string) {
		for _, i := range indexes {
			picked = append(picked, lines[i])
		}
		return picked
	}
	monitors := map[*nodetest.Node]*redistest.Client{}
	for _, n := range []*nodetest.Node{leader, follower, gateway} {
		monitors[n] = startMonitor(t, n.Addr())
	}

	c := gateway.Dial()
	c.Check("+OK", "CLIENT", "SETNAME", "worker")
	play(c, commands...)
	sameLines(t, monitored(t, monitors[gateway], c)[1:], pick(0, 1, 2, 3, 4, 5, 6, 8))
	sameLines(t, monitored(t, monitors[leader], c), pick(0, 3, 6, 7, 8))
	sameLines(t, monitored(t, monitors[follower], c), nil)
	entries := leader.Dial().Do("SLOWLOG", "GET", "-1").Items
	set := slices.IndexFunc(entries, func(entry redistest.Frame) bool { return entry.Items[3].Items[0].Text == "set" })
	sameLines(t, texts(entries[set])[4:], []string{c.Socket.LocalAddr().String(), "worker"})

	own := leader.Dial()
	play(own, commands...)
	sameLines(t, monitored(t, monitors[leader], own), pick(0, 1, 3, 2, 4, 5, 6, 7, 8))

	for n, want := range map[*nodetest.Node]string{
		leader:   "set=2 multi=1 select=1 incr=2 publish=1 exec=1 eval=2 lpop=2 blpop=2 config|get=0 count=2",
		follower: "set=0 multi=0 select=0 incr=0 publish=0 exec=0 eval=0 lpop=0 blpop=0 config|get=0 ",
		gateway:  "set=0 multi=1 select=1 incr=0 publish=1 exec=1 eval=0 lpop=0 blpop=0 config|get=0 ",
	} {
		var got strings.Builder
		c := n.Dial()
		for name := range strings.FieldsSeq("set multi select incr publish exec eval lpop blpop config|get") {
			fmt.Fprintf(&got, "%s=%d ", name, commandStat(t, c, name, "calls"))
		}
		sameLines(t, []string{got.String() + c.Do("INFO").InfoField("errorstat_WRONGTYPE")}, []string{want})
	}
}
