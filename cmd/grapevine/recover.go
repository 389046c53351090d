package main

import (
	"fmt"
	"strings"

	"github.com/grapevine-pubsub/grapevine/node"
)

const recoveredAdvice = `Recovered. Start this voter as before, and it serves its keys alone.
Start the others with empty folders, and it takes them back. Never start one with its old folder.
`

type recoverCommand struct {
	DryRun bool `help:"Only print where the log ends. Of several survivors, recover the one with the highest term, and then index."`
}

func (r recoverCommand) Run(config node.Config) error {
	act, advice := node.RecoverVoter, recoveredAdvice
	if r.DryRun {
		act, advice = node.InspectVoter, ""
	}
	log, err := act(config.Dir)
	if err == nil {
		_, err = fmt.Printf("The log of %s, one of the voters %s, ends at term %d, index %d.\n%s",
			log.Name, strings.Join(log.Voters, ","), log.Term, log.Index, advice)
	}
	return err
}
