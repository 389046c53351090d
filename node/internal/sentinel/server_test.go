package sentinel

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// pipes is a listener whose connections have no buffer, so a client that does not read is stuck at once.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return nil }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// testServer has a Watcher whose views the test publishes.
type testServer struct {
	*Server
	t        *testing.T
	listener pipes
}

func newTestServer(t *testing.T, password string, maxClients int) testServer {
	w := &Watcher{options: WatcherOptions{Service: "m"}}
	w.latest.Store(newView(topology{starting: true}, nil))
	pool, listener := slots.NewPool(4), make(pipes)
	pool.SetMaxClients(maxClients - 1) // it adds one
	return testServer{Serve(listener, w, ServerOptions{Password: password, Slots: pool, Logger: zap.NewNop()}), t, listener}
}

func withServer(t *testing.T, password string, maxClients int, test func(*testing.T, testServer)) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, password, maxClients)
		defer s.Close()
		test(t, s)
	})
}

func (s testServer) dial() *redistest.Client {
	ours, theirs := net.Pipe()
	s.listener <- theirs
	return redistest.Adopt(s.t, redistest.Wrap(ours))
}

func (s testServer) subscribe() *redistest.Client {
	c := s.dial()
	c.Check(`*["subscribe" "+switch-master" :1]`, "SUBSCRIBE", "+switch-master")
	return c
}

func (s testServer) name(port int) {
	s.watcher.publish(topology{master: instance{"boot", "h", port}})
}

func switched(from, to int) string {
	return fmt.Sprintf(`*["message" "+switch-master" "m h %d h %d"]`, from, to)
}

func TestANodeThatIsLoadingForLongNamesNobodyAtOnce(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		time.Sleep(startWait)
		c, began := s.dial(), time.Now()
		c.Check("*-1", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "m")
		c.Check("*[]", "SENTINEL", "MASTERS")
		c.Check("-ERR No master is known yet: this node is starting", "SENTINEL", "MASTER", "m")
		c.Check("-NOQUORUM 1 usable Sentinels. No master is known", "SENTINEL", "CKQUORUM", "m")
		if waited := time.Since(began); waited != 0 {
			t.Errorf("it took %v", waited)
		}
	})
}

func TestAQuestionWaitsForAShortStart(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		c := s.dial()
		c.Send("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "m")
		time.Sleep(startWait - time.Millisecond)
		s.name(1)
		c.Expect(`*["h" "1"]`)
	})
}

func TestAQuestionWaitsForAnElection(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		s.watcher.publish(topology{master: instance{"boot", "h", 1}, down: true, undecided: true})
		c := s.dial()
		c.Check("*-1", "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "m")
		if flags := c.Do("SENTINEL", "MASTER", "m").Field("flags").Text; !strings.Contains(flags, "s_down") {
			t.Errorf("a dead master has the flags %q", flags)
		}
		c.Send("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "m")
		time.Sleep(answerWait / 2)
		s.name(2)
		c.Expect(`*["h" "2"]`)
	})
}

func TestAStuckSubscriberHoldsUpNobodyAndIsClosed(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		s.name(1)
		stuck, healthy, began := s.subscribe(), s.subscribe(), time.Now()
		for port := 2; port < 100; port++ {
			s.name(port)
			healthy.Expect(switched(port-1, port))
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("the other waited for %v", waited)
		}
		time.Sleep(patience + time.Second)
		if got := stuck.ExpectClosed(); got != 0 {
			t.Errorf("the stuck one was still sent %d bytes", got)
		}
	})
}

func TestCloseSendsTheLastEventsAndWaitsForNoStuckClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, "", 10)
		s.name(1)
		_, healthy, patterned := s.subscribe(), s.subscribe(), s.dial()
		patterned.Do("HELLO", "3")
		patterned.Check(`>["psubscribe" "+s*" :1]`, "PSUBSCRIBE", "+s*")
		s.name(2)
		s.name(3)
		took := make(chan time.Duration)
		go func(began time.Time) {
			s.Close()
			took <- time.Since(began)
		}(time.Now())
		healthy.Expect(switched(1, 2), switched(2, 3))
		patterned.Expect(`>["pmessage" "+s*" "+switch-master" "m h 1 h 2"]`, `>["pmessage" "+s*" "+switch-master" "m h 2 h 3"]`)
		healthy.ExpectClosed()
		if d := <-took; d > flushTime {
			t.Errorf("Close took %v", d)
		}
	})
}

func TestOnlyAClientThatHasLoggedInMayStay(t *testing.T) {
	withServer(t, "secret", 10, func(t *testing.T, s testServer) {
		known, unknown := s.dial(), s.dial()
		known.Check("+OK", "AUTH", "secret")
		unknown.Check("-NOAUTH Authentication required.", "PING")
		unknown.ExpectClosed()
		time.Sleep(time.Hour)
		known.Check("+PONG", "PING")
	})
}

func TestTheQuietestConnectionMakesRoom(t *testing.T) {
	withServer(t, "", 2, func(t *testing.T, s testServer) {
		first, second := s.dial(), s.dial()
		second.Check("+PONG", "PING")
		first.Check("+PONG", "PING")
		s.dial().Check("+PONG", "PING")
		second.ExpectClosed()
		first.Check("+PONG", "PING")

		for range 2 {
			if s.options.Slots.Take(io.NopCloser(nil)) == nil {
				t.Error("the Sentinel port keeps a client of the node out")
			}
		}
		s.dial().Expect("-ERR max number of clients reached")
	})
}

func TestInputAndSubscriptionsAreBounded(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		for input, want := range map[string]string{
			"*1\r\n$100000\r\n":                  "-ERR Protocol error: invalid bulk length",
			"*100000\r\n":                        "-ERR Protocol error: invalid multibulk length",
			strings.Repeat("x", maxCommandBytes): "-ERR Protocol error: too big inline request",
			"*100\r\n" + strings.Repeat("$1000\r\n"+strings.Repeat("x", 1000)+"\r\n", 99): "-ERR Protocol error: too big command for a Sentinel",
		} {
			c := s.dial()
			go func() { _, _ = io.WriteString(c.Socket, input) }() // which is cut short
			c.Expect(want)
			c.ExpectClosed()
		}

		const refusal = "-ERR a Sentinel client may have 64 subscriptions, with names of 128 bytes at most"
		c := s.dial()
		c.Check(refusal, "SUBSCRIBE", "fits", strings.Repeat("x", maxChannelBytes+1))
		for i := range maxSubscriptions {
			c.Check(fmt.Sprintf(`*["subscribe" "%d" :%d]`, i, i+1), "SUBSCRIBE", fmt.Sprint(i))
		}
		c.Check(refusal, "PSUBSCRIBE", "*")
		c.Check(`*["subscribe" "0" :64]`, "SUBSCRIBE", "0")
	})
}

func TestWhatWouldChangeThingsIsRefusedWithAReason(t *testing.T) {
	withServer(t, "", 10, func(t *testing.T, s testServer) {
		c := s.dial()
		for command, want := range map[string]string{
			"sentinel failover m": "SIGTERM", "sentinel set m quorum 2": "sentinel- settings", "sentinel monitor x h 1 2": "sentinel- settings",
			"sentinel remove m": "SENTINEL REMOVE is not supported", "publish a b": "publish on the master", "shutdown": "client port",
		} {
			if reply := c.Do(strings.Fields(command)...); !reply.IsError("ERR ") || !strings.Contains(reply.Text, want) {
				t.Errorf("%s: %s", command, reply)
			}
		}
		if help := c.Do("SENTINEL", "HELP").String(); !strings.Contains(help, "CKQUORUM service") || strings.Contains(help, "FAILOVER") {
			t.Errorf("the help is %s", help)
		}
		c.Check("+OK", "QUIT")
		c.ExpectClosed()
	})
}

func FuzzAnyInputLeavesTheFramingIntact(f *testing.F) {
	for _, seed := range []string{"hello 3 auth default x setname", "sentinel master m\r\ninfo all", "psubscribe [a-\r\nunsubscribe", "client \"a\\r\\nb\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		withServer(t, "", 10, func(t *testing.T, s testServer) {
			s.name(1)
			c := s.dial()
			go func() { _, _ = c.Socket.Write(resp.AppendBulkString([]byte(input+"\r\n*1\r\n"), "QUIT")) }()
			time.AfterFunc(time.Second, s.cancel) // the input may end inside a command
			for {
				if _, err := c.Read(); err == io.EOF { //nolint:errorlint // any other end is inside a reply
					return
				} else if err != nil {
					t.Fatal(err)
				}
			}
		})
	})
}
