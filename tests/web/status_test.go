package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func (s site) statusJSON(into any) {
	s.t.Helper()
	text, _ := s.expect("GET /status.json", "", http.StatusOK, "")
	must(s.t, json.Unmarshal([]byte(text), into))
}

func TestStatusHasEveryReleasedKey(t *testing.T) {
	t.Parallel()
	var status map[string]json.RawMessage
	visit(t, nodetest.Start(t).HTTPAddr()).statusJSON(&status)
	for key := range strings.FieldsSeq(`name cluster version uptime_seconds clients max_clients subscriptions connections
		rejected_connections failed_logins commands published delivered closed_clients members sent received bytes_sent
		bytes_received links_opened replays gaps replay_log_bytes publishers_held keys keys_bytes maxmemory aof_enabled
		aof_bytes writes_refused save_failing rewrite_failing last_save changes_since_save history_messages history_bytes
		channels slowest events`) {
		if status[key] == nil {
			t.Errorf("%s is gone", key)
		}
	}
	if expiry := status["certificate_expiry"]; expiry != nil {
		t.Errorf("without TLS, certificate_expiry is %s", expiry)
	}
}

func TestStatusRanksTheChannelsOfTheCluster(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "history", "kept.*")
	for _, n := range []*nodetest.Node{nodes[0], nodes[0], nodes[1]} {
		n.Dial().Do("SUBSCRIBE", "both")
	}
	nodes[1].Dial().Do("PSUBSCRIBE", "both")
	nodes[1].Dial().Do("PSUBSCRIBE", "both")
	nodes[0].Dial().Do("SSUBSCRIBE", "here")
	var status struct {
		Channels []struct {
			Name, Kind  string
			Subscribers int
		}
	}
	visit(t, nodes[0].HTTPAddr()).statusJSON(&status)
	if got, want := fmt.Sprint(status.Channels), "[{both channel 3} {both pattern 2} {here shard 1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStatusNamesSlowSubscribersAndEvents(t *testing.T) {
	t.Parallel()
	n := nodetest.Cluster(t, 2)[0]
	defer stall(t, n.Addr(), "stuck").Close()
	var status struct {
		Slowest []struct{ Name string }
		Events  []struct{ Event, Node string }
	}
	redistest.Eventually(t, "the stuck subscriber and the peer's join", func() bool {
		visit(t, n.HTTPAddr()).statusJSON(&status)
		return fmt.Sprint(status) == "{[{stuck}] [{join b}]}"
	})
}
