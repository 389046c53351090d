module github.com/grapevine-pubsub/grapevine/tests/frameworks

go 1.26.0

require (
	github.com/coder/websocket v1.8.15
	github.com/go-redsync/redsync/v4 v4.18.1
	github.com/grapevine-pubsub/grapevine v0.0.0
	github.com/redis/go-redis/v9 v9.24.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/grapevine-pubsub/grapevine => ../..
