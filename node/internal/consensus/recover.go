package consensus

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

// Recovery describes a stopped voter's log.
type Recovery struct {
	Name        string   // the voter
	Former      []string // the voters that it last knew to be wanted
	Term, Index uint64   // the last entry that it holds
}

// HasLog reports whether dir belongs to a cluster that was founded. If so, the host need not load keys from before.
func HasLog(dir string) bool { return HasLogIn(store.NewFolder(dir)) }

// HasLogIn is HasLog for any folder.
func HasLogIn(folder store.FS) bool {
	if names, _ := folder.List(); len(names) == 0 {
		return false
	}
	state, err := store.Read(folder)
	return err != nil || state.Base.Index != 0 || state.Identity.Former != 0
}

// Inspect reads the log of a stopped voter and changes nothing. Of several survivors, recover the one with the
// highest Term, and then Index.
func Inspect(dir string) (_ Recovery, err error) {
	folder := store.NewFolder(dir)
	defer func() { err = errors.Join(err, folder.Release()) }()
	if names, _ := folder.List(); len(names) > 0 {
		if err := folder.Claim(); err != nil {
			return Recovery{}, err
		}
	}
	state, err := store.Read(folder)
	if err != nil {
		return Recovery{}, err
	}
	return summarize(folder, state)
}

// Recover makes the stopped voter in dir the only voter of a new cluster with all the entries that it holds. It
// is for a majority that is lost for good. Once started, it takes the former voters back as they return empty.
func Recover(dir string) (_ Recovery, err error) {
	folder := store.NewFolder(dir)
	defer func() { err = errors.Join(err, folder.Release()) }()
	return RecoverIn(folder, rand.Uint64()|1)
}

// RecoverIn is Recover for any folder. The new cluster gets the given id, which must not be 0.
func RecoverIn(folder store.FS, cluster uint64) (_ Recovery, err error) {
	log, state, err := store.Open(folder, defaultSnapshotAfter)
	if err != nil {
		return Recovery{}, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	found, err := summarize(folder, state)
	if err != nil {
		return Recovery{}, err
	}
	alone := roster{Cluster: cluster, Members: []member{{ID: state.Identity.ID, Name: found.Name}}, Wanted: found.Former}
	if !alone.wants(found.Name) {
		alone.Wanted = slices.Sorted(slices.Values(append([]string{found.Name}, found.Former...)))
	}
	state.Base.Meta = alone.encode()
	for i, entry := range state.Entries {
		if entry.GetType() != raftpb.EntryNormal {
			state.Entries[i] = &raftpb.Entry{Term: entry.Term, Index: entry.Index}
		}
	}
	var batch store.Batch
	batch.Install(state.Base)
	batch.Append(state.Entries)
	obsolete, err := log.Write(batch, store.Ballot{Term: state.Ballot.Term + 1, Commit: found.Index})
	if err != nil {
		return Recovery{}, err
	}
	return found, store.RemoveSegments(folder, obsolete)
}

func summarize(folder store.FS, state store.State) (Recovery, error) {
	if state.Base.Index == 0 {
		return Recovery{}, fmt.Errorf("%s holds no shared keys: give the --dir of a voter that still has them", folder)
	}
	found := Recovery{Name: state.Identity.Name, Term: state.Base.Term, Index: state.Base.Index}
	latest := state.Base.Meta
	for _, entry := range state.Entries {
		found.Term, found.Index = entry.GetTerm(), entry.GetIndex()
		var change raftpb.ConfChange
		if entry.GetType() != raftpb.EntryNormal && proto.Unmarshal(entry.GetData(), &change) == nil {
			latest = change.GetContext()
		}
	}
	r, err := decodeRoster(latest)
	if err != nil {
		return Recovery{}, store.Damaged(folder, err)
	}
	found.Former = r.Wanted
	return found, nil
}
