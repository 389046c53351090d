package engine

import "testing"

func TestCollectionFollowsALastingRiseOrFall(t *testing.T) {
	var trigger collectionTrigger
	const mb = 1 << 20
	for _, step := range []struct {
		what      string
		footprint func(round int) int64
		collects  bool
	}{
		{"a small node", func(int) int64 { return mb / 2 }, false},
		{"steady growth", func(round int) int64 { return mb << (round / 4) }, false},
		{"rest after it", func(int) int64 { return 64 * mb }, true},
		{"a rise by half", func(int) int64 { return 96 * mb }, false},
		{"bursts", func(round int) int64 { return int64(1+round%2) * 96 * mb }, false},
		{"a fall", func(int) int64 { return 8 * mb }, true},
		{"rest after that", func(int) int64 { return 8 * mb }, false},
	} {
		before := trigger.collectedAt
		for round := range quietRounds + 1 {
			trigger.observe(step.footprint(round))
		}
		if trigger.running.Wait(); trigger.collectedAt != before != step.collects {
			t.Errorf("%s: collected is %v", step.what, !step.collects)
		}
	}
}
