// Package sharedkeys joins the engine to packages forward and consensus, so that every node offers one keyspace.
//
// On each node, a client's [Link] gathers its commands on keys into batches and gives it their replies. On the
// leader, a remote session runs them. What they change goes into the log as records, which the other voters repeat.
// The engine's lock guards all of it, except where a comment says otherwise.
package sharedkeys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/command"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/dataset"
	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// The steps of a stop end this long after its start at the latest.
const (
	handOverTime = 2 * time.Second
	drainTime    = 4 * time.Second
)

// Options is what Open needs.
type Options struct {
	Name    string
	Voters  []string
	Timeout time.Duration
	Files   persist.Files
	// AppendOnly makes an append-only log the seed, rather than a newer snapshot.
	AppendOnly bool
	// Joins means that the node was told of others, which may hold the keys already.
	Joins bool

	Engine *engine.Engine
	// Mesh must not have started.
	Mesh     *gossip.Mesh
	Table    *command.Table
	Settings command.Configuration
	Logger   *zap.Logger
}

// joinWait is how long a sole voter without a log looks for the nodes that it joins, before it founds a cluster.
const joinWait = 3 * time.Second

// Keys is one node's part in the shared keys.
type Keys struct {
	// Fixed by Open.
	options Options
	state   *engine.State
	log     *consensus.Runner
	node    *forward.Runner
	control control

	stopBegan time.Time // owned by the goroutine that stops the node

	origin   origin
	executor executor
	journal  journal
	replica  replica
	scripts  library
	settings settings
	summary  summary
	newsLost bool // messages or keyspace events may be, in this hold of the lock
}

// Open takes the place of Engine.Load. It reads the voter's log or, if there is none yet, the files that may seed
// the cluster. Start follows once the mesh has started, and Close in any case.
func Open(ctx context.Context, options Options) (*Keys, error) {
	k := &Keys{options: options}
	options.Engine.Do(func(s *engine.State) {
		k.state = s
		k.settings.atStart, _ = options.Settings.Draft()
	})
	k.origin.init(k)
	k.executor.init(k)
	k.scripts.journal, k.journal.keys, k.summary.keys = &k.journal, k, k

	files, folder := options.Files, Folder(options.Files.Dir)
	switch {
	case consensus.HasLog(folder):
		files.Start = persist.LoadNothing
	case !slices.Contains(options.Voters, options.Name):
		files.Start = persist.LoadNothingYet
	case options.AppendOnly:
		files.Start = persist.SeedFromLog
	default:
		files.Start = persist.SeedFromNewest
	}
	hasKeys := false
	err := options.Engine.Load(ctx, files, func(store *keyspace.Store) persist.Dataset {
		k.replica.data = dataset.New(store, options.Table)
		return backups{k.replica.data, k}
	})
	if err != nil {
		return nil, err
	}
	options.Engine.Do(func(s *engine.State) { hasKeys = s.Keys.Memory() > 0 })

	voting, forwarding := options.Mesh.Service("consensus"), options.Mesh.Service("forward")
	config := consensus.Config{
		Name: options.Name, Voters: options.Voters, HasKeys: hasKeys, Members: voting.Members, Logger: options.Logger,
	}
	if options.Joins {
		config.JoinWait = joinWait
	}
	k.log, err = consensus.Open(config, folder, voting)
	if err != nil {
		k.dropSaveRules()
		return nil, fmt.Errorf("shared-keys: %w", err)
	}
	k.node = forward.NewRunner(forward.Config{
		Name: options.Name, Voters: options.Voters, Timeout: options.Timeout, Logger: options.Logger,
	}, options.Engine, host{k}, k.log, forwarding)
	k.control.init(k, options.Mesh.Service("control"))
	options.Engine.Do(func(s *engine.State) { s.Share(sharing{k}) })
	return k, nil
}

// Start begins to take part in the cluster. It waits for no peer.
func (k *Keys) Start() {
	k.log.Start(k.node.Machine())
	k.node.Start()
	k.options.Mesh.Service("consensus").Handle(k.log.Serve)
	k.options.Mesh.Service("forward").Handle(k.node.Serve)
	k.control.service.Handle(k.control.serve)
}

// HandOver is the first step of a stop: if the node leads, it has another voter take over.
func (k *Keys) HandOver() {
	k.stopBegan = time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), handOverTime)
	defer cancel()
	if err := k.log.HandOver(ctx); err != nil {
		k.options.Logger.Warn("stopping before another voter has taken over the shared keys", zap.Error(err))
	}
}

// Drain follows once the engine takes no more commands. It withdraws the blocked ones, and waits for the answers
// to the others and for the keyspace events that this node owes. After it the node publishes nothing, and has
// reported a gap if it may owe more.
func (k *Keys) Drain() {
	k.options.Engine.Do(func(s *engine.State) {
		for c := range s.Clients() {
			if c.Link != nil {
				c.Link.Unblock(engine.NotEnded)
			}
		}
	})
	for waiting := true; waiting && time.Since(k.stopBegan) < drainTime; time.Sleep(time.Millisecond) {
		k.options.Engine.Do(func(*engine.State) {
			view := k.node.View()
			k.executor.stopped = view.InFlight == 0
			waiting = view.InFlight > 0 || view.Traced > 0 && view.Majority || k.journal.awaited > 0
		})
	}
	k.options.Engine.Do(func(*engine.State) {
		k.executor.stopped = true
		k.node.GiveUp()
	})
}

// Close takes the place of Engine.CloseDisk, and stops every goroutine.
func (k *Keys) Close() error {
	var saves bool
	k.options.Engine.Do(func(*engine.State) { saves = k.holdsKeys() })
	if !saves {
		k.dropSaveRules()
	}
	k.control.close()
	err := k.options.Engine.CloseDisk() // which needs the log, to know that its keys are committed
	k.node.Close()
	return errors.Join(err, k.log.Close())
}

// dropSaveRules keeps a node without the keys from saving as it stops.
func (k *Keys) dropSaveRules() {
	k.options.Engine.Do(func(s *engine.State) {
		settings := *s.Settings()
		settings.Persistence.Save = nil
		s.Configure(settings)
	})
}

func (k *Keys) newContext() command.Context {
	return command.Context{State: k.state, Store: k.state.Keys, Table: k.options.Table, Config: k.options.Settings}
}

// sharing implements engine.Sharing.
type sharing struct{ *Keys }

func (s sharing) Status() engine.SharingStatus {
	return engine.SharingStatus{Log: s.log.Status(), View: s.node.View()}
}

func (s sharing) Databases() (databases []figures.Database, elsewhere bool) {
	return s.summary.databases, !s.holdsKeys()
}

func (s sharing) Due() bool { return s.node.Due() }

func (s sharing) Flush() {
	if s.node.Flush(); s.newsLost {
		s.newsLost = false
		s.state.ReportLoss()
	}
}

func (s sharing) Undo(killed bool) {
	s.executor.killed = killed
	s.node.Undo()
}

func (s sharing) Refresh()                              { s.summary.refresh() }
func (s sharing) MayWrite() bool                        { return s.node.Leading() && !s.node.Congested() }
func (s sharing) Record(db int, effect [][]byte)        { s.journal.recordEffect(db, effect) }
func (s sharing) Announce(event gossip.Message)         { s.journal.announce(event) }
func (s sharing) EndAtomic(abandoned bool)              { s.journal.end(abandoned) }
func (s sharing) Deposed() bool                         { return s.node.Deposed() }
func (s sharing) SetBusy(busy bool)                     { s.control.setBusy(busy) }
func (s sharing) Scripts() engine.ScriptLibrary         { return &s.scripts }
func (s sharing) KillScript() <-chan error              { return s.control.killScript() }
func (s sharing) SetVoters(names []string) <-chan error { return s.control.setVoters(names) }
func (s sharing) CatchUp() <-chan error                 { return s.control.catchUp() }
