package figures

import (
	"strings"
	"testing"
)

func TestAVoterIsCatchingUpOnlyWhileALeaderWaitsForIt(t *testing.T) {
	keys := SharedKeys{Majority: true, Voters: []Voter{
		{"leads", VoterLeading, 0}, {"close", VoterFollowing, closeBehind}, {"far", VoterFollowing, closeBehind + 1},
		{"new", VoterJoining, 0}, {"silent", VoterUnreachable, 0},
	}}
	for name, want := range map[string]bool{"leads": false, "close": false, "gateway": false, "far": true, "new": true, "silent": true} {
		if got := keys.CatchingUp(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if keys.Majority = false; keys.CatchingUp("silent") {
		t.Error("a voter waits for a majority")
	}
}

func TestUnsharedKeysLeaveNoTraceInTheReports(t *testing.T) {
	var f Figures
	if info := f.Info(func(string) bool { return true }); strings.Contains(strings.ToLower(info), "shared") || f.Status()["voters"] != nil {
		t.Errorf("INFO is %q, and the voters are %s", info, f.Status()["voters"])
	}
	for _, m := range f.Metrics() {
		if strings.HasPrefix(m.Name, "shared_keys") {
			t.Errorf("there is a metric %s", m.Name)
		}
	}
}
