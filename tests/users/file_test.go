package users

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/node"
)

// secretMount is a folder in which a file changes as Kubernetes changes a Secret's: by swapping a link.
type secretMount struct {
	t      *testing.T
	folder string
}

func (m secretMount) put(content string) {
	m.t.Helper()
	version := m.t.TempDir()
	writeFile(m.t, filepath.Join(version, "users.acl"), content)
	next := filepath.Join(m.folder, "..data_tmp")
	if err := os.Symlink(version, next); err != nil {
		m.t.Skipf("this system makes no links: %v", err)
	}
	if err := os.Rename(next, filepath.Join(m.folder, "..data")); err != nil {
		m.t.Fatal(err)
	}
}

func TestTheFileIsReadAgainWhenItChanges(t *testing.T) {
	t.Parallel()
	mount := secretMount{t, t.TempDir()}
	mount.put("user app on >one +@all &a &b\nuser gone on nopass +ping\n")
	n := nodetest.Start(t, "aclfile", filepath.Join(mount.folder, "..data", "users.acl"), "requirepass", "root")
	stays, loses, gone := n.Dial(), n.Dial(), n.Dial()
	check(stays, "AUTH app one", "+OK")
	check(loses, "AUTH app one", "+OK")
	check(gone, "AUTH gone any", "+OK")
	say(loses, "SUBSCRIBE b")

	mount.put("user app on >two +@all &a\n")
	loses.ExpectClosed()
	gone.ExpectClosed()
	check(stays, "PUBLISH a m", ":0")
	check(n.Dial(), "AUTH app one", wrongPassword)
	check(n.Dial(), "PING", "-NOAUTH Authentication required.") // the file has no default user, so requirepass holds
	awaitLog(t, n, "changed:[app]")

	mount.put("user app on >three +@all\n\nuser other on >hush hush +get\n")
	awaitLog(t, n, `users.acl:3: user "other", word 3 after the name: Syntax error`)
	if reply := say(stays, "ACL LOAD"); !reply.IsError("ERR") || !strings.Contains(reply.Text, "users.acl:3:") {
		t.Errorf("ACL LOAD gave %s", reply)
	}
	mount.put("\ufeff# users\n")
	awaitLog(t, n, "the file has no users")
	check(n.Dial(), "AUTH app two", "+OK")
	if text := logged(n); strings.Contains(text, "hush") {
		t.Errorf("the log has a secret:\n%s", text)
	}
}

func TestLoadAnswersOnceSubscribersAreClosed(t *testing.T) {
	t.Parallel()
	path := usersFile(t, "user reader on nopass +@all &news\n")
	n := nodetest.Start(t, "aclfile", path)
	for range 200 {
		c := n.Dial()
		check(c, "AUTH reader any", "+OK")
		say(c, "SUBSCRIBE news")
	}
	admin := n.Dial()
	writeFile(t, path, "user reader on nopass +@all\n")
	admin.SendRaw(append(redistest.Encode("ACL", "LOAD"), redistest.Encode("PUBLISH", "news", "m")...))
	admin.Expect("+OK", ":0")
}

func TestSavedUsersLoadHereAndInRedis(t *testing.T) {
	t.Parallel()
	path := usersFile(t, "")
	c := nodetest.Start(t, "aclfile", path).Dial()
	check(c, "ACL SETUSER u on >pw ~a %W~b &c +@all -@dangerous -debug +config|get (%R~* +get)", "+OK")
	check(c, "ACL SAVE", "+OK")
	saved := say(c, "ACL LIST").String()
	check(c, "ACL SETUSER unsaved", "+OK")
	check(c, "ACL LOAD", "+OK")
	check(c, "ACL LIST", saved)
	say(c, "MULTI")
	say(c, "ACL SAVE")
	check(c, "EXEC", "*[-ERR ACL LOAD and ACL SAVE wait for the disk, so they cannot run inside a transaction]")

	redis := redistest.Dial(t, redistest.StartRedis(t, "--aclfile", path))
	check(redis, "ACL DRYRUN u GET z", "+OK")
	check(redis, "ACL SAVE", "+OK")
	again := nodetest.Start(t, "aclfile", path).Dial()
	check(again, "AUTH u pw", "+OK")
	check(again, "SET b v", "+OK")
	check(again, "SET z v", noKey)
	check(again, "KEYS *", "-NOPERM User u has no permissions to run the 'keys' command")
}

func TestAStartIsRefusedForBadUsers(t *testing.T) {
	t.Parallel()
	for want, settings := range map[string][]string{
		"users.acl:2: user \"a\" is defined twice": {"aclfile", usersFile(t, "user a\nuser a on\n")},
		"absent.acl":            {"aclfile", filepath.Join(t.TempDir(), "absent.acl")},
		"not both":              {"aclfile", usersFile(t, ""), "user", "a on"},
		`rule "+gett": Unknown`: {"user", "a on +gett"},
	} {
		if n, err := node.Start(t.Context(), nodetest.Config(t, settings...)); err == nil {
			t.Errorf("it started with %q: %v", settings, n.Close())
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q in it", err, want)
		}
	}
}

func TestProtectedModeLooksAtTheDefaultUser(t *testing.T) {
	t.Parallel()
	path := usersFile(t, "user default on nopass +@all\n")
	settings := []string{"bind", "0.0.0.0", "advertise", "127.0.0.1", "cluster-key", strings.Repeat("k", 44), "aclfile", path, "requirepass", "overruled"}
	if _, err := node.Start(t.Context(), nodetest.Config(t, settings...)); err == nil || !strings.Contains(err.Error(), "protected mode") {
		t.Fatalf("got %v", err)
	}
	writeFile(t, path, "user default off\nuser ops on >pw +@all\n")
	n := nodetest.Start(t, settings[:len(settings)-2]...)
	c := redistest.Dial(t, "127.0.0.1"+n.Addr()[strings.LastIndex(n.Addr(), ":"):])
	check(c, "AUTH ops pw", "+OK")
	check(c, "CONFIG SET timeout 100", "+OK")
	writeFile(t, path, "user ops on >pw +@all\n")
	for _, line := range []string{"ACL SETUSER default on nopass", "ACL LOAD"} {
		if reply := say(c, line); !reply.IsError("ERR protected mode") {
			t.Errorf("%s gave %s", line, reply)
		}
	}
}

func TestNodesWarnWhileTheirUsersDiffer(t *testing.T) {
	t.Parallel()
	nodes := nodetest.Cluster(t, 2)
	check(nodes[0].Dial(), "ACL SETUSER app on >x >y +get", "+OK")
	for i, other := range []string{"b", "a"} {
		awaitLog(t, nodes[i], "peers have other users or passwords, so a client's rights depend on its node; compare ACL LIST map[peers:["+other+"]]")
		visitor{t: t, n: nodes[i]}.expect("GET /status.json", 200, "Users or passwords differ between this node and "+other)
		visitor{t: t, n: nodes[i]}.expect("GET /metrics", 200, "grapevine_peers_with_other_users 1\n")
	}
	check(nodes[1].Dial(), "ACL SETUSER app >y >x on +get", "+OK")
	for _, n := range nodes {
		awaitLog(t, n, "no peer has other users any more")
		visitor{t: t, n: n}.expect("GET /status.json", 200, `"warnings":[]`)
	}
}
