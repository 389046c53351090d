package node

import (
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/sharedkeys"
)

// VoterLog describes the shared keys in the folder of a stopped voter.
type VoterLog struct {
	// Name is the voter's, and Voters are those that it last knew.
	Name   string
	Voters []string
	// Term and Index are those of its last entry. The log with the highest Term, and then Index, is the newest.
	Term, Index uint64
}

// InspectVoter reads the log of the stopped voter whose Config.Dir is dir.
func InspectVoter(dir string) (VoterLog, error) {
	found, err := consensus.Inspect(sharedkeys.Folder(dir))
	return VoterLog{Name: found.Name, Voters: found.Former, Term: found.Term, Index: found.Index}, err
}

// RecoverVoter lets a stopped voter lead alone when it next starts, and take the others back as they
// return with empty folders. It is for a majority that is lost for good: writes that only they had are lost.
func RecoverVoter(dir string) (VoterLog, error) {
	log, err := InspectVoter(dir) // which makes no folder where there is none
	if err == nil {
		_, err = consensus.Recover(sharedkeys.Folder(dir))
	}
	return log, err
}
