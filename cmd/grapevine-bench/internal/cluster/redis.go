package cluster

import (
	"context"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const hashSlots = 16384

// Redis runs as a Redis Cluster of masters that saves nothing. It needs
// version 7.0 or later.
func Redis() Program {
	return Program{
		System: "Redis Cluster", Path: "redis-server", protocol: wire.RESP{},
		arguments: redisArguments, connect: redisConnect, linked: redisLinked, encrypt: encryptRedis,
	}
}

// PlainRedis runs as a server by itself that takes no snapshots.
func PlainRedis() Program {
	return Program{
		System: "Redis", Path: "redis-server", protocol: wire.RESP{}, arguments: plainRedisArguments,
		linked: func(ctx context.Context, node ports, _ int) error {
			_, err := ask(ctx, node, "PING")
			return err
		},
	}
}

func plainRedisArguments(nodes []ports, number int) []string {
	return []string{"--bind", loopback, "--port", nodes[number].client, "--save", ""}
}

func redisArguments(nodes []ports, number int) []string {
	return append(plainRedisArguments(nodes, number), "--cluster-enabled", "yes", "--cluster-port", nodes[number].peer)
}

// redisConnect has every pair meet, which is quicker than gossip.
func redisConnect(ctx context.Context, nodes []ports) error {
	for number, node := range nodes {
		first, last := number*hashSlots/len(nodes), (number+1)*hashSlots/len(nodes)-1
		if _, err := ask(ctx, node, "CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(last)); err != nil {
			return err
		}
		for _, other := range nodes[:number] {
			if _, err := ask(ctx, node, "CLUSTER", "MEET", loopback, other.client, other.peer); err != nil {
				return err
			}
		}
	}
	return nil
}

func redisLinked(ctx context.Context, node ports, peers int) error {
	table, err := ask(ctx, node, "CLUSTER", "NODES")
	if err != nil {
		return err
	}
	links := 0
	for line := range strings.Lines(table.String()) {
		// The node's own flags are "myself,master", and a newcomer's "handshake".
		if strings.Contains(line, " master ") && strings.Contains(line, " connected") {
			links++
		}
	}
	return wantLinks(node, links, peers)
}
