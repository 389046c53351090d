//go:build linux

package shared

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// runDocumented starts the command under a heading of the manual, with the test's own paths and
// addresses in place of the given words.
func runDocumented(t *testing.T, heading string, replacements ...string) *proctest.Process {
	t.Helper()
	manual, err := os.ReadFile("../../docs/shared-keys.md")
	must(t, err)
	found := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)\n```").FindSubmatch(manual)
	if found == nil {
		t.Fatalf("the manual has no command under %q", heading)
	}
	words := strings.Fields(strings.NewReplacer(replacements...).Replace(string(found[1])))
	if words[0] == "grapevine" {
		words[0] = proctest.Binary(t)
	} else {
		words[0] = redistest.Tool(t, words[0])
	}
	return proctest.Start(t, nil, words...)
}

const documentedDir = "/var/lib/grapevine"

func runDocumentedOn(t *testing.T, n *clustertest.Node, heading string) *proctest.Process {
	t.Helper()
	host, port, _ := net.SplitHostPort(n.Address)
	return runDocumented(t, heading, documentedDir, n.Dir, "redis-cli", "redis-cli -h "+host+" -p "+port)
}

func expectExit(t *testing.T, p *proctest.Process, code int, parts ...string) {
	t.Helper()
	if got := p.Wait(); got != code {
		t.Fatalf("the exit code is %d, want %d", got, code)
	}
	for _, part := range parts {
		if !strings.Contains(p.Output(), part) {
			t.Fatalf("the output lacks %q", part)
		}
	}
}

func storeSample(c *redistest.Client) {
	c.Check("+OK", "SET", "text", "kept", "PXAT", "4102444800000")
	c.Check(":2", "RPUSH", "queue", "one", "two")
	c.Check(`"1-1"`, "XADD", "events", "1-1", "f", "v")
	c.Check("+OK", "SELECT", "3")
	c.Check(":1", "HSET", "hash", "f", "v")
}

func checkSample(c *redistest.Client) {
	c.Check(":3", "DBSIZE")
	c.Check(`"kept"`, "GET", "text")
	c.Check(":4102444800000", "PEXPIRETIME", "text")
	c.Check(`*["one" "two"]`, "LRANGE", "queue", "0", "-1")
	c.Check(":1", "XLEN", "events")
	c.Check("+OK", "SELECT", "3")
	c.Check(`"v"`, "HGET", "hash", "f")
}

func checkSampleOn(nodes ...*clustertest.Node) {
	for _, n := range nodes {
		checkSample(n.Dial())
	}
}

// dumpOfRedis returns the path of a file in which Redis saved the sample.
func dumpOfRedis(t *testing.T) string {
	dir := t.TempDir()
	c := redistest.Dial(t, redistest.StartRedis(t, "--dir", dir))
	storeSample(c)
	c.Check("+OK", "SAVE")
	return filepath.Join(dir, "dump.rdb")
}

// awaitStatus waits until `grapevine status` prints something that matches.
func awaitStatus(t *testing.T, n *clustertest.Node, pattern string) {
	t.Helper()
	host, port, _ := net.SplitHostPort(n.HTTP)
	redistest.Eventually(t, "the status of "+n.Name+" to match "+pattern, func() bool {
		status := proctest.Start(t, nil, proctest.Binary(t), "status", "--bind", host, "--http-port", port)
		return status.Wait() == 0 && regexp.MustCompile(pattern).MatchString(status.Output())
	})
}

// awaitVoting waits until exactly these voters are listed, and all vote and have caught up.
func awaitVoting(t *testing.T, n *clustertest.Node, names ...string) {
	t.Helper()
	const healthy = ` +(leader|follower) +0\n`
	awaitStatus(t, n, `VOTER +STATE +LAG\n`+strings.Join(names, healthy)+healthy+`$`)
}

func awaitPage(t *testing.T, n *clustertest.Node, path string, status int, part string) {
	t.Helper()
	redistest.Eventually(t, path+" of "+n.Name+" to answer "+part, func() bool {
		response, err := (&http.Client{Timeout: redistest.Patience}).Get("http://" + n.HTTP + path)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return err == nil && response.StatusCode == status && strings.Contains(string(body), part)
	})
}

func TestFoundingFromADump(t *testing.T) {
	t.Parallel()
	dump, c := dumpOfRedis(t), clustertest.New(t, 3, 1)
	seed, rival := c.Nodes[1], c.Nodes[2]
	for _, n := range []*clustertest.Node{seed, rival} {
		expectExit(t, runDocumented(t, "Founding from a dump", "dump.rdb", dump, documentedDir, n.Dir), 0)
	}
	for _, n := range c.Nodes {
		n.Start()
	}
	awaitStatus(t, c.Nodes[0], "b, c each have keys")

	rival.Terminate()
	must(t, os.Remove(filepath.Join(rival.Dir, "dump.rdb")))
	c.Start()
	checkSampleOn(c.Nodes...)
	expectExit(t, proctest.Start(t, nil, redistest.Tool(t, "cmp"), dump, filepath.Join(seed.Dir, "dump.rdb")), 0)

	awaitVoting(t, seed, "a", "b", "c")
	seed.Crash()
	checkSampleOn(c.Running()...)
}

func TestReplacingAndAddingVoters(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 2)
	a, b, replaced, d, e := c.Nodes[0], c.Nodes[1], c.Nodes[2], c.Nodes[3], c.Nodes[4]
	storeSample(e.Dial())
	if reply := e.Do("MESH", "VOTERS", "a", "b", "typo"); !reply.IsError(`ERR no node is named "typo"`) {
		t.Errorf("a name that no node has got %s", reply)
	}
	expectExit(t, runDocumentedOn(t, e, "Adding and replacing voters"), 0, "OK")
	awaitVoting(t, e, "a", "b", "d")
	replaced.Terminate()
	a.Crash() // so that the majority needs the new voter
	checkSampleOn(b, d, e)

	c.Start()
	d.Dial().Check("+OK", "MESH", "VOTERS", "a", "b", "c", "d", "e")
	awaitVoting(t, a, "a", "b", "c", "d", "e")
	a.Crash()
	b.Crash()
	checkSampleOn(replaced, d, e)
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1)
	follower, gateway := c.Followers()[0], c.Gateways()[0]
	storeSample(gateway.Dial())
	expectExit(t, runDocumentedOn(t, follower, "Backup"), 0, "OK")
	expectExit(t, runDocumentedOn(t, gateway, "Backup"), 0, "save on a voter")
	backup := filepath.Join(t.TempDir(), "backup.rdb")
	must(t, os.Rename(filepath.Join(follower.Dir, "dump.rdb"), backup))
	gateway.Dial().Check("+OK", "FLUSHALL")

	for _, n := range c.Nodes {
		n.Crash()
		n.Wipe()
	}
	expectExit(t, runDocumented(t, "Restore", "backup.rdb", backup, documentedDir, c.Nodes[2].Dir), 0)
	c.Start()
	checkSampleOn(c.Nodes...)
}

func TestTheWayBackToRedisAndToKeysOfOnesOwn(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 0)
	storeSample(c.Nodes[0].Dial())
	leader, dir := c.Leader(), t.TempDir()
	expectExit(t, runDocumentedOn(t, leader, "Backup"), 0, "OK")
	must(t, os.Rename(filepath.Join(leader.Dir, "dump.rdb"), filepath.Join(dir, "dump.rdb")))

	port := strconv.Itoa(redistest.FreePort(t))
	runDocumented(t, "Back to Redis", "/var/lib/redis", dir+" --bind 127.0.0.1 --port "+port)
	redistest.AwaitServer(t, "127.0.0.1:"+port)
	checkSample(redistest.Dial(t, "127.0.0.1:"+port))
	checkSample(redistest.Dial(t, proctest.StartNode(t, dir).Address))
}

func TestRecoveringFromALostMajority(t *testing.T) {
	t.Parallel()
	const heading = "Recovering from a lost majority"
	c := clustertest.Start(t, 3, 1)
	survivor, gateway := c.Followers()[0], c.Gateways()[0]
	storeSample(gateway.Dial())
	survivor.Dial().Check("+OK", "SAVE") // which waits until it has everything
	lost := clustertest.Without(c.Voters(), survivor)
	for _, n := range lost {
		n.Crash()
		n.Wipe()
	}
	awaitStatus(t, gateway, "(?s)NO MAJORITY.*the voters "+lost[0].Name+", "+lost[1].Name+" are not among.*grapevine recover")
	expectExit(t, runDocumentedOn(t, survivor, heading), 1, "in use by a running node")
	expectExit(t, runDocumentedOn(t, lost[0], heading), 1, "holds no shared keys")

	survivor.Terminate()
	expectExit(t, proctest.Start(t, nil, proctest.Binary(t), "recover", "--dry-run", "--dir", survivor.Dir), 0, "a,b,c, ends at term")
	expectExit(t, runDocumentedOn(t, survivor, heading), 0, "Recovered")
	survivor.Start()
	checkSampleOn(survivor, gateway)
	c.Start()
	awaitVoting(t, gateway, "a", "b", "c")
	survivor.Crash()
	checkSampleOn(c.Running()...)
}

func TestEveryReportShowsTheLeaderTheLagAndALostMajority(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1)
	leader, followers, gateway := c.Leader(), c.Followers(), c.Gateways()[0]
	awaitVoting(t, gateway, "a", "b", "c")
	for _, n := range c.Nodes {
		awaitStatus(t, n, "Shared keys: "+leader.Name+" leads in term")
		awaitPage(t, n, "/metrics", http.StatusOK, "\ngrapevine_shared_keys_majority 1\n")
		awaitPage(t, n, "/startupz", http.StatusOK, "ok")
	}
	if info := gateway.Do("INFO"); info.InfoField("shared_keys_leader") != leader.Name || info.InfoField("shared_keys_role") != "gateway" {
		t.Errorf("INFO is %s", info)
	}

	followers[0].Crash()
	storeSample(gateway.Dial())
	awaitStatus(t, gateway, followers[0].Name+" +unreachable +[1-9]")
	awaitPage(t, leader, "/metrics", http.StatusOK, `grapevine_voter_up{voter="`+followers[0].Name+`"} 0`)

	followers[1].Crash()
	for _, n := range c.Running() {
		awaitStatus(t, n, "NO MAJORITY")
		awaitPage(t, n, "/metrics", http.StatusOK, "\ngrapevine_shared_keys_majority 0\n")
		awaitPage(t, n, "/readyz", http.StatusOK, "ok")
		awaitPage(t, n, "/startupz", http.StatusOK, "ok")
		n.AwaitOutput("the shared keys have no majority")
	}
	followers[0].Start()
	gateway.AwaitOutput("the shared keys have a majority")
}

func TestStartupzWaitsForAVoterThatCannotVote(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, 1)
	d := c.Gateways()[0]
	d.Dial().Check("+OK", "MESH", "VOTERS", "a", "b", "d")
	awaitVoting(t, d, "a", "b", "d")
	d.Crash()
	d.Wipe()
	// A node that --shared-keys does not name starts without looking at its folder.
	obstacle := filepath.Join(d.Dir, "shared-keys")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	d.Start()
	awaitPage(t, d, "/startupz", http.StatusServiceUnavailable, "not caught up")
	awaitPage(t, d, "/readyz", http.StatusOK, "ok")

	d.Terminate()
	must(t, os.Remove(obstacle))
	c.Start()
	awaitPage(t, d, "/startupz", http.StatusOK, "ok")
}

func TestWrongVoterNamesAreExplained(t *testing.T) {
	t.Parallel()
	for voters, want := range map[string]string{"a,b,a": `"a" is named twice`, "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t": "too many"} {
		expectExit(t, proctest.Start(t, nil, proctest.NodeCommand(t, t.TempDir(), "--name", "a", "--shared-keys", voters)...), 1, "shared-keys", want)
	}
	misspelt := proctest.StartNode(t, t.TempDir(), "--name", "a", "--shared-keys", "a,bb")
	unnamed := proctest.StartNode(t, t.TempDir(), "--name", "node1", "--shared-keys", "Node1")
	misspelt.AwaitOutput("founding waits for bb")
	unnamed.AwaitOutput("the voters Node1 are not among the running nodes (node1)")
}

func TestAVoterRefusesAFolderThatItCannotUse(t *testing.T) {
	t.Parallel()
	voter := func(name, dir string) *proctest.Process {
		return proctest.Start(t, nil, proctest.NodeCommand(t, dir, "--name", name, "--shared-keys", name)...)
	}
	blocked, dir := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(blocked, "shared-keys"), nil, 0o600))
	expectExit(t, voter("a", blocked), 1, blocked, "Set --dir")

	running := voter("a", dir).AwaitReady()
	storeSample(redistest.Dial(t, running.Address))
	expectExit(t, voter("a", dir), 1, "own --dir")
	running.Crash()
	expectExit(t, voter("b", dir), 1, `belongs to the voter "a"`)

	files, err := filepath.Glob(filepath.Join(dir, "shared-keys", "*"))
	must(t, err)
	for _, path := range files {
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("kept"), []byte("lost")), 0o600))
	}
	expectExit(t, voter("a", dir), 1, "damaged", "To rejoin")
}

func TestNodesThatDisagreeOnSharingStillCarryMessages(t *testing.T) {
	t.Parallel()
	sharing := proctest.StartNode(t, t.TempDir(), "--name", "a", "--shared-keys", "a")
	alone := proctest.StartNode(t, t.TempDir(), "--name", "b", "--join", sharing.Mesh)
	for _, n := range []*proctest.Node{sharing, alone} {
		n.AwaitOutput("nodes disagree on whether keys are shared")
	}
	subscriber, publisher := redistest.Dial(t, alone.Address), redistest.Dial(t, sharing.Address)
	subscriber.Do("SUBSCRIBE", "news")
	storeSample(publisher)
	publisher.Check(":1", "PUBLISH", "news", "hi")
	subscriber.Expect(`*["message" "news" "hi"]`)
}
