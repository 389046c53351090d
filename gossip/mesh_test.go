package gossip

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestCloseLeavesNoGoroutineOnRealSockets(t *testing.T) {
	for name, keys := range map[string][]string{"plain": nil, "encrypted": {GenerateKey()}} {
		t.Run(name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			var meshes [3]*Mesh
			var hosts [3]countingHost
			var join []string
			for i := range meshes {
				config := testConfig(string(rune('a'+i)), loopback)
				config.Keys, config.Join = keys, join
				m, err := New(config, &hosts[i])
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(m.Close)
				if err := m.Start(t.Context()); err != nil {
					t.Fatal(err)
				}
				meshes[i], join = m, append(join, m.Addr().String())
			}
			silent, err := net.Dial("tcp", join[1])
			if err != nil {
				t.Fatal(err)
			}
			defer silent.Close()

			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			origin := meshes[0]
			if !origin.await(ctx, func() bool { return origin.StatsLocked().Links == 2 }) {
				t.Fatal("the links did not open")
			}
			origin.Lock()
			origin.PublishLocked(Message{Channel: []byte(news.Name), Payload: noise})
			origin.Unlock()
			origin.Leave(ctx)
			for _, m := range meshes {
				m.Close()
			}
			if hosts[1].messages != 1 || hosts[2].messages != 1 {
				t.Errorf("the hosts got %+v", hosts)
			}
			// memberlist cannot interrupt a probe, which ends within its interval.
			if !eventually(10*time.Second, func() bool { return goleak.Find(before) == nil }) {
				t.Error(goleak.Find(before))
			}
		})
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for want, invalidate := range map[string]func(*Config){
		"printable text":          func(c *Config) { c.Name = "two\nlines" },
		"cluster name":            func(c *Config) { c.ClusterName = "" },
		"must be positive":        func(c *Config) { c.LinkTimeout = 0 },
		"not a host or host:port": func(c *Config) { c.Join = []string{"a:99999"} },
		"cluster key 2":           withKeys(oldKey, "short"),
	} {
		config := testConfig("a", loopback)
		invalidate(&config)
		if _, err := New(config, new(countingHost)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
