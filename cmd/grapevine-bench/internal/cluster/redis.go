package cluster

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const hashSlots = 16384

// Redis runs as a Redis Cluster of masters that saves nothing. It needs
// version 7.0 or later.
func Redis() Program {
	return Program{
		System: "Redis Cluster", Path: "redis-server", protocol: wire.RESP{},
		arguments: redisArguments, introduce: redisIntroduce, linked: redisLinked,
	}
}

func redisArguments(nodes []ports, number int) []string {
	return []string{
		"--bind", loopback, "--port", nodes[number].client, "--save", "",
		"--cluster-enabled", "yes", "--cluster-port", nodes[number].peer,
	}
}

// redisIntroduce has every pair meet, which is quicker than gossip.
func redisIntroduce(ctx context.Context, nodes []ports) error {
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
	for line := range strings.Lines(table) {
		// The node's own flags are "myself,master", and a newcomer's "handshake".
		if strings.Contains(line, " master ") && strings.Contains(line, " connected") {
			links++
		}
	}
	return wantLinks(node, links, peers)
}

// ask sends one RESP command on a connection of its own, and returns the
// reply's text.
func ask(ctx context.Context, node ports, command ...string) (string, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address(node.client))
	if err != nil {
		return "", err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := socket.Write(redcon.AppendAny(nil, command)); err != nil {
		return "", err
	}
	var received []byte
	for chunk := make([]byte, 4096); ; {
		n, err := socket.Read(chunk)
		if err != nil {
			return "", err
		}
		received = append(received, chunk[:n]...)
		if size, reply := redcon.ReadNextRESP(received); size > 0 {
			if reply.Type == redcon.Error {
				return "", fmt.Errorf("%s: %s", strings.Join(command, " "), reply.Data)
			}
			return reply.String(), nil
		}
	}
}
