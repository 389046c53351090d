package sharedkeys

import (
	"errors"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
	"github.com/grapevine-pubsub/grapevine/node/internal/persist"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

// fateWait is how long a save waits for the writes in it to be committed.
const fateWait = 2 * time.Second

var (
	errNoKeysHere  = errors.New("this node does not hold the shared keys; save on a voter, which MESH KEYS names")
	errUncommitted = errors.New("the keys hold writes that no majority has confirmed; try again, or save on another voter")
)

// backups is the keys as SAVE and the save rules see them. No file gets a write that is not committed.
type backups struct {
	persist.Dataset
	keys *Keys
}

func (b backups) SnapshotLocked() persist.Snapshot {
	verdict := make(chan error, 1)
	if k := b.keys; k.node == nil || !k.holdsKeys() {
		verdict <- errNoKeysHere
	} else {
		k.node.AfterCommit(func(fate forward.Fate) {
			if fate == forward.Committed {
				verdict <- nil
			} else {
				verdict <- errUncommitted
			}
		})
	}
	return backup{b.Dataset.SnapshotLocked(), verdict}
}

type backup struct {
	persist.Snapshot
	verdict <-chan error
}

func (b backup) Encode(w *rdb.Writer) (err error) {
	select {
	case err = <-b.verdict:
	case <-time.After(fateWait):
		err = errUncommitted
	}
	if err != nil {
		return err
	}
	return b.Snapshot.Encode(w)
}
