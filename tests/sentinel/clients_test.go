//go:build unix

package sentinel

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestGoClientsGoOnAfterTheirNodeIsKilled(t *testing.T) {
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		ctx, old := t.Context(), c.master()
		// It has to learn of the other Sentinels from this one.
		goRedis := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: service, SentinelAddrs: c.sentinels(old)[:1]})
		defer goRedis.Close()
		other, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: c.sentinels(old), Sentinel: rueidis.SentinelOption{MasterSet: service}})
		must(t, err)
		defer other.Close()
		subscription := goRedis.Subscribe(ctx, "news")
		defer subscription.Close()
		messages := subscription.Channel()
		awaitMessage := func(text string) {
			t.Helper()
			redistest.Eventually(t, "a message from rueidis to go-redis", func() bool {
				_ = other.Do(ctx, other.B().Publish().Channel("news").Message(text).Build()) // which fails until it has moved
				select {
				case m := <-messages:
					return m.Payload == text
				default:
					return false
				}
			})
		}
		awaitMessage("before")
		must(t, goRedis.Set(ctx, "before", "1", 0).Err())

		old.Crash()
		redistest.Eventually(t, "a write", func() bool { return goRedis.Set(ctx, "after", "2", 0).Err() == nil })
		awaitMessage("after")
		want := `*[$-1 "2"]`
		if c.shared {
			want = `*["1" "2"]`
		}
		c.master().Dial().Check(want, "MGET", "before", "after")
	})
}

func TestGoRedisSeesNoErrorInAPlannedStop(t *testing.T) {
	withAndWithoutSharedKeys(t, func(t *testing.T, c cluster) {
		ctx, old := t.Context(), c.master()
		client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: service, SentinelAddrs: c.sentinels(old)})
		defer client.Close()
		must(t, client.Set(ctx, "key", "value", 0).Err())
		stopped, failure := make(chan struct{}), make(chan error, 1)
		go func() {
			for {
				select {
				case <-stopped:
					failure <- client.Set(ctx, "key", "last", 0).Err()
					return
				default:
					if err := client.Set(ctx, "key", "value", 0).Err(); err != nil {
						failure <- err
						return
					}
				}
			}
		}()
		old.Terminate()
		close(stopped)
		must(t, <-failure)
		c.master().Dial().Check(`"last"`, "GET", "key")
	})
}
