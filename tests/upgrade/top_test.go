package upgrade_test

import (
	"strings"
	"testing"
)

func TestTopNamesAReleasedNodeAsTooOld(t *testing.T) {
	t.Parallel()
	old := released.start(t, "--name", "old")
	fresh := present.start(t, "--name", "new", "--join", old.Mesh)
	awaitLinks(t, old, fresh)
	report := fresh.client.Do("MESH", "TOP")
	if got := report.Field("missing").Field("old").Text; got != "version too old" || report.Field("nodes").String() != `*["new"]` {
		t.Errorf("got %s", report)
	}
	if log := old.Output() + fresh.Output(); strings.Contains(log, `"level":"error"`) {
		t.Errorf("a node logged an error:\n%s", log)
	}
}
