// Command chat runs a chat with rooms, who is online, and catch-up:
//
//	go run ./examples/chat
//
// Package app is the part to copy. This file stands in for a deployment: it embeds two
// nodes, and spreads the browsers over them as ../nginx.conf does.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/grapevine-pubsub/grapevine/examples/chat/app"
	"github.com/grapevine-pubsub/grapevine/node"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "address of the page")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, listener); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, listener net.Listener) error {
	// The nodes write nothing, and an empty folder has no dump.rdb for them to load.
	dir, err := os.MkdirTemp("", "grapevine-chat")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	secret := rand.Text() + rand.Text()
	config := node.DefaultConfig()
	config.Port, config.GossipPort, config.HTTPPort, config.Dir = 0, 0, 0, dir
	config.TokenSecret = []string{secret}
	config.History, config.HistoryAge = node.Patterns{app.KeptChannels}, time.Hour
	var nodes []*node.Node
	for _, config.Name = range []string{"a", "b"} {
		n, err := node.Start(ctx, config)
		if err != nil {
			return err
		}
		defer n.Close()
		nodes, config.Join = append(nodes, n), []string{n.MeshAddr()}
	}

	publisher := redis.NewClient(&redis.Options{Addr: nodes[0].Addr()})
	defer publisher.Close()
	var turn atomic.Uint32
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", nodes[turn.Add(1)%uint32(len(nodes))].HTTPAddr()
	}}
	routes := http.NewServeMux()
	routes.Handle("/", app.New(app.Options{Secret: secret, TokenLifetime: 5 * time.Minute, Publisher: publisher}))
	routes.Handle("/ws", proxy)
	routes.Handle("/grapevine.js", proxy)

	server := &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	fmt.Printf("Open http://%s in two tabs. Ctrl-C stops the chat.\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
