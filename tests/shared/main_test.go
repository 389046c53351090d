//go:build linux

package shared

import (
	"flag"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them fit than there are cores. -parallel still overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	proctest.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
