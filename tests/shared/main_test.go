//go:build linux

package shared

import (
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
)

func TestMain(m *testing.M) {
	proctest.Parallel(6)
	proctest.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
