package figures

// SharedKeys is the one keyspace as this node sees it.
type SharedKeys struct {
	Role     string  `info:"shared_keys_role" status:"keys_role"`
	Leader   string  `info:"shared_keys_leader" status:"keys_leader"` // empty if none is known
	Leading  bool    `metric:"shared_keys_leading" help:"1 on the leader."`
	Majority bool    `info:"shared_keys_majority" status:"keys_majority" metric:"shared_keys_majority" help:"1 while this node reaches a leader that has a majority."`
	Term     uint64  `info:"shared_keys_term" status:"keys_term" metric:"shared_keys_term" help:"Rises with every election."`
	Voters   []Voter `info:"shared_keys_voter" status:"voters"`
	// Problem says what an operator should do, or is empty.
	Problem     string `status:"keys_problem"`
	Stalled     bool   `metric:"shared_keys_problem" help:"1 while founding, a change of voters or this voter itself needs an operator."`
	LogBytes    int64  `info:"shared_keys_log_bytes" metric:"shared_keys_log_bytes" help:"Size of the entries that this voter keeps beside its snapshot."`
	Resent      uint64 `info:"shared_keys_resent" metric:"shared_keys_resent_total" help:"Batches of commands that were sent to a leader again."`
	ClusterDown uint64 `info:"shared_keys_refused" metric:"shared_keys_refused_total" help:"Batches of commands that were answered with CLUSTERDOWN."`
	Unknown     uint64 `info:"shared_keys_unknown" metric:"shared_keys_unknown_total" help:"Connections that were closed since the fate of their commands was unknown."`
}

// Voter is one voter, as the leader last described it.
type Voter struct {
	Name  string     `json:"name"`
	State VoterState `json:"state"`
	// Lag counts the committed entries that it lacks.
	Lag uint64 `json:"lag"`
}

// VoterState is a voter's part in the majority.
type VoterState string

// The states.
const (
	VoterLeading     VoterState = "leader"
	VoterFollowing   VoterState = "follower"
	VoterJoining     VoterState = "joining" // copies the keys, and does not vote yet
	VoterUnreachable VoterState = "unreachable"
	VoterUnknown     VoterState = "unknown" // there is no leader to ask
)

// Votes reports whether the voter can be part of a majority now.
func (v Voter) Votes() bool { return v.State == VoterLeading || v.State == VoterFollowing }

// closeBehind is the lag that a healthy voter may have under load.
const closeBehind = 64

// CatchingUp reports whether a leader is still waiting for the named voter, and so could not spare another.
func (s *SharedKeys) CatchingUp(name string) bool {
	for _, v := range s.Voters {
		if v.Name == name {
			return s.Majority && (!v.Votes() || v.Lag > closeBehind)
		}
	}
	return false
}
