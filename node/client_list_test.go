package node_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestClientListHasTheFieldsOfRedis(t *testing.T) {
	t.Parallel()
	varying := regexp.MustCompile(`\b(id|addr|laddr|fd|age|idle|qbuf|qbuf-free|argv-mem|multi-mem|rbs|rbp|obl|oll|omem|tot-mem|tot-net-in|tot-net-out|tot-cmds|messages-published|messages-received)=\S+`)
	list := func(addr string) []string {
		asker := redistest.Dial(t, addr)
		lines := func() []string { return slices.Collect(strings.Lines(asker.Do("CLIENT", "LIST").Text)) }
		redistest.Eventually(t, "the asker to be the only client", func() bool { return len(lines()) == 1 })
		// A dial returns before the server has accepted, so a silent client could get a later id than the next.
		redistest.Dial(t, addr)
		redistest.Eventually(t, "the silent client to be listed", func() bool { return len(lines()) == 2 })
		for _, commands := range [][]string{
			{"HELLO 3 SETNAME three", "SELECT 2", "SUBSCRIBE a", "PSUBSCRIBE b", "SSUBSCRIBE c"},
			{"MULTI", "PING", "CLIENT ID"},
			{"HELLO 3", "CLIENT TRACKING ON"},
			{"PING", "NOPE"},
		} {
			c := redistest.Dial(t, addr)
			for _, command := range commands {
				c.Do(strings.Fields(command)...)
			}
		}
		return lines()
	}
	id := func(line string) (id int) {
		if _, err := fmt.Sscanf(line, "id=%d", &id); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		return id
	}
	ours, theirs := list(nodetest.Start(t).Addr()), list(redistest.StartRedis(t))
	// Redis rotates its list on a timer. A node's is always in the order of the ids.
	slices.SortFunc(theirs, func(a, b string) int { return id(a) - id(b) })
	got, want := varying.ReplaceAllString(strings.Join(ours, ""), "$1"), varying.ReplaceAllString(strings.Join(theirs, ""), "$1")
	if got = strings.ReplaceAll(got, " lib-name= lib-ver= tot-net-in tot-net-out tot-cmds messages-published messages-received", ""); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestClientSetInfoShowsInClientInfo(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	c.Check("+OK", "CLIENT", "SETINFO", "LIB-NAME", "vine(go)")
	c.Check("+OK", "CLIENT", "SETINFO", "lib-ver", "1.2")
	c.Check("-ERR lib-ver cannot contain spaces, newlines or special characters.", "CLIENT", "SETINFO", "lib-ver", "1\n2")
	c.Check("-ERR Unrecognized option 'lib-size'", "CLIENT", "SETINFO", "lib-size", "1")
	start := "id=" + c.Do("CLIENT", "ID").Text + " addr=" + c.Socket.LocalAddr().String() + " laddr=" + c.Socket.RemoteAddr().String() + " "
	if line := c.Do("CLIENT", "INFO").Text; !strings.HasPrefix(line, start) || !strings.HasSuffix(line, " lib-name=vine(go) lib-ver=1.2\n") {
		t.Errorf("got %q", line)
	}
}

func TestClientKillClosesOnlyThoseThatMatch(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	admin, byID, byAddr, subscriber, spared := n.Dial(), n.Dial(), n.Dial(), n.Dial(), n.Dial()
	subscriber.Do("SUBSCRIBE", "c")
	id := byID.Do("CLIENT", "ID").Text
	admin.Check(":0", "CLIENT", "KILL", "ID", id, "TYPE", "pubsub")
	admin.Check(":1", "CLIENT", "KILL", "ID", id)
	admin.Check("+OK", "CLIENT", "KILL", byAddr.Socket.LocalAddr().String())
	admin.Check(":1", "CLIENT", "KILL", "TYPE", "pubsub")
	admin.Check(":0", "PUBLISH", "c", "x")
	for _, c := range []*redistest.Client{byID, byAddr, subscriber} {
		c.ExpectClosed()
	}
	spared.Check("+PONG", "PING")
}

func TestClientListStopsAtTheOutputLimit(t *testing.T) {
	expectLongListRefused(t, nodetest.Start(t, "client-output-buffer-limit", "normal 1mb 0 0"))
}

func TestClientListStopsAtTheMemoryOfAllClients(t *testing.T) {
	expectLongListRefused(t, nodetest.Start(t, "client-output-buffer-limit", "normal 0 0 0", "maxmemory-clients", "64mb"))
}

func expectLongListRefused(t *testing.T, n *nodetest.Node) {
	c := n.Dial()
	c.Check("+OK", "CLIENT", "SETNAME", strings.Repeat("x", 100<<10))
	ids := slices.Repeat([]string{c.Do("CLIENT", "ID").Text}, 2000)
	allocated := bytesAllocatedBy(func() {
		c.Send(append([]string{"CLIENT", "LIST", "ID"}, ids...)...)
		if sent := c.ExpectClosed(); sent > 0 {
			t.Errorf("%d bytes of an incomplete list were sent", sent)
		}
	})
	if allocated > 50<<20 {
		t.Errorf("the list took %d bytes", allocated)
	}
}
