package top

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// testMeter is a Meter on a clock that only the test moves.
type testMeter struct {
	Meter
	now time.Time
}

func newTestMeter() *testMeter {
	m := new(testMeter)
	m.Meter = newMeter(func() time.Time { return m.now }, rand.NewPCG(1, 2))
	return m
}

type testClient struct {
	Identity
	sampler Sampler
}

func client(id int64, name string) *testClient {
	return &testClient{Identity: Identity{id, &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 1000 + int(id%50000)}, name, "app"}}
}

func (c *testClient) identify() Identity { return c.Identity }

var payload = make([]byte, 1<<20)

// publish sends a message of so many bytes, its channel included.
func (m *testMeter) publish(c *testClient, channel []byte, bytes int) {
	if m.Due(&c.sampler, bytes) {
		m.Record(&c.sampler, c.ID, c.identify, &gossip.Message{Channel: channel, Payload: payload[:bytes-len(channel)]})
	}
}

func (m *testMeter) pass(d time.Duration) {
	m.now = m.now.Add(d)
	m.Advance()
}

// steady fills all the seconds that rates cover, and returns the report.
func (m *testMeter) steady(eachSecond func()) Report {
	for range buckets - 1 {
		eachSecond()
		m.pass(time.Second)
	}
	return m.report(ByMessages)
}

func (m *testMeter) report(by Order) Report {
	return combine([]answer{{node: "a", figures: m.Snapshot().figures()}})[by]
}

func expectNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > want/10 {
		t.Errorf("%s is %.1f, want about %.1f", what, got, want)
	}
}

func TestAQuietNodeCountsEveryMessage(t *testing.T) {
	m, a, b := newTestMeter(), client(1, "a"), client(2, "b")
	r := m.steady(func() {
		for i := range 900 {
			m.publish(a, []byte([]string{"x", "x", "y"}[i%3]), 10)
		}
		m.publish(b, []byte("y"), 100_000)
	})
	if want := []Channel{{"x", false, Rate{600, 6000}}, {"y", false, Rate{301, 103_000}}}; !slices.Equal(r.Channels, want) {
		t.Errorf("got %v, want %v", r.Channels, want)
	}
	want := []Publisher{
		{Client{"a", 1, "10.0.0.1:1001", "a", "app"}, 0, Rate{900, 9000}, "x", 67},
		{Client{"a", 2, "10.0.0.1:1002", "b", "app"}, 0, Rate{1, 100_000}, "y", 100},
	}
	if !slices.Equal(r.Publishers, want) || r.Estimated || r.Rate != (Rate{901, 109_000}) {
		t.Errorf("got %+v, want %v", r, want)
	}
	if got := m.report(ByBytes); got.Publishers[0].Name != "b" || got.Channels[0].Name != "y" {
		t.Errorf("by bytes: %+v", got)
	}
}

func TestAFloodLeavesOtherPublishersExactAndFades(t *testing.T) {
	m, flooder := newTestMeter(), client(1, "flooder")
	var others []*testClient
	for i := range int64(500) {
		others = append(others, client(2+i, "quiet"))
	}
	r := m.steady(func() {
		for i := range 500_000 {
			if m.publish(flooder, []byte("flood"), 100); i%500 == 0 {
				m.publish(others[i/500%500], []byte("calm"), 100)
			}
		}
	})
	expectNear(t, "the flooder's rate", r.Publishers[0].Messages, 500_000)
	expectNear(t, "the channel's bytes", r.Channels[0].Bytes, 50e6)
	if r.Publishers[0].Channel != "flood" || r.Publishers[1].Messages != 2 || r.Channels[1].Messages != 1000 || !r.Estimated {
		t.Errorf("got %v and %v", r.Publishers[:2], r.Channels)
	}
	r = m.steady(func() { m.publish(flooder, []byte("flood"), 100) })
	if len(r.Publishers) != 1 || r.Publishers[0].Messages != 1 || r.Estimated {
		t.Errorf("after the flood: %+v", r)
	}
	if m.pass(time.Hour); m.report(ByMessages).Messages != 0 {
		t.Errorf("after an hour: %+v", m.report(ByMessages))
	}
}

func TestPeriodicTrafficIsSampledEvenly(t *testing.T) {
	for _, period := range []int{2, 3, 4} {
		m, c := newTestMeter(), client(1, "")
		r := m.steady(func() {
			for i := range 240_000 {
				m.publish(c, []byte{byte(i % period)}, 256)
			}
		})
		if len(r.Channels) != period {
			t.Errorf("%d of %d channels were seen", len(r.Channels), period)
		}
		for _, channel := range r.Channels {
			expectNear(t, fmt.Sprint("the rate of one channel of ", period), channel.Messages, float64(240_000/period))
		}
	}
}

func TestAFloodNeitherHidesLargeMessagesNorInflatesRareOnes(t *testing.T) {
	m, c := newTestMeter(), client(1, "")
	r := m.steady(func() {
		for i := range 400_000 {
			switch m.publish(c, []byte("small"), 10); {
			case i%100_000 == 0:
				m.publish(c, []byte("large"), len(payload))
			case i%100 == 0:
				m.publish(c, fmt.Append(nil, "rare", i/100%400), 10) // 10 a second each
			}
		}
	})
	for _, channel := range r.Channels {
		if strings.HasPrefix(string(channel.Name), "rare") && channel.Messages > 20 {
			t.Errorf("%s is said to have %.0f messages a second", channel.Name, channel.Messages)
		}
	}
	large := m.report(ByBytes).Channels
	expectNear(t, "the large channel's bytes", large[slices.IndexFunc(large, func(c Channel) bool { return c.Name == "large" })].Bytes, 4<<20)
}

func TestHeavyRowsOutlastAnyNumberOfLightOnes(t *testing.T) {
	m, heavy, id := newTestMeter(), client(1, "heavy"), int64(1)
	r := m.steady(func() {
		for range 50_000 {
			id++
			m.publish(client(id, ""), fmt.Append(nil, id), 20)
			m.publish(heavy, []byte("busy"), 20)
		}
		if samples := m.current().samples; samples > 15_000 {
			t.Errorf("%d samples in a second", samples)
		}
	})
	expectNear(t, "the heavy publisher's rate", r.Publishers[0].Messages, 50_000)
	expectNear(t, "its channel's rate", r.Channels[0].Messages, 50_000)
	expectNear(t, "the total", r.Messages, 100_000)
	if r.Publishers[0].Name != "heavy" || r.Publishers[0].Channel != "busy" || !r.Estimated {
		t.Errorf("got %+v", r.Publishers[0])
	}
}

func TestClosedConnectionsAreAddedUp(t *testing.T) {
	m, id := newTestMeter(), int64(1)
	single := client(1, "single")
	m.publish(single, []byte("x"), 10)
	r := m.steady(func() {
		for range 5000 {
			id++
			c := client(id, "brief")
			m.publish(c, []byte("jobs"), 10)
			m.Closed(&c.sampler, c.Identity)
		}
	})
	if want := (Publisher{Client{"a", 0, "10.0.0.1", "brief", "app"}, 15_000, Rate{5000, 50_000}, "jobs", 100}); r.Publishers[0] != want || r.Estimated {
		t.Errorf("got %+v, want %+v", r.Publishers[0], want)
	}
	m.publish(single, []byte("x"), 10)
	m.Closed(&single.sampler, single.Identity)
	r = m.report(ByMessages)
	if p := r.Publishers[1]; len(r.Publishers) != 2 || p.ID != 1 || p.Closed != 1 || p.Addr != "10.0.0.1:1001" || p.Messages != 2.0/3 {
		t.Errorf("got %+v", r.Publishers)
	}
}

func TestLongNamesAreCutAndStayApart(t *testing.T) {
	long := strings.Repeat("n", 4000)
	var answers []answer
	for range 2 {
		m, c := newTestMeter(), client(1, long)
		m.publish(c, []byte(long+"1"), 5000)
		m.publish(c, []byte(long+"2"), 5000)
		answers = append(answers, answer{figures: m.Snapshot().figures()})
	}
	r := combine(answers)[ByMessages]
	if len(r.Channels) != 2 || r.Channels[0].Messages != 2.0/3 || len(r.Channels[0].Name) != maxNameBytes || r.Publishers[0].Name != Name(long[:longestName]+cutMark) {
		t.Errorf("got %+v", r)
	}
}

func TestSlowestKeepsEachOfTheWorstOnce(t *testing.T) {
	var s Slowest
	for range 2 {
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(1000) {
			s.Offer(Identity{ID: int64(i)}, int64(i))
		}
	}
	got := s.Subscribers()
	for i, subscriber := range got {
		if want := int64(999 - i); subscriber.ID != want || subscriber.PendingBytes != want || len(got) != MaxRows {
			t.Fatalf("place %d of %d has %+v", i, len(got), subscriber)
		}
	}
}

func TestSamplingAllocatesNothing(t *testing.T) {
	m, c, msg := newTestMeter(), client(1, "name"), &gossip.Message{Channel: make([]byte, 1000)}
	if allocs := testing.AllocsPerRun(1, func() { // after one run that is not counted
		for range 100 * buckets {
			c.sampler.gap = -1
			m.Record(&c.sampler, c.ID, c.identify, msg)
			m.pass(10 * time.Millisecond)
		}
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// An operation is one message, of five million a second.
func BenchmarkMeter(b *testing.B) {
	for _, publishers := range []int{1, 1024} {
		b.Run(fmt.Sprint("publishers=", publishers), func(b *testing.B) {
			m, clients, channel := newTestMeter(), make([]*testClient, publishers), []byte("user:7:x")
			for i := range clients {
				clients[i] = client(int64(i), "")
			}
			for i := 0; i < b.N; i += 100 {
				for c, j := clients[i/100%publishers], 0; j < 100; j++ {
					if m.Due(&c.sampler, 108) {
						m.Record(&c.sampler, c.ID, c.identify, &gossip.Message{Channel: channel, Payload: payload[:100]})
					}
				}
				m.now = m.now.Add(20 * time.Microsecond)
			}
		})
	}
}

// An operation is the longest that a report holds the node's lock for the meter.
func BenchmarkSnapshotOfFullTables(b *testing.B) {
	m := newTestMeter()
	for i := range int64(7000 * buckets) {
		m.publish(client(i, ""), fmt.Append(nil, i), 20)
		m.now = m.now.Add(time.Second / 7001)
	}
	for b.Loop() {
		m.Snapshot()
	}
}
