package load

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const overwriters, overwriteBatch = 6, 64

// Overwriters are connections that set random ones of the keys that Fill stored, as fast as they can.
type Overwriters struct {
	writes atomic.Int64

	mu      sync.Mutex
	longest time.Duration
}

// Overwrite keeps Overwriters at work on all of a target's nodes while it calls use.
// The context that use gets ends at the first wrong reply.
func Overwrite(ctx context.Context, target Target, items int, patience time.Duration, use func(context.Context, *Overwriters) error) error {
	return supervise(ctx, target, patience, func(ctx context.Context, r *run) error {
		o := new(Overwriters)
		var writing sync.WaitGroup
		var done atomic.Bool
		// The batches in flight are waited for, since one of them may be the slowest.
		defer writing.Wait()
		defer done.Store(true)
		for number := range overwriters {
			c, err := dial(ctx, target, target.Addrs[number%len(target.Addrs)])
			if err != nil {
				return err
			}
			batch := SetKey.repeat(&keyDriver{
				KeyShape:  KeyShape{Items: items, Pipeline: overwriteBatch},
				pipelines: []pipeline{{conn: c}}, random: rand.New(rand.NewPCG(uint64(number), 0)),
			})
			writing.Go(func() {
				for !done.Load() {
					start := time.Now()
					if err := batch(); err != nil {
						r.fail(err)
						return
					}
					o.count(time.Since(start))
					r.progress.Store(true)
				}
			})
		}
		return use(ctx, o)
	})
}

func (o *Overwriters) count(wait time.Duration) {
	o.writes.Add(overwriteBatch)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.longest = max(o.longest, wait)
}

// Writes returns how many have been acknowledged.
func (o *Overwriters) Writes() int { return int(o.writes.Load()) }

// TakeLongestWait returns the longest round trip that has ended since the last call.
func (o *Overwriters) TakeLongestWait() (wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wait, o.longest = o.longest, 0
	return wait
}
