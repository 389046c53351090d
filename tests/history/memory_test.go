package history_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var boundMB = flag.Int("history-mb", 4, "the bound in the memory test; -v shows resident memory")

func TestMemoryStaysWithinTheBoundUnderTenTimesTheTraffic(t *testing.T) {
	const batchSize, payloadSize = 500, 200
	bound := *boundMB << 20
	var batch bytes.Buffer
	for i := range batchSize {
		batch.Write(redistest.Encode("PUBLISH", fmt.Sprint("k.", i), strings.Repeat("x", payloadSize)))
	}
	publishMany := func(s *server, afterBatch func(*redistest.Client)) {
		c := redistest.Dial(t, s.Address)
		for sent := 0; sent < 10*bound; sent += batchSize * payloadSize {
			c.SendRaw(batch.Bytes())
			for range batchSize {
				c.Next()
			}
			afterBatch(c)
		}
	}

	flags := []string{"--history", "k.*", "--history-bytes", fmt.Sprint(bound)}
	origin := start(t, nil, flags...)
	peer := start(t, nil, append(flags, "--join", origin.Mesh)...)
	onPeer, most := redistest.Dial(t, peer.Address), 0
	publishMany(origin, func(c *redistest.Client) {
		most = max(most, meshFigure(t, c, "history_bytes"), meshFigure(t, onPeer, "history_bytes"))
	})
	if most > bound || most < bound*9/10 {
		t.Errorf("history took up to %d bytes, with a bound of %d", most, bound)
	}

	if testing.Verbose() {
		plain := start(t, nil)
		publishMany(plain, func(*redistest.Client) {})
		t.Logf("peak resident memory: %s publishing with history, %s without, %s on the peer", peakResident(origin), peakResident(plain), peakResident(peer))
	}
}

func peakResident(s *server) []byte {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid)) // only Linux has it
	if match := regexp.MustCompile(`VmHWM:\s*(.*)`).FindSubmatch(status); match != nil {
		return match[1]
	}
	return []byte("unknown")
}
