package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cluster"
)

// linksOpened waits until the running nodes are all linked, and adds up the links that each has ever opened.
func linksOpened(ctx context.Context, servers *cluster.Cluster, patience time.Duration) (ends int, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A link that is down has not been counted again yet.
	if err := servers.AwaitLinks(ctx); err != nil {
		return 0, err
	}
	for _, node := range servers.Running() {
		opened, err := servers.Info(ctx, node, "mesh", "mesh_links_opened")
		if err != nil {
			return 0, err
		}
		ends += opened
	}
	return ends, nil
}

// awaitSubscriptions returns once a node counts so many subscriptions on all members together.
func awaitSubscriptions(ctx context.Context, servers *cluster.Cluster, node, want int) error {
	return servers.Await(ctx, func() error {
		members, err := servers.Ask(ctx, node, "MESH", "NODES")
		if err != nil {
			return err
		}
		counted := 0
		members.ForEach(func(member redcon.RESP) bool {
			counted += int(member.MapGet("subscriptions").Int())
			return true
		})
		if counted != want {
			return fmt.Errorf("node %d counts %d subscriptions, not %d", node+1, counted, want)
		}
		return nil
	})
}
