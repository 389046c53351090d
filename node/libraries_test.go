package node_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestGoRedisWithDefaultOptions(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2, "requirepass", "sesame")
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	connect := func(n *nodetest.Node) *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: n.Addr(), Password: "sesame"})
		t.Cleanup(func() { client.Close() })
		return client
	}
	publisher, subscriber := connect(nodes[0]), connect(nodes[1])

	for _, kind := range []struct {
		subscribe func(context.Context, ...string) *redis.PubSub
		publish   func(context.Context, string, any) *redis.IntCmd
		topic     string
		channel   string
	}{
		{subscriber.Subscribe, publisher.Publish, "news", "news"},
		{subscriber.PSubscribe, publisher.Publish, "sport.*", "sport.chess"},
		{subscriber.SSubscribe, publisher.SPublish, "orders", "orders"},
	} {
		subscription := kind.subscribe(ctx, kind.topic)
		defer subscription.Close()
		if _, err := subscription.Receive(ctx); err != nil {
			t.Fatal(err)
		}
		if err := subscription.Ping(ctx); err != nil {
			t.Fatal(err)
		}
		if count, err := kind.publish(ctx, kind.channel, "hi").Result(); count != 1 {
			t.Fatalf("publishing to %s: %d, %v", kind.channel, count, err)
		}
		if msg, err := subscription.ReceiveMessage(ctx); err != nil || msg.Channel != kind.channel || msg.Payload != "hi" {
			t.Fatalf("received %v, %v", msg, err)
		}
	}
	if counts, err := publisher.PubSubNumSub(ctx, "news").Result(); counts["news"] != 1 {
		t.Errorf("NUMSUB: %v, %v", counts, err)
	}
	if info, err := publisher.ClientInfo(ctx).Result(); err != nil || !strings.HasPrefix(info.LibName, "go-redis") || info.Resp != 3 {
		t.Errorf("CLIENT INFO: %+v, %v", info, err)
	}
	if commands, err := publisher.Command(ctx).Result(); err != nil || commands["publish"].Arity != 3 {
		t.Errorf("COMMAND: %v", err)
	}
	if now, err := publisher.Time(ctx).Result(); time.Since(now).Abs() > redistest.Patience {
		t.Errorf("TIME: %v, %v", now, err)
	}
}

func TestRueidisWithDefaultOptions(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	ctx, cancel := context.WithTimeout(t.Context(), redistest.Patience)
	defer cancel()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{nodes[1].Addr()}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	remote, local := nodes[0].Dial(), nodes[1].Dial()

	// Releasing a dedicated connection sends the bare unsubscribes and DISCARD; the second round reuses it.
	for range 2 {
		dedicated, release := client.Dedicate()
		received := make(chan string, 1)
		dedicated.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(msg rueidis.PubSubMessage) { received <- msg.Message }})
		if err := dedicated.Do(ctx, dedicated.B().Subscribe().Channel("news").Build()).Error(); err != nil {
			t.Fatal(err)
		}
		remote.Check(":1", "PUBLISH", "news", "hi")
		select {
		case got := <-received:
			if got != "hi" {
				t.Fatalf("received %q", got)
			}
		case <-ctx.Done():
			t.Fatal("received nothing")
		}
		release()
		redistest.Eventually(t, "the release", func() bool { return remote.Do("PUBSUB", "NUMSUB", "news").Field("news").Text == "0" })
	}

	for _, value := range []string{"old", "new"} {
		local.Check("+OK", "SET", "k", value)
		redistest.Eventually(t, "the cached value to be "+value, func() bool {
			result := client.DoCache(ctx, client.B().Get().Key("k").Cache(), time.Hour)
			got, err := result.ToString()
			if err != nil {
				t.Fatal(err)
			}
			return got == value && result.IsCacheHit()
		})
	}
}

func TestWhatOtherLibrariesAskOnConnecting(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t).Dial()
	c.Check(`%["server" "redis" "version" "7.2.0" "proto" :3 "id" :`+c.Do("CLIENT", "ID").Text+` "mode" "standalone" "role" "master" "modules" *[]]`,
		"HELLO", "3", "AUTH", "default", "", "SETNAME", "app")
	for _, command := range [][]string{{"INFO"}, {"INFO", "ALL"}, {"info", "server", "Replication", "persistence"}} {
		info := c.Do(command...)
		for field, want := range map[string]string{"loading": "0", "role": "master", "redis_version": "7.2.0", "redis_mode": "standalone"} {
			if got := info.InfoField(field); got != want {
				t.Errorf("%s: %s is %q, want %q", command, field, got, want)
			}
		}
		if id := info.InfoField("run_id"); len(id) != 40 {
			t.Errorf("%s: run_id is %q", command, id)
		}
	}
	c.Check("=txt:", "INFO", "nope")
	if all := c.Do("CONFIG", "GET", "*"); all.Field("databases").Text != "16" || all.Field("maxclients").Null || !all.Field("cluster-key").Null {
		t.Errorf("CONFIG GET *: %s", all)
	}
	const subscribe = `%["subscribe" %["summary" "Subscribes to channels; the confirmation means that every node knows." "group" "pubsub" "arguments" ` +
		`*[%["name" "channel" "type" "string"] %["name" "channel ..." "type" "string" "flags" ~[+optional]]]]]`
	c.Check(subscribe, "COMMAND", "DOCS", "SUBSCRIBE", "nope")

	c.Check("+OK", "CONFIG", "RESETSTAT")
	if got := c.Do("INFO").InfoField("total_connections_received"); got != "0" {
		t.Errorf("%s connections after RESETSTAT", got)
	}
}
