package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// togglers is the same on any number of nodes, so that rates can be compared.
const togglers = 9

// Toggle has nine clients over all nodes of a RESP target subscribe to channels
// of their own, a batch at a time, and then unsubscribe. It returns the rates
// of confirmed changes, per second.
func Toggle(ctx context.Context, target Target, channelsEach, batch int, patience time.Duration) (subscribes, unsubscribes float64, err error) {
	err = supervise(ctx, target, patience, func(ctx context.Context, r *run) error {
		clients, err := r.dialAll(ctx, togglers)
		if err != nil {
			return err
		}
		rate := func(encode func([]wire.Subscription) ([]byte, int)) (float64, error) {
			var names [togglers][]wire.Subscription
			for number := range names {
				names[number] = ownNames(number, channelsEach, 0)
			}
			elapsed, err := r.together(clients, func(number int, c *conn) error {
				for some := range slices.Chunk(names[number], batch) {
					if err := c.request(encode(some)); err != nil {
						return err
					}
					r.progress.Store(true)
				}
				return nil
			})
			return float64(togglers*channelsEach) / elapsed.Seconds(), err
		}
		if subscribes, err = rate(wire.RESP{}.Subscribe); err == nil {
			unsubscribes, err = rate(wire.RESP{}.Unsubscribe)
		}
		return err
	})
	return subscribes, unsubscribes, err
}

// ownNames returns subscriptions that no client with another number has.
func ownNames(client, channels, patterns int) []wire.Subscription {
	names := make([]wire.Subscription, channels+patterns)
	for i := range names {
		names[i].Name = fmt.Sprintf("churn.%d.%d", client, i)
		if i >= channels {
			names[i] = wire.Subscription{Name: names[i].Name + ".*", Pattern: true}
		}
	}
	return names
}

// dialAll opens connections over all nodes.
func (r *run) dialAll(ctx context.Context, count int) ([]*conn, error) {
	return dialSpread(ctx, r.target, count)
}

// dialSpread is dialAll for any target.
func dialSpread(ctx context.Context, target Target, count int) ([]*conn, error) {
	var clients []*conn
	for _, addr := range spread(count)(target.Addrs) {
		c, err := dial(ctx, target, addr)
		if err != nil {
			return nil, err
		}
		clients = append(clients, c)
	}
	return clients, nil
}

// together does the work on all connections at once, and times it.
func (r *run) together(clients []*conn, work func(number int, c *conn) error) (time.Duration, error) {
	start := time.Now()
	var group errgroup.Group
	for number, c := range clients {
		group.Go(func() error {
			err := work(number, c)
			if err != nil {
				r.fail(err)
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(start), err
}
