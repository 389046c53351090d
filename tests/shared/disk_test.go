//go:build linux

package shared

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func crashAndWipe(n *clustertest.Node) {
	n.Crash()
	n.Wipe()
}

func TestEachVoterLosesItsDiskInTurn(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	tr := startBusyCluster(t)
	for _, n := range append([]*clustertest.Node{tr.Leader()}, tr.Followers()...) {
		tr.restart(n, crashAndWipe)
	}
	tr.finish()
}

// A voter that voted under its old id would make a majority with the one that missed the write.
func TestAWipedVoterElectsNobody(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 0, "--shared-keys-timeout", "3s")
	holder, behind, wiped := c.Leader(), c.Followers()[0], c.Followers()[1]
	behind.Crash()
	holder.Dial().Check("+OK", "SET", "key", "kept")
	crashAll(t, c.Running())
	wiped.Wipe()
	behind.Start()
	wiped.Start()
	expectClusterDown(t, c.Running(), "GET", "key")
	c.Start()
	for _, n := range c.Nodes {
		n.Dial().Check(`"kept"`, "GET", "key")
	}
}

func TestADamagedFileStaysOnItsVoter(t *testing.T) {
	t.Parallel()
	const mark = "a value in the middle of the log"
	for name, damage := range map[string]func(data []byte, at int) []byte{
		"a flipped bit": func(data []byte, at int) []byte { data[at] ^= 1; return data },
		"a lost end":    func(data []byte, at int) []byte { return data[:at] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := startBusyCluster(t)
			victim := tr.Leader()
			victim.Dial().Check("+OK", "SET", "precious", mark)
			tr.awaitProgress(tr.Nodes...)
			tr.restart(victim, func(n *clustertest.Node) {
				n.Crash()
				path, data := fileWith(t, n.Dir, mark)
				must(t, os.WriteFile(path, damage(data, bytes.Index(data, []byte(mark))), 0o600))
				n.Launch()
				n.AwaitOutput("To rejoin, stop this node, move that folder away")
				tr.awaitProgress(clustertest.Without(tr.Nodes, n)...)
				n.Crash()
				must(t, os.Rename(filepath.Dir(path), filepath.Join(t.TempDir(), "damaged")))
			})
			// The voter that rejoined is now needed for a majority.
			tr.restart(clustertest.Without(tr.Voters(), victim)[0], (*clustertest.Node).Terminate)
			victim.Dial().Check(`"`+mark+`"`, "GET", "precious")
			tr.finish()
		})
	}
}

// fileWith returns the first file under a folder that holds some text.
func fileWith(t *testing.T, dir, text string) (path string, data []byte) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if data, err = os.ReadFile(name); bytes.Contains(data, []byte(text)) {
				path, err = name, fs.SkipAll
			}
		}
		return err
	}))
	if path == "" {
		t.Fatalf("no file in %s holds %q", dir, text)
	}
	return path, data
}

// The gateway outlives the voters, and sends its unanswered commands to them again.
func TestAllVotersAreKilled(t *testing.T) {
	t.Parallel()
	tr := startBusyCluster(t)
	for range 2 {
		tr.during(tr.Nodes, func() { crashAll(t, tr.Voters()) }, tr.Start)
	}
	tr.finish()
}

// A kill spares what the kernel has cached, so only this test tells a write from an fsync.
func TestAllVotersLosePower(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	c := clustertest.New(t, 3, 1)
	var disks []disk
	for _, n := range c.Voters() {
		disks = append(disks, mountDisk(t, n.Dir))
	}
	c.Start()
	tr := startTraffic(t, c)
	for range 2 {
		tr.during(tr.Nodes, func() {
			crashAll(t, c.Voters())
			for _, d := range disks {
				d.dropUnsynced()
			}
		}, tr.Start)
	}
	tr.finish()
}

// disk is a file system in an image. The image holds only what has left the kernel's cache.
type disk struct {
	t          *testing.T
	image, dir string
}

const diskOptions = "loop,commit=300,noinit_itable"

func mountDisk(t *testing.T, dir string) disk {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("mounting a disk needs root")
	}
	d := disk{t, filepath.Join(t.TempDir(), "image"), dir}
	d.run(redistest.Tool(t, "mkfs.ext4"), "-q", "-b", "4096", d.image, "256M")
	if out, err := exec.Command(redistest.Tool(t, "mount"), "-o", diskOptions, d.image, dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount an image: %s", out)
	}
	t.Cleanup(func() { d.run("umount", dir) })
	return d
}

// dropUnsynced puts the disk as it is now in the place of the disk with its cache.
func (d disk) dropUnsynced() {
	d.t.Helper()
	witness := filepath.Join(d.dir, "unsynced")
	must(d.t, os.WriteFile(witness, []byte("cached"), 0o600))
	d.run("cp", "--sparse=always", d.image, d.image+".cut")
	d.run("umount", d.dir)
	must(d.t, os.Rename(d.image+".cut", d.image))
	d.run("mount", "-o", diskOptions, d.image, d.dir)
	if data, _ := os.ReadFile(witness); len(data) > 0 {
		d.t.Log("the kernel had written its cache out, so this power cut was only a kill")
	}
}

func (d disk) run(command ...string) {
	d.t.Helper()
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		d.t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, out)
	}
}
