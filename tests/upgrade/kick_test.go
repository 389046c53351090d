package upgrade_test

import "testing"

func TestAKickPassesOverAReleasedNode(t *testing.T) {
	t.Parallel()
	old := released.start(t, "--name", "old")
	fresh := present.start(t, "--name", "new", "--join", old.Mesh)
	awaitLinks(t, old, fresh)
	fresh.client.Check(":0", "MESH", "KICK", "one")
}
