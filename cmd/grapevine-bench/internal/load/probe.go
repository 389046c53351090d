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
// each node receives from every node.
func awaitInterest(ctx context.Context, target Target) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	group, ctx := errgroup.WithContext(ctx)
	for number, addr := range target.Addrs {
		group.Go(func() error { return probe(ctx, target, addr, fmt.Sprintf("bench.probe.%d", number)) })
	}
	return group.Wait()
}

// probe subscribes at addr, and publishes on each node until that is received.
func probe(ctx context.Context, target Target, addr, channel string) error {
	subscriber, err := dial(ctx, target, addr)
	if err != nil {
		return err
	}
	if err := subscriber.subscribe([]wire.Subscription{{Name: channel}}); err != nil {
		return err
	}
	for number, from := range target.Addrs {
		publisher, err := dial(ctx, target, from)
		if err != nil {
			return err
		}
		mark := fmt.Appendf(nil, "(%d)", number)
		request := slices.Concat(target.Protocol.PublishHead(channel, len(mark)), mark,
			[]byte(target.Protocol.PublishTail()+target.Protocol.Confirm()))
		if err := publishUntilReceived(publisher, subscriber, request, mark); err != nil {
			return err
		}
	}
	return nil
}

func publishUntilReceived(publisher, subscriber *conn, request, mark []byte) error {
	received := make(chan error, 1)
	go func() {
		received <- subscriber.read(func(data []byte) (int, error) {
			if bytes.Contains(data, mark) {
				return len(data), errStopReading
			}
			return max(0, len(data)-len(mark)), nil
		})
	}()
	for {
		err := publisher.write(request)
		if err == nil {
			err = publisher.awaitReplies(publisher.replies + 1)
		}
		if err != nil {
			_ = subscriber.socket.Close() // This ends the reader.
			return cmp.Or(err, <-received)
		}
		select {
		case err := <-received:
			return err
		case <-time.After(probeInterval):
		}
	}
}
