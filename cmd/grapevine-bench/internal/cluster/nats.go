package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// NATS runs as a full mesh of core NATS servers on their default settings.
func NATS() Program {
	return Program{
		System: "NATS", Path: "nats-server", protocol: wire.NATS{},
		arguments: natsArguments, linked: natsLinked, encrypt: encryptNATS,
	}
}

// natsArguments names only earlier nodes as routes: a pair that dials both
// ways closes one of the routes, with whatever was on it.
func natsArguments(nodes []ports, number int) []string {
	return natsArgumentsWithRoutes(nodes[number], nodes[:number])
}

func natsArgumentsWithRoutes(own ports, peers []ports) []string {
	arguments := []string{
		"--addr", loopback, "--port", own.client, "--http_port", own.http,
		"--cluster_name", "bench", "--cluster", "nats://" + address(own.peer),
	}
	var routes []string
	for _, node := range peers {
		routes = append(routes, "nats://"+address(node.peer))
	}
	if len(routes) > 0 {
		arguments = append(arguments, "--routes", strings.Join(routes, ","))
	}
	return arguments
}

func natsLinked(ctx context.Context, node ports, peers int) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address(node.http)+"/varz", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var state struct {
		Routes  int `json:"routes"`
		Cluster struct {
			PoolSize int `json:"pool_size"`
		} `json:"cluster"`
	}
	if err := json.NewDecoder(response.Body).Decode(&state); err != nil {
		return err
	}
	// Each peer has a pool of routes, and one more for the system account.
	return wantLinks(node, state.Routes, peers*(state.Cluster.PoolSize+1))
}
