package load

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/host"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// brief sends one batch in each phase: warm-up, timed and closing.
var brief = Timing{Duration: time.Nanosecond, Patience: redistest.Patience}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestWorkloadsCountTheirDeliveries(t *testing.T) {
	deliveries := map[string]int{
		"stream": 30, "fanout": 30 * 300, "rooms": 30 * 3, "patterns": 30,
		"unpipelined": 50, "large": 4 * 3, "latency": 1, "tenants": 30, "chat": 60, "broadcast": 100,
	}
	for name, want := range deliveries {
		t.Run(name, func(t *testing.T) {
			w := Named(name)
			w.Batch = min(w.Batch, 30)
			if name == "broadcast" {
				w.subscribers = spread(100) // 3,000 need a raised limit on open files.
			}
			sample, err := Run(t.Context(), new(mock).start(t), w, brief)
			if err != nil || sample.Deliveries != want || sample.Elapsed <= 0 || (sample.P50 > 0) != (name == "latency") {
				t.Fatalf("got %+v, %v; want %d deliveries", sample, err, want)
			}
		})
	}
}

func TestFaultsFailTheRun(t *testing.T) {
	w := Named("stream")
	w.Batch, w.Window = 10, 20
	at := func(faulty int, damage func(payload []byte) [][]byte) func(int, []byte) [][]byte {
		return func(number int, payload []byte) [][]byte {
			if number == faulty {
				return damage(payload)
			}
			return [][]byte{payload}
		}
	}
	drop := func([]byte) [][]byte { return nil }
	repeat := func(p []byte) [][]byte { return [][]byte{p, p} }
	var held []byte
	for _, c := range []struct {
		name, want string
		fault      func(int, []byte) [][]byte
	}{
		{"loss", "lost or reordered: publisher 0's number 13 came when 12 was due", at(12, drop)},
		{"repeat", "repeated: publisher 0's number 12 came when 13 was due", at(12, repeat)},
		{"repeat of the last timed message", "repeated: publisher 0's number 19", at(19, repeat)},
		{"damage", "damaged", at(12, func(p []byte) [][]byte { p[127]++; return [][]byte{p} })},
		{"reordering", "reordered: publisher 0's number 13 came when 12 was due", func(number int, p []byte) [][]byte {
			if number == 12 {
				held = p
				return nil
			}
			return at(13, func(p []byte) [][]byte { return [][]byte{p, held} })(number, p)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Run(t.Context(), (&mock{fault: c.fault}).start(t), w, brief)
			wantError(t, err, c.want)
		})
	}
}

func TestLossAmongManyChannelsFailsTheRun(t *testing.T) {
	dropOne := func(number int, payload []byte) [][]byte {
		if number == 70 {
			return nil
		}
		return [][]byte{payload}
	}
	_, err := Run(t.Context(), (&mock{fault: dropOne}).start(t), Named("chat"), Timing{Duration: time.Nanosecond, Patience: time.Second})
	wantError(t, err, "was lost")
}

func TestPublisherStopsAtTheWindowAndSilenceIsLoss(t *testing.T) {
	var published atomic.Int64
	target := (&mock{fault: func(int, []byte) [][]byte { published.Add(1); return nil }}).start(t)
	w := Named("stream")
	w.Batch, w.Window = 10, 40
	_, err := Run(t.Context(), target, w, Timing{Duration: time.Hour, Patience: time.Second})
	wantError(t, err, "was lost")
	if got := published.Load(); got != 40 {
		t.Fatalf("%d messages were sent into a window of 40", got)
	}
}

func TestRunWaitsForSubscriptionsToSpread(t *testing.T) {
	if _, err := Run(t.Context(), (&mock{lag: 50 * time.Millisecond}).start(t), Named("latency"), brief); err != nil {
		t.Fatal(err)
	}
}

func TestUnlinkedServersAreNamedAsTheCause(t *testing.T) {
	timing := Timing{Duration: time.Nanosecond, Patience: time.Second}
	_, err := Run(t.Context(), (&mock{lag: time.Hour}).start(t), Named("latency"), timing)
	wantError(t, err, "are they one cluster?")
}

func TestCancellingEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	target := (&mock{fault: func(_ int, p []byte) [][]byte { cancel(); return [][]byte{p} }}).start(t)
	_, err := Run(ctx, target, Named("unpipelined"), Timing{Duration: time.Hour, Patience: time.Hour})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestIdleMeasuresMemoryPerConnection(t *testing.T) {
	if !host.Measurable {
		t.Skip("memory is measured on Linux only")
	}
	addr := redistest.StartRedis(t)
	pid, err := strconv.Atoi(redistest.Dial(t, addr).Do("INFO", "server").InfoField("process_id"))
	if err != nil {
		t.Fatal(err)
	}
	w := Named("idle")
	w.subscribers, w.channels, w.Batch, w.Window = spread(500), 500, 500, 500
	sample, err := Run(t.Context(), Target{Protocol: wire.RESP{}, Addrs: []string{addr}, PIDs: []int{pid}}, w, brief)
	if err != nil || sample.BytesPerConnection < 500 || sample.BytesPerConnection > 1<<20 {
		t.Fatalf("got %+v, %v", sample, err)
	}
}

func TestRefusalsAreQuoted(t *testing.T) {
	for want, config := range map[string][]string{
		"NOAUTH": {"--requirepass", "sesame"},
		"NOPERM": {"--user", "default", "on", "nopass", "&*", "+@all", "-publish"},
	} {
		target := Target{Protocol: wire.RESP{}, Addrs: []string{redistest.StartRedis(t, config...)}}
		_, err := Run(t.Context(), target, Named("stream"), brief)
		wantError(t, err, want)
	}
}

func TestWrongProtocolIsNoticed(t *testing.T) {
	target := new(mock).start(t)
	target.Protocol = wire.RESP{}
	_, err := Run(t.Context(), target, Named("stream"), brief)
	wantError(t, err, `expected "+PONG", but the server said "INFO {}"`)
}
