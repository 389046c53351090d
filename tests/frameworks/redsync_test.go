package frameworks

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// startRedsync returns a Redsync over some independent servers, and a client of one of them.
func startRedsync(t *testing.T, servers int) (*redsync.Redsync, *redis.Client) {
	t.Parallel()
	var pools []redsyncredis.Pool
	var last *redis.Client
	for range servers {
		client := redis.NewClient(&redis.Options{Addr: startServer(t)})
		t.Cleanup(func() { client.Close() })
		pools, last = append(pools, goredis.NewPool(client)), client
	}
	return redsync.New(pools...), last
}

func TestRedsyncRefusesAHeldLock(t *testing.T) {
	locks, _ := startRedsync(t, 3)
	holder, rival := locks.NewMutex("held"), locks.NewMutex("held")
	must(t, holder.Lock())
	if err := rival.TryLock(); !isTaken(err) {
		t.Fatalf("the rival got %v, want that the lock is taken", err)
	}
	if released, err := holder.Unlock(); !released {
		t.Fatalf("the lock was not released: %v", err)
	}
	must(t, rival.Lock())
}

func isTaken(err error) bool {
	_, taken := errors.AsType[*redsync.ErrTaken](err)
	return taken
}

func TestRedsyncContendersLoseNoUpdate(t *testing.T) {
	locks, client := startRedsync(t, 1)
	must(t, client.Set(t.Context(), "count", 0, 0).Err())
	increment := func() error {
		lock := locks.NewMutex("contended")
		if err := lock.Lock(); err != nil {
			return err
		}
		count, readErr := client.Get(t.Context(), "count").Int()
		time.Sleep(2 * time.Millisecond) // without the lock, others would read the same count meanwhile
		writeErr := client.Set(t.Context(), "count", count+1, 0).Err()
		_, unlockErr := lock.Unlock()
		return errors.Join(readErr, writeErr, unlockErr)
	}
	var contenders sync.WaitGroup
	for range 4 {
		contenders.Go(func() {
			for range 10 {
				if err := increment(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	contenders.Wait()
	if count := client.Get(t.Context(), "count").Val(); count != "40" {
		t.Fatalf("the count is %s, want 40", count)
	}
}

func TestRedsyncExtendsALockUntilItExpires(t *testing.T) {
	locks, client := startRedsync(t, 1)
	holder, rival := locks.NewMutex("expiring"), locks.NewMutex("expiring")
	remaining := func() time.Duration { return client.PTTL(t.Context(), "expiring").Val() }
	const aged = 6 * time.Second // of the 8 that a lock has by default
	must(t, holder.Lock())
	redistest.Eventually(t, "the lock to age", func() bool { return remaining() < aged })
	if extended, err := holder.Extend(); !extended || remaining() < aged {
		t.Fatalf("the lock has %v left after Extend, whose error is %v", remaining(), err)
	}
	redistest.Eventually(t, "the lock to expire", func() bool { return client.Exists(t.Context(), "expiring").Val() == 0 })
	if early := time.Until(holder.Until()); early > 0 {
		t.Fatalf("the lock expired %v before its holder expected", early)
	}
	must(t, rival.Lock())
	if extended, _ := holder.Extend(); extended {
		t.Error("the former holder extended the lock")
	}
	if released, _ := holder.Unlock(); released {
		t.Error("the former holder released the lock")
	}
	if value := client.Get(t.Context(), "expiring").Val(); value != rival.Value() {
		t.Errorf("the lock holds %q, want the rival's %q", value, rival.Value())
	}
}
