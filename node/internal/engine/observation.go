package engine

import "github.com/grapevine-pubsub/grapevine/node/internal/stats"

// observation is what the node keeps for those who look into its work.
type observation struct {
	Stats stats.Table
}

// observedClient is a client's part in that.
type observedClient struct{}
