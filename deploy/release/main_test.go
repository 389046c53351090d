package main

import (
	"os"
	"strings"
	"testing"
)

// deploy/tests builds a release, in an image whose cache already holds the compiled packages.

func TestMistakesAreNamedBeforeAnythingIsWritten(t *testing.T) {
	for _, c := range []struct{ version, target, want string }{
		{"", "linux/amd64", `-version is ""`},
		{"../v1", "linux/amd64", `-version is "../v1"`},
		{"v1 beta", "linux/amd64", `-version is "v1 beta"`},
		{"v1.2.3", "linux", `the target "linux" is not one of darwin/amd64, darwin/arm64, linux/amd64, linux/arm64`},
		{"v1.2.3-rc.1+build", "linux/amd64", "run this in the repository's root"},
	} {
		folder := t.TempDir()
		if err := release(c.version, []string{c.target}, folder); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q for %s: got %v, want %s", c.version, c.target, err, c.want)
		}
		if written, _ := os.ReadDir(folder); len(written) > 0 {
			t.Errorf("%q for %s wrote %v", c.version, c.target, written)
		}
	}
}

func TestTheRepositoryHasEveryCompanion(t *testing.T) {
	t.Chdir("../..")
	if _, err := readCompanions(); err != nil {
		t.Error(err)
	}
}
