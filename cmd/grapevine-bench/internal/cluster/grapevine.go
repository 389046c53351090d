package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// Grapevine runs on its default settings.
func Grapevine() Program {
	return Program{
		System: "Grapevine", Path: "grapevine", protocol: wire.RESP{},
		arguments: grapevineArguments, linked: grapevineLinked,
	}
}

func grapevineArguments(nodes []ports, number int) []string {
	var join []string
	for _, node := range nodes[:number+1] {
		join = append(join, address(node.peer))
	}
	return []string{
		"--port", nodes[number].client, "--gossip-port", nodes[number].peer,
		"--name", fmt.Sprintf("bench-%d", number+1), "--join", strings.Join(join, ","),
	}
}

func grapevineLinked(ctx context.Context, node ports, peers int) error {
	info, err := ask(ctx, node, "INFO", "mesh")
	if err != nil {
		return err
	}
	_, rest, _ := strings.Cut(info, "mesh_links:")
	value, _, _ := strings.Cut(rest, wire.CRLF)
	links, err := strconv.Atoi(value)
	if err != nil {
		return fmt.Errorf("INFO mesh has no mesh_links: %.200q", info)
	}
	return wantLinks(node, links, peers)
}
