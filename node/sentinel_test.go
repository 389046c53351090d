package node_test

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

func TestSentinelsGiveTheAnnouncedAddresses(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{"node-a.example.test": "node-a.example.test", " [2001:DB8::1] ": "2001:db8::1"} {
		first := nodetest.Start(t, "sentinel-port", strconv.Itoa(redistest.FreePort(t)),
			"sentinel-announce-ip", given, "sentinel-announce-port", "30001", "sentinel-announce-client-port", "30002")
		port := strconv.Itoa(redistest.FreePort(t))
		nodetest.Start(t, "sentinel-port", port, "sentinel-service", "orders", "join", first.MeshAddr())
		c := redistest.Dial(t, net.JoinHostPort("127.0.0.1", port))
		c.Check(`*["`+want+`" "30002"]`, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "orders")
		c.Check("*-1", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
		if other := c.Do("SENTINEL", "SENTINELS", "orders").Items[0]; other.Field("ip").Text != want || other.Field("port").Text != "30001" {
			t.Errorf("the other Sentinel is %s", other)
		}
	}
}

func TestSentinelClientsAreNotSentToTheMeshsOwnAddress(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has 127.0.0.2 without being told")
	}
	port := strconv.Itoa(redistest.FreePort(t))
	n := nodetest.Start(t, "sentinel-port", port, "gossip-bind", "127.0.0.2")
	named := redistest.Dial(t, net.JoinHostPort("127.0.0.1", port)).Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster").Items
	if got := net.JoinHostPort(named[0].Text, named[1].Text); got != n.Addr() {
		t.Errorf("clients are sent to %s, and served at %s", got, n.Addr())
	}
}

func TestTheSentinelPortHasAPasswordOfItsOwn(t *testing.T) {
	t.Parallel()
	file, port := filepath.Join(t.TempDir(), "password"), strconv.Itoa(redistest.FreePort(t))
	if err := os.WriteFile(file, []byte("for-sentinel\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	n := nodetest.Start(t, "sentinel-port", port, "sentinel-requirepass-file", file, "requirepass", "for-data")
	const wrong = "-WRONGPASS invalid username-password pair or user is disabled."
	sentinel, data := redistest.Dial(t, net.JoinHostPort("127.0.0.1", port)), n.Dial()
	sentinel.Check(wrong, "AUTH", "for-data")
	sentinel.Check("+OK", "AUTH", "for-sentinel")
	data.Check(wrong, "AUTH", "for-sentinel")
	data.Check("+OK", "AUTH", "for-data")
	if shown := data.Do("CONFIG", "GET", "sentinel-*").String(); strings.Contains(shown, "for-sentinel") || !strings.Contains(shown, port) {
		t.Errorf("CONFIG GET shows %s", shown)
	}
}

func TestUnfitSentinelSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	port := strconv.Itoa(redistest.FreePort(t))
	for _, c := range [][3]string{
		{"sentinel-service", "my master", "sentinel-service: \"my master\" must be one word"},
		{"sentinel-service", "", "must be one word"},
		{"sentinel-announce-ip", "0.0.0.0", "no client can connect to 0.0.0.0"},
		{"sentinel-announce-ip", "example.test:6379", "ports go in sentinel-announce-port"},
		{"sentinel-requirepass-file", filepath.Join(t.TempDir(), "missing"), "sentinel-requirepass-file"},
		{"port", port, "one of the node's other ports"},
	} {
		n, err := node.Start(t.Context(), nodetest.Config(t, "sentinel-port", port, c[0], c[1]))
		if err == nil {
			n.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %q: %v", c[0], c[1], err)
		}
	}
}
