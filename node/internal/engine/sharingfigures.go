package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/figures"
)

// maxNamesShown bounds the members that a problem lists.
const maxNamesShown = 10

// SharedKeysFigures returns nil if keys are not shared.
func (s *State) SharedKeysFigures() *figures.SharedKeys {
	status, shared := s.SharingStatus()
	if !shared {
		return nil
	}
	log, view := status.Log, status.View
	f := &figures.SharedKeys{
		Role: string(log.Role), Leader: view.Leader, Leading: log.Role == consensus.RoleLeader, Majority: view.Majority,
		Term: max(view.Term, log.Term), Problem: log.Problem, Stalled: log.Problem != "", LogBytes: log.LogBytes,
		Resent: view.Resent, ClusterDown: view.ClusterDown, Unknown: view.Unknown,
	}
	if log.Role == consensus.RoleNone {
		f.Role = "gateway"
	}
	voters := view.Voters
	if f.Leading || len(voters) == 0 || view.Leader == "" && log.Cluster != 0 {
		voters = log.Voters
	}
	for _, v := range voters {
		f.Voters = append(f.Voters, voterFigures(v, view.Leader))
	}
	if !f.Majority && f.Problem == "" {
		f.Problem = s.explainNoMajority(f.Voters)
	}
	return f
}

func voterFigures(v consensus.Voter, leader string) figures.Voter {
	f := figures.Voter{Name: v.Name, State: figures.VoterFollowing, Lag: v.Lag}
	switch {
	case leader == "":
		f.State, f.Lag = figures.VoterUnknown, 0
	case v.Name == leader:
		f.State = figures.VoterLeading
	case !v.Reachable:
		f.State = figures.VoterUnreachable
	case v.Learner:
		f.State = figures.VoterJoining
	}
	return f
}

// explainNoMajority sets the voters' names beside those of the running nodes, which shows a misspelt one too.
func (s *State) explainNoMajority(voters []figures.Voter) string {
	running := []string{s.settings.Name}
	for _, m := range s.mesh.MembersLocked() {
		if m.State == gossip.StateAlive {
			running = append(running, m.Name)
		}
	}
	var absent []string
	for _, v := range voters {
		if !slices.Contains(running, v.Name) {
			absent = append(absent, v.Name)
		}
	}
	if len(absent) == 0 {
		return "every voter runs, but this node knows no leader: if that lasts, read the voters' logs"
	}
	if len(running) > maxNamesShown {
		running = append(running[:maxNamesShown], "...")
	}
	return fmt.Sprintf("the voters %s are not among the running nodes (%s): start them, and check --name, --join and --shared-keys. "+
		"If most voters are lost for good, use `grapevine recover`", strings.Join(absent, ", "), strings.Join(running, ", "))
}
