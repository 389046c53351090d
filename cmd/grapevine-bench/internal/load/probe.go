package load

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const probeInterval = 5 * time.Millisecond

// awaitInterest returns once every node knows of the subscriptions that have
// been confirmed so far; NATS confirms one before it tells the other nodes. A
// node passes subscriptions on in order, so it is enough that a newer one on
// each node hears from every node.
func awaitInterest(ctx context.Context, target Target) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	group, ctx := errgroup.WithContext(ctx)
	for number, addr := range target.Addrs {
		group.Go(func() error { return probe(ctx, target, addr, fmt.Sprintf("bench.probe.%d", number)) })
	}
	return group.Wait()
}

// probe subscribes at addr, and publishes on each node until that is heard.
func probe(ctx context.Context, target Target, addr, channel string) error {
	listener, err := dial(ctx, target, addr)
	if err != nil {
		return err
	}
	if err := listener.subscribe([]wire.Subscription{{Name: channel}}); err != nil {
		return err
	}
	for number, from := range target.Addrs {
		caller, err := dial(ctx, target, from)
		if err != nil {
			return err
		}
		mark := fmt.Appendf(nil, "<%d>", number)
		call := slices.Concat(target.Protocol.PublishHead(channel, len(mark)), mark,
			[]byte(wire.CRLF+target.Protocol.Confirm()))
		if err := callUntilHeard(caller, listener, call, mark); err != nil {
			return err
		}
	}
	return nil
}

func callUntilHeard(caller, listener *conn, call, mark []byte) error {
	heard := make(chan error, 1)
	go func() {
		heard <- listener.read(func(data []byte) (int, error) {
			if bytes.Contains(data, mark) {
				return len(data), errEnough
			}
			return max(0, len(data)-len(mark)), nil
		})
	}()
	for {
		err := caller.write(call)
		if err == nil {
			err = caller.awaitReplies(caller.replies + 1)
		}
		if err != nil {
			_ = listener.socket.Close() // This ends the reader.
			return cmp.Or(err, <-heard)
		}
		select {
		case err := <-heard:
			return err
		case <-time.After(probeInterval):
		}
	}
}
