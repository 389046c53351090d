package upgrade_test

import (
	"net"
	"strconv"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// A released node cannot say that it is about to stop, which in an upgrade it is.
func TestSentinelClientsAreNotSentToAReleasedNode(t *testing.T) {
	t.Parallel()
	old, port := released.start(t), strconv.Itoa(redistest.FreePort(t))
	current := present.start(t, "--join", old.Mesh, "--sentinel-port", port)
	awaitLinks(t, old, current)
	reply := redistest.Dial(t, "127.0.0.1:"+port).Do("SENTINEL", "MASTER", "mymaster")
	if named := net.JoinHostPort(reply.Field("ip").Text, reply.Field("port").Text); named != current.Address {
		t.Errorf("the master is %s, not %s", named, current.Address)
	}
	checkMessages(current, subscribeToAll(old, "to-old"), "to-old")
	current.stop()
	expectNoGaps(t, old)
}
