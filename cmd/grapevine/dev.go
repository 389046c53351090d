package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/grapevine-pubsub/grapevine/node"
)

const devAdvice = `
Three nodes are running, on ports %[1]s, %[2]s and %[3]s. In two other terminals, try:

    redis-cli -p %[3]s subscribe news
    redis-cli -p %[1]s publish news hi

To see the cluster:

    redis-cli -p %[2]s mesh nodes

or open %[4]s
%[5]s
Ctrl-C stops them.

`

const devKeysAdvice = `
They share their keys:

    redis-cli -p %[1]s set greeting hi
    redis-cli -p %[3]s get greeting
    redis-cli -p %[2]s mesh keys
`

var devNames = []string{"a", "b", "c"}

// nameDevVoters lets `dev --shared-keys` go without a value, which makes all three nodes voters.
func nameDevVoters(args []string) []string {
	i := slices.Index(args, "--shared-keys")
	if i < 0 || !slices.Contains(args, "dev") || i+1 < len(args) && args[i+1] != "dev" && !strings.HasPrefix(args[i+1], "-") {
		return args
	}
	return slices.Insert(slices.Clone(args), i+1, strings.Join(devNames, ","))
}

type devCommand struct{}

func (devCommand) Run(ctx context.Context, base node.Config) (err error) {
	for _, voter := range base.SharedKeys {
		if !slices.Contains(devNames, voter) {
			return fmt.Errorf("shared-keys: the nodes of dev are a, b and c, not %q; --shared-keys alone names them all", voter)
		}
	}
	ignoreLostOutput()
	// Each node gets a folder of its own: under --dir if files are asked for, and
	// otherwise an empty one, so that no stray dump.rdb is loaded.
	if !base.AppendOnly && base.Save.String() == "" && base.Dir == node.DefaultConfig().Dir {
		if base.Dir, err = os.MkdirTemp("", "grapevine-dev"); err != nil {
			return err
		}
		defer os.RemoveAll(base.Dir)
	}
	var nodes []*node.Node
	defer func() {
		var closing errgroup.Group
		for _, n := range nodes {
			closing.Go(n.Close)
		}
		if errors.Is(err, errStopped) {
			err = nil // or it would hide a failure to close
		}
		err = errors.Join(err, closing.Wait())
	}()

	var ports [3]string
	for i, name := range devNames {
		config := shiftPorts(base, i)
		config.Name, config.Logger = name, base.Logger.Named(name)
		config.Dir = filepath.Join(base.Dir, name)
		if err := os.MkdirAll(config.Dir, 0o700); err != nil {
			return fmt.Errorf("dir: %w", err)
		}
		if i > 0 && config.UnixSocket != "" {
			config.UnixSocket += "." + name
		}
		if i > 0 {
			config.Join = []string{nodes[0].MeshAddr()}
		}
		n, err := startNode(ctx, config)
		if err != nil {
			return fmt.Errorf("node %s: %w", name, err)
		}
		nodes = append(nodes, n)
		_, ports[i], _ = net.SplitHostPort(n.Addr())
	}
	var keysAdvice string
	if len(base.SharedKeys) > 0 {
		keysAdvice = fmt.Sprintf(devKeysAdvice, ports[0], ports[1], ports[2])
	}
	fmt.Fprintf(timeoutWriter{os.Stdout}, devAdvice, ports[0], ports[1], ports[2], httpURL(base, nodes[0].HTTPAddr(), "/"), keysAdvice)
	<-ctx.Done()
	return nil
}

// shiftPorts adds to every port in the settings that is not left to the system.
func shiftPorts(config node.Config, by int) node.Config {
	for _, port := range []*int{
		&config.Port, &config.GossipPort, &config.HTTPPort, &config.TLSPort, &config.PublicPort,
		&config.SentinelPort, &config.SentinelAnnouncePort, &config.SentinelAnnounceClientPort,
	} {
		if *port != 0 {
			*port += by
		}
	}
	if host, text, err := net.SplitHostPort(config.Advertise); err == nil {
		if port, err := strconv.Atoi(text); err == nil && port != 0 {
			config.Advertise = net.JoinHostPort(host, strconv.Itoa(port+by))
		}
	}
	return config
}
