package cluster

import (
	"context"
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// Grapevine runs on its default settings.
func Grapevine() Program {
	return Program{
		System: "Grapevine", Path: "grapevine", protocol: wire.RESP{},
		arguments: grapevineArguments, linked: grapevineLinked, encrypt: encryptGrapevine,
	}
}

func grapevineArguments(nodes []ports, number int) []string {
	var join []string
	for _, node := range nodes[:number+1] {
		join = append(join, address(node.peer))
	}
	return []string{
		"--port", nodes[number].client, "--gossip-port", nodes[number].peer,
		"--name", NodeName(number), "--join", strings.Join(join, ","),
	}
}

// NodeName returns the name of the node with this number, counting from 0.
func NodeName(number int) string { return fmt.Sprintf("bench-%d", number+1) }

func grapevineLinked(ctx context.Context, node ports, peers int) error {
	links, err := info(ctx, node, "mesh", "mesh_links")
	if err != nil {
		return err
	}
	return wantLinks(node, links, peers)
}
