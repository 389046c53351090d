package webhost

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node/internal/browser"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/session"
	"github.com/grapevine-pubsub/grapevine/node/internal/slots"
	"github.com/grapevine-pubsub/grapevine/node/internal/web"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHost returns the host of an engine without peers, which has only the given commands.
func newHost(t *testing.T, specs ...command.Spec) *Host {
	t.Helper()
	logger, table := zap.NewNop(), command.NewTable(specs)
	e := engine.New(engine.Options{Logger: logger, SampledLogger: logger, DroppedLogLines: func() uint64 { return 0 }},
		engine.Settings{MaxClients: 10, MaxInput: 1 << 20})
	mesh, err := gossip.NewWithLock(gossip.Config{
		Name: "a", ClusterName: "test", Bind: netip.MustParseAddrPort("127.0.0.1:0"),
		LinkTimeout: time.Second, ReplayBytes: 1 << 20, ReplayAge: time.Minute, Logger: logger,
	}, e.MeshHost(), e)
	must(t, err)
	e.Attach(mesh, nil)
	files := persist.Files{Dir: t.TempDir(), DBFilename: "dump.rdb", AppendDirname: "log", AppendFilename: "log"}
	must(t, e.Load(t.Context(), files, func(keys *keyspace.Store) persist.Dataset { return dataset.New(keys, table) }))
	t.Cleanup(func() {
		must(t, e.CloseDisk())
		mesh.Close()
	})
	sessions := session.NewDispatcher(e, table, nil)
	return New(Options{Engine: e, Sessions: sessions, Gateway: browser.New(browser.Options{Engine: e, Sessions: sessions}), Ready: func() bool { return true }})
}

func connect(t *testing.T, h *Host) web.Client {
	t.Helper()
	c, err := h.LogIn(web.Credentials{}, "127.0.0.1:1").Connect(browser.OneShot, func() {})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestHealthChecksAnswerWhileTheLockIsHeld(t *testing.T) {
	h, pool := newHost(t), slots.NewPool(1024)
	pool.SetMaxClients(10)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer web.Serve(listener, h, web.Options{Slots: pool, Logger: zap.NewNop()}).Close()
	h.engine.Acquire()
	defer h.engine.Release()
	for _, path := range []string{"/healthz", "/readyz"} {
		response, err := (&http.Client{Timeout: redistest.Patience}).Get("http://" + listener.Addr().String() + path)
		must(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", path, response.Status)
		}
	}
}

func TestParkedPublishEndsWithItsReplyOrItsClient(t *testing.T) {
	const size = 1 << 20
	for name, c := range map[string]struct {
		end         func(e *engine.Engine, wake func())
		subscribers int64
		err         error
	}{
		"woken":    {func(e *engine.Engine, wake func()) { e.Do(func(*engine.State) { wake() }) }, size, nil},
		"finished": {func(e *engine.Engine, _ func()) { e.FinishClients() }, 0, web.ErrClosed},
		"aborted":  {func(e *engine.Engine, _ func()) { e.AbortClients() }, 0, web.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			wakers := make(chan func(), 1)
			h := newHost(t, command.Spec{Name: "publish", Arity: 3, Run: func(c *command.Context) {
				event := engine.On(func(wake func()) func() { wakers <- wake; return func() {} })
				c.Park(command.Wait{For: event, Then: func(c *command.Context) { c.Reply.Count(len(c.Args[2])) }})
			}})
			var ender sync.WaitGroup
			defer ender.Wait()
			ender.Go(func() { c.end(h.engine, <-wakers) })
			publish := browser.Request{Op: browser.Publish, Channel: []byte("c"), Payload: make([]byte, size)}
			if got, err := connect(t, h).Do(t.Context(), publish); got != c.subscribers || !errors.Is(err, c.err) {
				t.Errorf("got %d, error %v", got, err)
			}
		})
	}
}

// withManyChannels returns a host whose scan takes many holds of the lock.
func withManyChannels(t *testing.T) *Host {
	h := newHost(t)
	connect(t, h)
	h.engine.Do(func(s *engine.State) {
		for c := range s.Clients() {
			for i := range 200_000 {
				s.Broker.Subscribe(&c.Subscriber, gossip.Channel, strconv.AppendInt(nil, int64(i), 10))
			}
		}
	})
	return h
}

func TestOthersGetTheLockDuringAScan(t *testing.T) {
	e := withManyChannels(t).engine
	var other sync.WaitGroup
	defer other.Wait()
	s, served := e.Acquire(), false
	defer e.Release()
	other.Go(func() { e.Do(func(*engine.State) { served = true }) })
	redistest.Eventually(t, "another goroutine to get the lock", func() bool {
		if top := largestChannels(e, s); len(top) != rankingSize || fmt.Sprint(top[:3]) != "[{0 channel 1} {1 channel 1} {10 channel 1}]" {
			t.Fatalf("got %v", top)
		}
		return served
	})
}

func TestRequestsShareOneScan(t *testing.T) {
	h := withManyChannels(t)
	var results [8]web.Details
	var requests sync.WaitGroup
	for i := range results {
		requests.Go(func() { results[i] = h.Details() })
	}
	requests.Wait()
	for i, result := range results {
		if &result.Channels[0] != &results[0].Channels[0] {
			t.Errorf("request %d had a scan of its own", i)
		}
	}
}
