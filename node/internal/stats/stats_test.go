package stats

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAPercentileIsWithinThreePercentAboveTheTrueOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h Histogram
	times := make([]time.Duration, 10_000)
	for i := range times {
		times[i] = time.Duration(random.Int64N(1 << random.IntN(longestBits)))
		h.Add(times[i], 1)
	}
	slices.Sort(times)
	for percent := 1; percent <= 100; percent++ {
		if got, want := h.Percentile(float64(percent)), times[percent*100-1]; got < want || got > want+want/32 {
			t.Errorf("p%d is %v, want %v", percent, got, want)
		}
	}
	for _, d := range h.Doublings() {
		if shorter, _ := slices.BinarySearch(times, d.Limit); d.Calls != uint64(shorter) {
			t.Errorf("%d calls are shorter than %v, want %d", d.Calls, d.Limit, shorter)
		}
	}
	if h.Add(time.Hour, 1); h.Percentile(100) != 1<<longestBits-1 {
		t.Errorf("an hour counts as %v", h.Percentile(100))
	}
}

func TestSamplesStandForTheCallsThatWereSkipped(t *testing.T) {
	var table Table
	table.Configure(Settings{SlowerThan: 10 * time.Millisecond, SlowLogLen: 1, Histograms: true})
	const calls = 1_000_000
	commands, timed := &table.Commands, 0
	for i := range calls {
		if commands.Skip(3) {
			if i < alwaysTimed {
				t.Fatalf("call %d was skipped", i)
			}
			continue
		}
		took := time.Duration(100 + 200*(i%2)) // a cycle that a fixed interval would miss half of
		c := commands.Of(3, "get")
		c.Calls, c.Time, timed = c.Calls+1, c.Time+took, timed+1
		commands.End(3, took)
		commands.Sample(3, took)
	}
	got := commands.Used()[0]
	if mean := got.Time / calls; got.Calls != calls || got.Histogram.Calls() != calls || mean < 180 || mean > 220 || timed > calls/200 {
		t.Errorf("%d calls, %d in the histogram, %d timed, with a mean of %v", got.Calls, got.Histogram.Calls(), timed, mean)
	}
	if commands.Sample(3, time.Millisecond); commands.Skip(3) {
		t.Error("a slow call stands for others")
	}
}

func TestAHistoryKeepsTheWorstOfItsLatestSeconds(t *testing.T) {
	var h History
	for second := range int64(200) {
		for _, took := range []time.Duration{1, time.Duration(1000 - second), 2} {
			h.add(Spike{second, took})
		}
	}
	if len(h.Spikes) != keptSpikes || h.Spikes[0] != (Spike{40, 960}) || h.Worst != 1000 {
		t.Errorf("%d spikes from %v, and the worst is %v", len(h.Spikes), h.Spikes[0], h.Worst)
	}
}
