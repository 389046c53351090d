// Package enginetest gives tests an engine that opens no socket.
package enginetest

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Settings returns limits that a test does not reach by accident.
func Settings() engine.Settings {
	const size = 1 << 20
	return engine.Settings{
		Databases:  keyspace.DefaultDatabases,
		Parser:     resp.Limits{MaxBulk: size, MaxArgs: size, MaxInline: size},
		MaxClients: size, MaxInput: size, MaxChannel: size, MaxPattern: size, MaxSubscriptions: size,
	}
}

// Start runs an engine and its housekeeping until the test ends. Its files are in dir,
// and its mesh is never started.
func Start(t testing.TB, dir string, settings engine.Settings, table *command.Table) *engine.Engine {
	t.Helper()
	logger := zap.NewNop()
	e := engine.New(engine.Options{Logger: logger, SampledLogger: logger, DroppedLogLines: func() uint64 { return 0 }}, settings)
	mesh, err := gossip.NewWithLock(gossip.Config{
		Name: "test", ClusterName: "test", Bind: netip.MustParseAddrPort("127.0.0.1:0"), Logger: logger,
		LinkTimeout: time.Second, ReplayBytes: 1 << 20, ReplayAge: time.Minute,
	}, e.MeshHost(), e)
	if err != nil {
		t.Fatal(err)
	}
	e.Attach(mesh, nil)
	files := persist.Files{Dir: dir, DBFilename: "dump.rdb", AppendDirname: "appendonlydir", AppendFilename: "appendonly.aof"}
	if err := e.Load(t.Context(), files, func(keys *keyspace.Store) persist.Dataset { return dataset.New(keys, table) }); err != nil {
		t.Fatal(err)
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		e.RunHousekeeping(t.Context())
	}()
	t.Cleanup(func() {
		<-stopped
		e.StopCommands(context.Background())
		if err := e.CloseDisk(); err != nil {
			t.Error(err)
		}
		mesh.Close()
	})
	return e
}
