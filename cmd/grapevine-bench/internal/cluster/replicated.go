package cluster

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// SharingKeys returns a Grapevine whose first three nodes are the voters.
func (p Program) SharingKeys() Program {
	p.linked = func(ctx context.Context, node ports, peers int) error {
		if err := grapevineLinked(ctx, node, peers); err != nil {
			return err
		}
		_, err := ask(ctx, node, "DBSIZE")
		return err
	}
	return p.With("--shared-keys", NodeName(0)+","+NodeName(1)+","+NodeName(2), "--dir", "data")
}

// JetStream runs as a cluster of NATS servers that sync every write.
func JetStream() Program {
	p := NATS()
	p.encrypt = nil // It would replace the configuration.
	p.System, p.configuration = "JetStream", "jetstream { store_dir: data, sync_interval: always }\n"
	p.arguments = func(nodes []ports, number int) []string {
		// The routes tell each server how large its cluster is, so it needs them all.
		arguments := natsArgumentsWithRoutes(nodes[number], nodes)
		return append(arguments, "--name", NodeName(number), "--config", configurationFile)
	}
	return p
}

// ReplicatedRedis runs as a primary, which is the first node, and its replicas. All sync every write.
func ReplicatedRedis() Program {
	p := PlainRedis()
	p.System, p.linked = "Redis with WAIT", redisReplicating
	p.arguments = func(nodes []ports, number int) []string {
		arguments := append(plainRedisArguments(nodes, number), "--appendonly", "yes", "--appendfsync", "always", "--repl-diskless-sync", "no")
		if number > 0 {
			arguments = append(arguments, "--replicaof", loopback, nodes[0].client)
		}
		return arguments
	}
	return p
}

func redisReplicating(ctx context.Context, node ports, peers int) error {
	reply, err := ask(ctx, node, "INFO")
	if err != nil {
		return err
	}
	has := func(line string) bool { return strings.Contains(reply.String(), line) }
	if has("role:master") {
		return wantLinks(node, strings.Count(reply.String(), "state=online"), peers)
	}
	// A replica writes a new log after its first copy, and syncs nothing until that is done.
	if !has("master_link_status:up") || !has("aof_rewrite_in_progress:0") || !has("aof_rewrite_scheduled:0") {
		return fmt.Errorf("the replica on port %s has not caught up", node.client)
	}
	return nil
}

// DiskBytes adds up the sizes of a node's files.
func (c *Cluster) DiskBytes(node int) (sum int64) {
	// A file may go during the walk, and then counts for nothing.
	_ = filepath.WalkDir(filepath.Join(c.dir, strconv.Itoa(node)), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				sum += info.Size()
			}
		}
		return nil
	})
	return sum
}
