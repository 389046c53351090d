package node_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestKeyspaceNotificationsReachTheWholeCluster(t *testing.T) {
	inBothLogModes(t, func(t *testing.T, settings ...string) {
		nodes := nodetest.Cluster(t, 2, append(settings, "notify-keyspace-events", "KE$x")...)
		c, far := nodes[0].Dial(), nodes[1].Dial()
		far.Do("PSUBSCRIBE", "__key*")
		c.Check("+OK", "SELECT", "3")
		// A key can be longer than any channel that a client may name.
		for _, key := range []string{"k", strings.Repeat("k", 100<<10)} {
			c.Check("+OK", "SET", key, "1", "PX", "10")
			for _, event := range []string{"set", "expired"} {
				far.Expect(`*["pmessage" "__key*" "__keyspace@3__:`+key+`" "`+event+`"]`,
					`*["pmessage" "__key*" "__keyevent@3__:`+event+`" "`+key+`"]`)
			}
		}
		c.Check(":0", "DBSIZE")
		c.Check("+OK", "SET", "mine", "1")
		other := nodes[1].Dial()
		other.Check("+OK", "SELECT", "3")
		other.Check(":0", "EXISTS", "mine")
	})
}

func TestNewKeyEventsCanBeAskedForAtTheStart(t *testing.T) {
	n := nodetest.Start(t, "notify-keyspace-events", "KAn")
	listener := n.Dial()
	listener.Do("SUBSCRIBE", "__keyspace@0__:k")
	n.Dial().Check("+OK", "SET", "k", "1")
	listener.Expect(`*["message" "__keyspace@0__:k" "new"]`, `*["message" "__keyspace@0__:k" "set"]`)
}

func TestLoadingPublishesNothing(t *testing.T) {
	peer := nodetest.Start(t)
	settings := []string{"dir", t.TempDir(), "appendonly", "yes", "notify-keyspace-events", "KEAn"}
	first := nodetest.Start(t, settings...)
	c := first.Dial()
	sendTransaction(c, "SET a 1", "PUBLISH c old", "RPUSH l x")
	c.Expect("*[+OK :0 :1]")
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}

	far := peer.Dial()
	far.Do("PSUBSCRIBE", "*")
	c = nodetest.Start(t, append(settings, "join", peer.MeshAddr())...).Dial()
	c.Check(":2", "DBSIZE")
	redistest.Eventually(t, "the peer's pattern", func() bool { return c.Do("PUBSUB", "NUMPAT").Text == "1" })
	c.Check(":1", "PUBLISH", "c", "new")
	far.Expect(`*["pmessage" "*" "c" "new"]`)
}

func TestCachesAreInvalidatedByExpirySwapsAndAFullTable(t *testing.T) {
	n := nodetest.Start(t, "tracking-table-max-keys", "2")
	c, writer := n.Dial(), n.Dial()
	c.Do("HELLO", "3")
	c.Check("+OK", "CLIENT", "TRACKING", "ON", "NOLOOP")
	sendTransaction(c, "SET k 1 PX 10", "GET k")
	c.Expect(`*[+OK "1"]`, `>["invalidate" *["k"]]`)

	writer.Check("+OK", "SWAPDB", "0", "1")
	c.Expect(`>["invalidate" _]`)

	c.Check("*[_ _ _]", "MGET", "a", "b", "c")
	dropped := map[string]bool{c.Next().Items[1].Items[0].Text: true}
	writer.Check("+OK", "MSET", "a", "1", "b", "1", "c", "1")
	for range 2 {
		dropped[c.Next().Items[1].Items[0].Text] = true
	}
	if c.Check("+PONG", "PING"); len(dropped) != 3 {
		t.Errorf("invalidated %v, want each of three keys once", dropped)
	}
}

// A pipeline on a large database is parsed ahead, which must change nothing.
func TestPipelineOnALargeDatabase(t *testing.T) {
	c := nodetest.Start(t).Dial()
	setKeys(c, "k", 20_000)
	long, e := strings.Repeat("v", 5000), redistest.Encode
	for i := range 100 {
		key := "k" + strconv.Itoa(i)
		c.SendRaw(slices.Concat(e("GET", key), e("SET", "", ""), e("GET", ""), e("PING"), []byte(`SET `+key+` "a\x62"`+"\r\n"), e("GET", key),
			e("DEL", key), e("GET", key), e("SET", key, long), e("STRLEN", key), e("SELECT", "1"), e("GET", key), e("GET", key), e("SELECT", "0")))
		c.Expect(`"0123456789"`, "+OK", `""`, "+PONG", "+OK", `"ab"`, ":1", "$-1", "+OK", ":5000", "+OK", "$-1", "$-1", "+OK")
	}
	c.SendRaw(slices.Concat(e("STRLEN", "k1"), e("STRLEN", "k2"), []byte("*1\r\n$x\r\n")))
	c.Expect(":5000", ":5000", "-ERR Protocol error: invalid bulk length")
}

func TestMaxMemoryRefusesWritesUntilKeysAreDeleted(t *testing.T) {
	c := nodetest.Start(t, "maxmemory", "1mb").Dial()
	value, stored := strings.Repeat("v", 10<<10), 0
	for stored < 200 && !c.Do("SET", strconv.Itoa(stored), value).IsError("OOM command not allowed") {
		stored++
	}
	if stored < 90 || stored > 103 {
		t.Fatalf("1 MB took %d values of 10 KB", stored)
	}
	c.Check(":"+strconv.Itoa(stored), "DBSIZE")
	c.Check(":2", "DEL", "0", "1")
	c.Check("+OK", "SET", "0", value)
}
