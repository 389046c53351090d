//go:build unix

package sentinel

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const password = "secret"

// startRedisSentinel returns a real Sentinel that has been told of a replica and of another Sentinel,
// and takes an hour to find that neither exists.
func startRedisSentinel(t *testing.T) string {
	host, masterPort, _ := net.SplitHostPort(redistest.StartRedis(t))
	port, file := redistest.FreePort(t), filepath.Join(t.TempDir(), "sentinel.conf")
	must(t, os.WriteFile(file, fmt.Appendf(nil, "bind %s\nport %d\nrequirepass %s\n"+
		"sentinel monitor %[4]s %[1]s %[5]s 1\nsentinel down-after-milliseconds %[4]s 3600000\n"+
		"sentinel known-replica %[4]s %[1]s %[6]d\nsentinel known-sentinel %[4]s %[1]s %[7]d %[8]s\n",
		host, port, password, service, masterPort, redistest.FreePort(t), redistest.FreePort(t), strings.Repeat("a", 40)), 0o600))
	proctest.Start(t, nil, redistest.Tool(t, "redis-server"), file, "--sentinel").AwaitOutput("+monitor")
	return net.JoinHostPort(host, strconv.Itoa(port))
}

// shape shows a reply's types and the names of its fields, and of other text only whether it is a number.
func shape(f redistest.Frame) string {
	if f.Null || f.Type == '-' {
		return f.String()
	}
	_, err := strconv.Atoi(f.Text)
	text := fmt.Sprintf("%c%t[", f.Type, err == nil)
	for i, item := range f.Items {
		if len(f.Items) > 2 && i%2 == 0 {
			text += item.Text
		}
		text += shape(item)
	}
	return text + "]"
}

func TestRepliesAreThoseOfARealSentinel(t *testing.T) {
	t.Parallel()
	theirs := redistest.Dial(t, startRedisSentinel(t))
	nodes := clustertest.Start(t, 1, 1, "--sentinel-port", sentinelPort, "--sentinel-requirepass", password).Nodes
	probe := redistest.Dial(t, sentinelOf(nodes[0]))
	probe.Check("+OK", "AUTH", password)
	redistest.Eventually(t, "a replica", func() bool { return len(probe.Do("SENTINEL", "REPLICAS", service).Items) == 1 })
	ours := redistest.Dial(t, sentinelOf(nodes[0]))

	compare := func(show func(redistest.Frame) string, commands string) {
		t.Helper()
		for command := range strings.SplitSeq(commands, ";") {
			words := strings.Fields(command)
			if got, want := show(ours.Do(words...)), show(theirs.Do(words...)); got != want {
				t.Errorf("%s\n got %s\nwant %s", command, got, want)
			}
		}
	}
	exactly := redistest.Frame.String
	compare(exactly, `ping; get a; hello; hello 3; hello 4; hello x; hello 3 foo; hello 3 auth default x; hello 3 auth default; role; info;
		sentinel; sentinel masters; sentinel foo; subscribe a; auth; auth x; auth a b; auth a b c; auth other secret; ping; auth secret`)
	for _, version := range []string{"2", "3"} {
		compare(shape, "hello "+version+` auth default secret; client id; info; info sentinel; sentinel myid; sentinel masters; sentinel master mymaster;
			sentinel replicas mymaster; sentinel slaves mymaster; sentinel sentinels mymaster; SENTINEL Get-Master-Addr-By-Name mymaster`)
		compare(exactly, `ping; ping a; ping a b; role; role x; info foo; select 0; echo a; multi; sentinel master; sentinel master x; sentinel slaves x;
			sentinel sentinels x; sentinel ckquorum x; sentinel ckquorum mymaster; sentinel get-master-addr-by-name MYMASTER; sentinel myid x;
			sentinel pending-scripts; sentinel help x; client; client foo; client getname; client setname é; client setname me; client getname;
			client no-evict on; subscribe; unsubscribe; punsubscribe; unsubscribe a; subscribe a; subscribe a; psubscribe a*; ping; ping x; role;
			sentinel master x; unsubscribe; unsubscribe; punsubscribe b; punsubscribe; ping`)
	}
}
