package consensus

// Role is a node's part in the cluster.
type Role string

// The roles.
const (
	RoleNone      Role = "none"     // holds no log: a gateway, or a voter that waits to be added
	RoleFounding  Role = "founding" // a named voter with no log, which waits for the others
	RoleLearner   Role = "learner"  // catches up before it votes
	RoleFollower  Role = "follower"
	RoleCandidate Role = "candidate"
	RoleLeader    Role = "leader"
	RoleFailed    Role = "failed" // stopped by the error in Status.Problem
)

// Status is a node's view of the cluster. Its slices are shared, and must not be changed.
type Status struct {
	Role Role
	// Cluster is the id that the cluster got when it was founded, or 0 on a node with no log.
	Cluster uint64
	// Leader is the leader's name, or empty if this node knows none. A node with no log knows none.
	Leader string
	Term   uint64
	// Majority reports that this node leads and has lately heard from a majority, or follows a leader.
	Majority bool
	// Commit and Applied are the last entry known to be committed, and the last that the Machine has finished.
	Commit, Applied uint64
	// Snapshot is the last entry in the latest snapshot.
	Snapshot uint64
	// LogBytes is the size of the entries that are kept, in memory and on disk.
	LogBytes int64
	// Voters lists voters and learners by name. On a node with no log it holds the configured names.
	Voters []Voter
	// Wanted is the set of voters that was last asked for, sorted.
	Wanted []string
	// Problem says why founding or a change of voters waits, or why the voter has stopped, and what to do.
	Problem string
}

// Voter describes one voter. Only the leader knows Lag and Reachable.
type Voter struct {
	Name      string
	Learner   bool   // it does not vote yet
	Lag       uint64 // committed entries that it does not have on disk
	Reachable bool   // it answered within an election's timeout
}
