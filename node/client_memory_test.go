package node_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/oslimit"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// numberedCommand encodes a command whose arguments are a format applied to 0, 1, 2 and so on.
func numberedCommand(start, format string, count int) []byte {
	args := strings.Fields(start)
	for i := range count {
		args = append(args, fmt.Sprintf(format, i))
	}
	return redistest.Encode(args...)
}

func awaitInfoNumber(t *testing.T, c *redistest.Client, name string, want int) {
	t.Helper()
	redistest.Eventually(t, fmt.Sprint(name, " to be ", want), func() bool { return infoNumber(t, c, name) == want })
}

func TestValuesOfMaxMemoryClients(t *testing.T) {
	t.Parallel()
	c, half := nodetest.Start(t).Dial(), int(oslimit.Memory()/2)
	check := func(shown string, limit int) {
		t.Helper()
		c.Check(fmt.Sprintf(`*["maxmemory-clients" %q]`, shown), "CONFIG", "GET", "maxmemory-clients")
		if got := infoNumber(t, c, "maxmemory_clients"); got != limit {
			t.Errorf("the limit is %d, want %d", got, limit)
		}
	}
	check(strconv.Itoa(half), half)
	for _, step := range []struct {
		name, value, shown string
		limit              int
	}{
		{"maxmemory-clients", "3mb", "3145728", 3 << 20},
		{"maxmemory-clients", "25%", "25%", 0},
		{"maxmemory", "100mb", "25%", 25 << 20},
		{"maxmemory-clients", "0", "0", 0},
		{"maxmemory-clients", "AUTO", strconv.Itoa(half), half},
	} {
		c.Check("+OK", "CONFIG", "SET", step.name, step.value)
		check(step.shown, step.limit)
	}
	redis := redistest.Dial(t, redistest.StartRedis(t))
	for _, bad := range []string{"101%", "-1", "%", "much"} {
		c.Check(redis.Do("CONFIG", "SET", "maxmemory-clients", bad).String(), "CONFIG", "SET", "maxmemory-clients", bad)
	}
}

func TestWhateverAClientHoldsCountsAsItsMemory(t *testing.T) {
	t.Parallel()
	// No command is near the limit, so that only what the client keeps can pass it.
	repeated := func(prelude, command string) (input []byte) {
		input = []byte(prelude)
		for i := range 400 {
			input = append(input, numberedCommand(command, strconv.Itoa(i)+":%0100d", 100)...)
		}
		return input
	}
	const muted = "CLIENT REPLY OFF\r\n"
	for name, input := range map[string][]byte{
		"unparsed input": []byte("*2\r\n$4\r\nECHO\r\n$9000000\r\n" + strings.Repeat("x", 4<<20)),
		"a transaction":  repeated(muted+"MULTI\r\n", "DEL"),
		"channels":       repeated("", "SUBSCRIBE"),
		"patterns":       repeated("", "PSUBSCRIBE"),
		"watched keys":   repeated(muted, "WATCH"),
		"tracked keys":   repeated("HELLO 3\r\nCLIENT TRACKING ON\r\n"+muted, "EXISTS"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := nodetest.Start(t, "maxmemory-clients", "3mb")
			small, large := nodetest.Subscriber(t, n, "SUBSCRIBE c"), n.Dial()
			var sender sync.WaitGroup
			sender.Go(func() { _ = large.Write(input) }) // the node may close before the end
			large.ExpectClosed()
			sender.Wait()

			c := n.Dial()
			c.Check(":1", "PUBLISH", "c", "x")
			small.Expect(`*["message" "c" "x"]`)
			awaitInfoNumber(t, c, "evicted_clients", 1)
			small.Close()
			awaitInfoNumber(t, c, "mem_clients_normal", 0)
		})
	}
}

func TestLoweringMaxMemoryClientsClosesOnlyTheLargest(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "maxmemory-clients", "0")
	var clients []*redistest.Client
	for _, size := range []int{2 << 20, 8 << 20, 1 << 20} {
		c := nodetest.Subscriber(t, n, "MULTI")
		c.Check("+QUEUED", "SET", "k", strings.Repeat("x", size))
		clients = append(clients, c)
	}
	operator := n.Dial()
	operator.Check("+OK", "CONFIG", "SET", "maxmemory-clients", "6mb")
	clients[1].ExpectClosed()
	clients[0].Check("*[+OK]", "EXEC")
	clients[2].Check("*[+OK]", "EXEC")
	awaitInfoNumber(t, operator, "clients_closed_client_memory", 1)
}

func TestALargeReplyClosesNoSmallClient(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, "maxmemory-clients", "4mb")
	small, large := nodetest.Subscriber(t, n, "SUBSCRIBE c"), n.Dial()
	// Each copy of this value takes a buffer of twice its size.
	large.Check("+OK", "SET", "k", strings.Repeat("x", 513<<10))
	large.Send(append([]string{"MGET"}, strings.Fields(strings.Repeat("k ", 20))...)...)
	large.ExpectClosed()
	small.Check(`*["pong" ""]`, "PING")
	awaitInfoNumber(t, n.Dial(), "evicted_clients", 1)
}

func TestUnreadMessagesCountAsClientMemoryOnce(t *testing.T) {
	t.Parallel()
	const subscribers = 20
	n := nodetest.Start(t, "maxmemory-clients", "24mb", "client-output-buffer-limit", "pubsub 0 0 0")
	for range subscribers {
		narrowWindow(t, nodetest.Subscriber(t, n, "SUBSCRIBE c"))
	}
	publisher, payload := n.Dial(), strings.Repeat("x", 1000<<10)
	for range 12 {
		publisher.Check(fmt.Sprint(":", subscribers), "PUBLISH", "c", payload)
	}
	redistest.Eventually(t, "the subscribers to be closed", func() bool { return publisher.Do("PUBLISH", "c", payload).Text == "0" })
	awaitInfoNumber(t, publisher, "evicted_clients", subscribers)
}
