package tests

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
)

// The release is built in the image's build stage, whose cache holds every package compiled
// with the same flags. Anywhere else that would take a minute.
func TestReleaseIsStampedAndReproducible(t *testing.T) {
	t.Parallel()
	needImage(t)
	stage := runName + "-stage:latest"
	docker(t, "build", "--file", "deploy/Dockerfile", "--target", "build", "--build-arg", "BUILDER="+builder, "--tag", stage, ".")
	t.Cleanup(func() { docker(t, "image", "rm", "--no-prune", stage) })
	root, err := filepath.Abs(repository)
	if err != nil {
		t.Fatal(err)
	}
	build := func(checkout, variable string) (dist string) {
		id := docker(t, "create", "--network", "none", "--volume", root+":"+checkout+":ro", "--workdir", checkout, "--env", variable, stage,
			"go", "run", "-trimpath", "./deploy/release", "-version", "v1.2.3", "-targets", "linux/"+runtime.GOARCH, "-out", "/dist")
		defer docker(t, "rm", "--force", id)
		docker(t, "start", "--attach", id)
		dist = t.TempDir()
		docker(t, "cp", id+":/dist/.", dist)
		return dist
	}
	dist, again := build("/one", "TZ=UTC"), build("/another", "GOFLAGS=-tags=personal")

	name := "grapevine_v1.2.3_linux_" + runtime.GOARCH
	archive := filepath.Join(dist, name+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(readFile(t, archive))), name)
	for _, folder := range []string{dist, again} {
		if got := readFile(t, filepath.Join(folder, "grapevine_v1.2.3_checksums.txt")); got != want {
			t.Errorf("the checksums are %q, want %q", got, want)
		}
	}
	mustRun(t, nil, "tar", "-xzf", archive, "-C", dist)
	if got := mustRun(t, nil, filepath.Join(dist, name, "grapevine"), "--version"); got != "grapevine v1.2.3" {
		t.Errorf("--version printed %q", got)
	}
	const unit = "deploy/systemd/grapevine.service"
	if readFile(t, filepath.Join(dist, name, unit)) != readFile(t, filepath.Join(root, unit)) {
		t.Errorf("the archive has another %s", unit)
	}
}
