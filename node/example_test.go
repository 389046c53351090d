package node_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/grapevine-pubsub/grapevine/node"
)

// Two nodes run inside one program. A message published on one reaches a subscriber on the other.
func Example() {
	ctx := context.Background()
	config := node.DefaultConfig()
	config.Port, config.GossipPort, config.HTTPPort = 0, 0, 0 // any free ports

	first, err := node.Start(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer first.Close()

	config.Join = []string{first.MeshAddr()}
	second, err := node.Start(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer second.Close()

	subscriber := redis.NewClient(&redis.Options{Addr: second.Addr()})
	defer subscriber.Close()
	news := subscriber.Subscribe(ctx, "news")
	defer news.Close()
	if _, err := news.Receive(ctx); err != nil { // the confirmation
		log.Fatal(err)
	}

	publisher := redis.NewClient(&redis.Options{Addr: first.Addr()})
	defer publisher.Close()
	fmt.Println(publisher.Publish(ctx, "news", "hi"))
	fmt.Println(<-news.Channel())
	// Output:
	// publish news hi: 1
	// Message<news: hi>
}
