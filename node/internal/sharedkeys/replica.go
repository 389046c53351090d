package sharedkeys

import (
	"fmt"
	"io"
	"math"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/keyspace"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
)

// cursorTags is how many terms have cursors of their own. With them a cursor still fits a double, as some clients need.
const cursorTags = 1<<20 - 1

// noLimits lets a voter repeat what was legal on the leader, whatever its own limits are.
var noLimits = keyspace.Limits{StringBytes: math.MaxInt64, PatternBytes: math.MaxInt64}

// replica is the keys as the log builds them.
type replica struct {
	data     persist.Dataset
	restored bool     // they come from the log, and no Restore is under way
	args     [][]byte // scratch
}

// host implements forward.Host.
type host struct{ *Keys }

func (h host) Open(remote *forward.Remote) forward.Session { return h.openSession(remote) }

func (h host) Lead() {
	h.journal.time = 0
	h.state.Keys.CursorTag = uint32(h.log.Status().Term%cursorTags) + 1
}

func (h host) Follow() {}

func (h host) Lost() {
	for c := range h.state.Clients() {
		if c.Link != nil && !c.Closing() {
			h.state.InvalidateAll(c)
		}
	}
}

func (h host) Apply(effects []byte) error {
	if !h.state.KeysSettled() {
		return nil // the node is stopping, and its keys serve nobody
	}
	h.state.Budget().Charge(budget.Unknown)
	return h.repeat(effects)
}

func (h host) Snapshot() consensus.Capture {
	if !h.state.KeysSettled() {
		return nil
	}
	return h.capture()
}

func (h host) Restore(snapshot io.Reader) error { return h.restore(snapshot) }

// repeat does what the records of a leader say.
func (k *Keys) repeat(records []byte) (err error) {
	store, limits := k.state.Keys, k.state.Keys.Limits
	store.SetLoading(true)
	r := reader{rest: records}
	for r.more() && err == nil {
		switch {
		case r.skip(recordEffect):
			db := min(r.number(), math.MaxInt32)
			if k.replica.args = r.args(k.replica.args); !r.malformed {
				store.Limits = noLimits
				err = k.replica.data.Apply(int(db), k.replica.args)
				store.Limits = limits
				k.state.CountWrite()
			}
			k.replica.args = emptiedArgs(k.replica.args)
		case r.skip(recordTime):
			k.state.RaiseKeyTime(int64(r.number()))
		case r.skip(recordScript):
			if loaded, digest, source := r.number() != 0, r.string(), r.string(); !r.malformed {
				k.scripts.add(digest, source, loaded)
			}
		case r.skip(recordNoScripts):
			k.scripts.reset()
		case r.skip(recordSetting):
			if name, value := r.string(), r.string(); !r.malformed {
				err = k.applySetting(string(name), string(value))
			}
		default:
			r.fail()
		}
	}
	if store.SetLoading(false); r.malformed {
		return fmt.Errorf("its records are %w", errMalformed)
	}
	return err
}

// holdsKeys reports whether the node's keys are the shared ones, as of some entry of the log.
func (k *Keys) holdsKeys() bool {
	status := k.log.Status()
	return k.replica.restored && status.Cluster != 0 && status.Role != consensus.RoleFailed && k.state.KeysSettled()
}
