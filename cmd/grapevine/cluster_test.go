//go:build unix

package main

import (
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// checkDeliveryWithRedisCLI subscribes on one port and publishes on another, with the real redis-cli.
func checkDeliveryWithRedisCLI(t *testing.T, subscribeOn, publishOn string) {
	t.Helper()
	cli := redistest.Tool(t, "redis-cli")
	subscriber := proctest.Start(t, nil, cli, "-p", subscribeOn, "subscribe", "news")
	subscriber.AwaitOutput("subscribe\nnews\n1\n")
	publisher := proctest.Start(t, nil, cli, "-p", publishOn, "publish", "news", "hi")
	if code := publisher.Wait(); code != 0 || publisher.Output() != "1\n" {
		t.Fatalf("PUBLISH printed %q and exited with %d", publisher.Output(), code)
	}
	subscriber.AwaitOutput("message\nnews\nhi\n")
}

func stop(t *testing.T, p *proctest.Process, signal os.Signal) {
	t.Helper()
	if err := p.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if code := p.Wait(); code != 0 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestDevPrintsAdviceThatWorks(t *testing.T) {
	t.Parallel()
	p := launch(t, nil, "dev", "--port", "0")
	p.AwaitOutput("Ctrl-C")
	port := func(command string) string {
		return regexp.MustCompile(`redis-cli -p (\d+) ` + command).FindStringSubmatch(p.Output())[1]
	}
	if port("subscribe news") == port("publish news hi") {
		t.Error("the advice uses one node only")
	}
	checkDeliveryWithRedisCLI(t, port("subscribe news"), port("publish news hi"))
	if members := redistest.Dial(t, "127.0.0.1:"+port("mesh nodes")).Do("MESH", "NODES"); len(members.Items) != 3 {
		t.Errorf("MESH NODES: %s", members)
	}
	stop(t, p, os.Interrupt)
}

func TestDevSharesKeysWithNoSetUp(t *testing.T) {
	t.Parallel()
	p := launch(t, nil, "dev", "--shared-keys", "--port", "0")
	p.AwaitOutput("Ctrl-C")
	dial := func(command string) *redistest.Client {
		return redistest.Dial(t, "127.0.0.1:"+regexp.MustCompile(`redis-cli -p (\d+) ` + command).FindStringSubmatch(p.Output())[1])
	}
	dial("set greeting hi").Check("+OK", "SET", "greeting", "hi")
	dial("get greeting").Check(`"hi"`, "GET", "greeting")
	if voters := dial("mesh keys").Do("MESH", "KEYS").Field("voters"); voters.String() != `*["a" "b" "c"]` {
		t.Errorf("the voters are %s", voters)
	}
	stop(t, p, os.Interrupt)

	expectRefusal(t, launch(t, nil, "dev", "--shared-keys", "yes"), "--shared-keys alone")
	expectRefusal(t, launch(t, nil, "dev", "--keys", "no", "--shared-keys"), "--keys no", "only one")
}

func TestDevMovesEveryPortOfEveryNode(t *testing.T) {
	t.Parallel()
	base := freePorts(t, 9)
	port := func(offset int) string { return strconv.Itoa(base + offset) }
	p := launch(t, nil, "dev", "--port", port(0), "--gossip-port", port(3), "--http-port", port(6), "--advertise", "127.0.0.1:"+port(3))
	p.AwaitOutput("Ctrl-C")
	for i := range 3 {
		c := redistest.Dial(t, "127.0.0.1:"+port(i))
		c.Check(`*["http-port" "`+port(6+i)+`"]`, "CONFIG", "GET", "http-port")
		if members := c.Do("MESH", "NODES"); len(members.Items) != 3 || members.Items[0].Field("mesh-addr").Text != "127.0.0.1:"+port(3+i) {
			t.Errorf("MESH NODES: %s", members)
		}
	}
}

// portsTried keeps the tests of this process from choosing the same ports.
var portsTried atomic.Int32

// freePorts returns the first of some consecutive free ports, below those that the system hands out.
func freePorts(t *testing.T, count int) int {
	for range 100 {
		first, free := 20000+os.Getpid()%100*100+int(portsTried.Add(int32(count))), 0
		for ; free < count; free++ {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(first+free))
			if err != nil {
				break
			}
			listener.Close()
		}
		if free == count {
			return first
		}
	}
	t.Fatal("found no free ports")
	return 0
}

func TestThreeProcessesActAsOne(t *testing.T) {
	t.Parallel()
	a := serve(t, nil)
	b := serve(t, nil, "--join", a.mesh)
	c := serve(t, []string{"GRAPEVINE_JOIN= " + b.mesh + ", " + a.mesh + "\n"})
	checkDeliveryWithRedisCLI(t, portOf(c.addr), portOf(a.addr))
	redistest.Dial(t, b.addr).Check(":1", "PUBLISH", "news", "again")
}

func TestSigtermDeliversWhatWasAcceptedAndSaysGoodbye(t *testing.T) {
	t.Parallel()
	const messages = 2000
	stays := serve(t, nil)
	leaves := serve(t, nil, "--join", stays.mesh)
	subscriber, events, publisher := redistest.Dial(t, stays.addr), redistest.Dial(t, stays.addr), redistest.Dial(t, leaves.addr)
	subscriber.Do("SUBSCRIBE", "c")
	events.Do("SUBSCRIBE", "__grapevine__:events")
	publisher.SendRaw(slices.Repeat(redistest.Encode("PUBLISH", "c", strings.Repeat("x", 1000)), messages))
	publisher.Expect(slices.Repeat([]string{":1"}, messages)...)

	stop(t, leaves.Process, syscall.SIGTERM)
	publisher.ExpectClosed()
	for range messages {
		subscriber.Next()
	}
	event := events.Next().Items[2].Text
	if strings.Contains(event, `"event":"join"`) {
		event = events.Next().Items[2].Text
	}
	if !strings.Contains(event, `"event":"leave"`) {
		t.Errorf("the peer reported %s", event)
	}
	if log := readLog(t, leaves.Process); log[len(log)-1].Msg != "stopped" {
		t.Errorf("the log ends with %+v", log[len(log)-1])
	}
}
