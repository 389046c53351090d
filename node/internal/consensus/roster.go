package consensus

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus/store"
)

const (
	// MaxVoters bounds the set of voters. Each one more makes every write slower.
	MaxVoters = 15
	maxName   = 255
)

// member is a name plus a disk. A name appears twice while its new disk catches up.
type member struct {
	ID      uint64 `json:"id"`
	Name    string `json:"name"`
	Learner bool   `json:"learner,omitempty"`
}

// roster says who votes. Each snapshot and each change of voters carries a whole one. It is never changed.
type roster struct {
	Cluster uint64   `json:"cluster"`
	Members []member `json:"members"`
	Wanted  []string `json:"wanted"`
}

func (r roster) encode() []byte {
	data, _ := json.Marshal(r) // numbers and strings cannot fail
	return data
}

func decodeRoster(data []byte) (roster, error) {
	var r roster
	if err := json.Unmarshal(data, &r); err != nil {
		return roster{}, fmt.Errorf("the list of voters: %w", err)
	}
	ids := map[uint64]bool{0: true}
	for _, m := range r.Members {
		ids[m.ID] = true
	}
	if r.Cluster == 0 || len(ids) != len(r.Members)+1 || len(r.confState().GetVoters()) == 0 {
		return roster{}, errors.New("the list of voters is not valid")
	}
	return r, nil
}

// parseRoster returns the roster of base, which is zero before the first snapshot.
func parseRoster(base store.Base) (roster, error) {
	if base.Index == 0 {
		return roster{}, nil
	}
	return decodeRoster(base.Meta)
}

// member is zero for an id that is not listed.
func (r roster) member(id uint64) member {
	for _, m := range r.Members {
		if m.ID == id {
			return m
		}
	}
	return member{}
}

func (r roster) votes(id uint64) bool {
	m := r.member(id)
	return m.ID != 0 && !m.Learner
}

// voter returns the voting member with a name, or zero.
func (r roster) voter(name string) member {
	for _, m := range r.Members {
		if m.Name == name && !m.Learner {
			return m
		}
	}
	return member{}
}

func (r roster) wants(name string) bool { return slices.Contains(r.Wanted, name) }

func (r roster) without(id uint64) roster {
	r.Members = slices.DeleteFunc(slices.Clone(r.Members), func(m member) bool { return m.ID == id })
	return r
}

func (r roster) with(m member) roster {
	r = r.without(m.ID)
	r.Members = append(r.Members, m)
	return r
}

func (r roster) confState() *raftpb.ConfState {
	state := &raftpb.ConfState{AutoLeave: new(false)}
	for _, m := range r.Members {
		if m.Learner {
			state.Learners = append(state.Learners, m.ID)
		} else {
			state.Voters = append(state.Voters, m.ID)
		}
	}
	return state
}

type datedRoster struct {
	since uint64
	roster
}

// rosters is the snapshot's roster and each one since.
type rosters []datedRoster

// from drops those that were replaced by the entry at index or before.
func (r rosters) from(index uint64) rosters {
	for len(r) > 1 && r[1].since <= index {
		r = r[1:]
	}
	return r
}

// roster is the one in force.
func (c *Core) roster() roster {
	if len(c.rosters) == 0 {
		return roster{}
	}
	return c.rosters[len(c.rosters)-1].roster
}

// checkNames returns a set of voters in sorted order.
func checkNames(names []string) ([]string, error) {
	names = slices.Sorted(slices.Values(names))
	if len(names) > MaxVoters {
		return nil, fmt.Errorf("%d voters are too many: name at most %d, usually 3 or 5", len(names), MaxVoters)
	}
	for i, name := range names {
		if name == "" || len(name) > maxName || !utf8.ValidString(name) {
			return nil, fmt.Errorf("%.64q cannot be a voter: give the --name of a node", name)
		}
		if i > 0 && name == names[i-1] {
			return nil, fmt.Errorf("the voter %q is named twice", name)
		}
	}
	return names, nil
}
