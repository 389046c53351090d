package load

import (
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestTransactFailsOnAWrongReply(t *testing.T) {
	addr := redistest.StartRedis(t)
	redistest.Dial(t, addr).Do("ACL", "SETUSER", "default", "-exec")
	target := Target{Protocol: wire.RESP{}, Addrs: []string{addr}}
	_, err := Transact(t.Context(), target, Timing{Duration: time.Millisecond, Patience: redistest.Patience})
	if err == nil || !strings.Contains(err.Error(), "was due") {
		t.Fatalf("got %v", err)
	}
}
