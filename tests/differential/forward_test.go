package differential_test

import (
	"fmt"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/keytest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Each round ends with a new leader, which has the keys only from the effects that were replicated.
func TestANodeThatForwardsMatchesRedis(t *testing.T) {
	redistest.Long(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			source, redis := newStepSource(seed), redistest.StartRedis(t, "--hz", "500")
			cluster := clustertest.Start(t, 3, 1)
			// Every write waits for the disk, hence half of the steps.
			for round := 0; round*stepsPerRound < *steps/2; round++ {
				leader, origin := cluster.Leader(), cluster.Gateways()[0]
				if round%2 == 1 {
					origin = cluster.Followers()[0]
				}
				ours, theirs := observe(t, origin.Address, source.protocol), observe(t, redis, source.protocol)
				ours.leader = leader.Dial()
				for number := range stepsPerRound {
					compareStep(t, round*stepsPerRound+number, source.next(), ours, theirs)
				}
				ours.Close()
				theirs.Close()
				live := keytest.ReadContents(origin.Dial())
				live.Check(t, keytest.ReadContents(redistest.Dial(t, redis)), clockSlack)
				leader.Terminate()
				keytest.ReadContents(origin.Dial()).Check(t, live, 0)
				cluster.Start()
			}
		})
	}
}
