// Command grapevine-bench measures Grapevine beside NATS and Redis Cluster.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed output pipe must not end the program while its servers run.
	signal.Ignore(syscall.SIGPIPE)
	err := cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "grapevine-bench:", err)
		os.Exit(1)
	}
}
