//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func expectSettings(c *redistest.Client, namesAndValues ...string) {
	for pair := range slices.Chunk(namesAndValues, 2) {
		c.Check(fmt.Sprintf("*[%q %q]", pair[0], pair[1]), "CONFIG", "GET", pair[0])
	}
}

func TestDebiansFileStartsANode(t *testing.T) {
	t.Parallel()
	const stock = "/etc/redis/redis.conf"
	if contentOf(stock) == "" {
		t.Skipf("cannot read %s, which Debian's redis-server installs for root and the group redis", stock)
	}
	folder, port := t.TempDir(), strconv.Itoa(redistest.FreePort(t))
	log, pid := filepath.Join(folder, "node.log"), filepath.Join(folder, "node.pid")
	p := launch(t, nil, stock, "--port", port, "--dir", folder, "--logfile", log, "--pidfile", pid)
	redistest.Eventually(t, "the node to be ready", func() bool { return strings.Contains(contentOf(log), "ready for clients") })
	c := redistest.Dial(t, "127.0.0.1:"+port)
	expectSettings(c, "bind", "127.0.0.1 -::1", "save", "3600 1 300 100 60 10000")
	c.Check("+OK", "SET", "k", "v")
	if got := c.Do("INFO", "server").InfoField("config_file"); got != stock {
		t.Errorf("config_file is %q", got)
	}
	if reply := c.Do("CONFIG", "REWRITE"); !reply.IsError("ERR Rewriting config file") {
		t.Errorf("CONFIG REWRITE gave %s", reply)
	}
	if text := contentOf(log); strings.Count(text, "ignored the directives") != 1 || !strings.Contains(text, `"daemonize"`) {
		t.Errorf("the log is %s", text)
	}
	redistest.Eventually(t, "the pidfile", func() bool { return contentOf(pid) == fmt.Sprintln(p.Pid) })

	if err := os.Rename(log, log+".1"); err != nil { // as logrotate does, with no signal
		t.Fatal(err)
	}
	if err := p.Signal(syscall.SIGTERM); err != nil || p.Wait() != 0 || p.Output() != "" {
		t.Fatalf("the stop was not clean and quiet: %v", err)
	}
	if !strings.Contains(contentOf(log), `"stopped"`) || strings.Contains(contentOf(log+".1"), `"stopped"`) {
		t.Errorf("after the rotation the log is %q", contentOf(log))
	}
	if contentOf(pid) != "" || !strings.HasPrefix(contentOf(filepath.Join(folder, "dump.rdb")), "REDIS") {
		t.Error("the stop left the pidfile, or no snapshot")
	}
}

func TestFlagsWinOverTheEnvironmentAndThatOverTheFile(t *testing.T) {
	t.Parallel()
	file := savedAs(t, "name file\ncluster-name file\ntimeout 77\nrequirepass file\nsave \"\"\npidfile /missing/node.pid\n")
	s := serve(t, []string{"GRAPEVINE_CONFIG=" + file, "GRAPEVINE_NAME=variable", "GRAPEVINE_CLUSTER_NAME=variable"},
		"--name", "flag", "--requirepass-file", savedAs(t, "flag"))
	c := redistest.Dial(t, s.addr)
	c.Check("+OK", "AUTH", "flag")
	expectSettings(c, "name", "flag", "cluster-name", "variable", "timeout", "77", "save", "")
	s.AwaitOutput("cannot write the pidfile")
}

func TestFileKeepsWhatItPromisedUnderRedis(t *testing.T) {
	t.Parallel()
	const exposed = "save ''\nbind 0.0.0.0\nprotected-mode no\n"
	for _, c := range []struct{ text, save, meshOn, note string }{
		{"", redisSaveRules, "", "no save line"},
		{"appendonly yes", redisSaveRules, "", "no save line"},
		{"keys no", "", "", ""},
		{"shared-keys a", "", "", ""},
		{exposed + "requirepass x", "", "127.0.0.1", "the mesh listens on 127.0.0.1"},
		{exposed + "requirepass x\njoin a", "", "", ""},
		{exposed, "", "", ""},
		{"save ''\nrequirepass x", "", "", "no bind line"},
		{"save ''\nprotected-mode no", "", "", "no bind line"},
		{"save ''\nport 0\nunixsocket s", "", "", "HTTP and mesh ports are open"},
	} {
		s, err := loadSetup(newSettingFlags(), savedAs(t, c.text))
		notes := strings.Join(s.notes, "\n")
		if err != nil || s.Save.String() != c.save || s.GossipBind != c.meshOn || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%q: got save %q, gossip-bind %q, the notes %q and %v", c.text, s.Save, s.GossipBind, notes, err)
		}
	}
}

func TestBadFileStopsTheStartAndTheCheck(t *testing.T) {
	t.Parallel()
	for text, mention := range map[string]string{
		"\nreplicaof 127.0.0.1 1":              "replicaof",
		"user a on\nuser b +nosuch\nuser c on": "user \"b\"",
		"user a on\nuser a off":                "user \"a\" is defined twice",
		"\naclfile /missing/users.acl":         "aclfile",
		"\ndir /missing/data":                  "dir",
		"\nlogfile /missing/node.log":          "logfile",
		"\nrequirepass-file /missing/file":     "requirepass-file",
	} {
		file := savedAs(t, text)
		expectRefusal(t, launch(t, nil, "--config", file), file+":2: "+mention)
		expectRefusal(t, launch(t, nil, "check", file), file+":2: "+mention)
	}
}

func TestCommandsFindARunningNodeByItsFile(t *testing.T) {
	t.Parallel()
	folder, port, httpPort := t.TempDir(), strconv.Itoa(redistest.FreePort(t)), strconv.Itoa(redistest.FreePort(t))
	file := savedAs(t, fmt.Sprintf("bind -240.0.0.1 127.0.0.1\nprotected-mode no\nport %s\nhttp-port %s\nname first\nrequirepass x\nhz 10\n"+
		"dir %q\nappendonly yes\npidfile ../node.pid\n", port, httpPort, filepath.Join(folder, "new")))
	if err := os.Mkdir(filepath.Join(folder, "new"), 0o700); err != nil {
		t.Fatal(err)
	}
	byFile := []string{"GRAPEVINE_PORT=", "GRAPEVINE_HTTP_PORT=", "GRAPEVINE_CONFIG=" + file}
	expect := func(command, part string) {
		t.Helper()
		if p := launch(t, byFile, command); p.Wait() != 0 || !strings.Contains(p.Output(), part) {
			t.Errorf("%s failed or lacks %q: %s", command, part, p.Output())
		}
	}
	expect("check", "Ignored: hz\n")
	if entries, _ := os.ReadDir(filepath.Join(folder, "new")); len(entries) > 0 || contentOf(filepath.Join(folder, "node.pid")) != "" {
		t.Errorf("the check wrote %v", entries)
	}

	s := serve(t, byFile)
	expect("check", "The set-up is valid.")
	expect("health", "")
	expect("status", "first")
	expect("top", "1 of 1 nodes")
	expectRefusal(t, launch(t, byFile, "status", "--password", "wrong"), "401", "--username")

	expectRefusal(t, launch(t, byFile), "port", port)
	if got := contentOf(filepath.Join(folder, "node.pid")); got != fmt.Sprintln(s.Pid) {
		t.Errorf("after a second start failed, the pidfile has %q", got)
	}
}

func TestUsersOfTheFileLogIn(t *testing.T) {
	t.Parallel()
	file := savedAs(t, "user default off\nuser ops on \">two words\" allcommands allchannels \"(+get ~k)\"\n")
	flags := []string{"--config", file, "--http-port", strconv.Itoa(redistest.FreePort(t))}
	redistest.Dial(t, serve(t, nil, flags...).addr).Check("+OK", "AUTH", "ops", "two words")
	expectRefusal(t, launch(t, nil, append(flags, "status")...), "--username")
	if table := printed(t, append(flags, "status", "--username", "ops", "--password-file", savedAs(t, "two words\n"))...); !strings.Contains(table, "self") {
		t.Errorf("status printed %s", table)
	}
	if table := printed(t, append(flags, "status", "--user", "ops", "--password", "two words")...); !strings.Contains(table, "self") {
		t.Errorf("with --user, status printed %s", table)
	}
}

func TestUsersMergeByName(t *testing.T) {
	t.Parallel()
	file := savedAs(t, "user default off\nuser a on >file\nuser b on >file\nuser c on >file\n")
	s := serve(t, []string{"GRAPEVINE_USER=b on >variable\nc on >variable"}, file, "--user", "c on >flag")
	c := redistest.Dial(t, s.addr)
	c.Check("-NOAUTH Authentication required.", "PING")
	for user, right := range map[string]string{"a": "file", "b": "variable", "c": "flag"} {
		for _, password := range []string{"file", "variable", "flag"} {
			if reply := c.Do("AUTH", user, password); reply.IsError("WRONGPASS") == (password == right) {
				t.Errorf("AUTH %s %s gave %s", user, password, reply)
			}
		}
	}
}

func TestPasswordFromAHigherSourceReplacesThoseOfDefault(t *testing.T) {
	t.Parallel()
	const open, closed = "default on nopass ~* +@all -get", "default on >old ~* +@all -get"
	for _, s := range []server{
		serve(t, nil, savedAs(t, "user "+open), "--requirepass", "new one"),
		serve(t, []string{"GRAPEVINE_REQUIREPASS_FILE=" + savedAs(t, "new one\n")}, savedAs(t, "requirepass old\nuser "+closed)),
		serve(t, []string{"GRAPEVINE_USER=" + open}, "--requirepass", "new one"),
	} {
		c := redistest.Dial(t, s.addr)
		c.Check("-NOAUTH Authentication required.", "PING")
		if reply := c.Do("AUTH", "old"); !reply.IsError("WRONGPASS") {
			t.Errorf("the old password gave %s", reply)
		}
		c.Check("+OK", "AUTH", "new one")
		c.Check(":0", "EXISTS", "k")
		if reply := c.Do("GET", "k"); !reply.IsError("NOPERM") {
			t.Errorf("GET gave %s", reply)
		}
	}
}

func TestCheckSaysWhenThePasswordHasNoEffect(t *testing.T) {
	t.Parallel()
	file, users := savedAs(t, "requirepass a\nuser default on nopass"), savedAs(t, "\ufeffUSER\tdefault off\r\n")
	for _, c := range []struct {
		where string
		args  []string
	}{
		{file + ":2", []string{file}},
		{"--user", []string{"--requirepass", "a", "--user", "default on nopass"}},
		{users, []string{"--requirepass", "a", "--aclfile", users}},
		{"", []string{file, "--requirepass", "b"}},
		{"", []string{"--requirepass", "a", "--aclfile", savedAs(t, "user defaults on")}},
	} {
		text := printed(t, append([]string{"check"}, c.args...)...)
		if strings.Contains(text, "requirepass has no effect, since "+c.where) != (c.where != "") {
			t.Errorf("%q: %s", c.args, text)
		}
	}
}

func TestPortZeroAndAMissingDirAreRefusedOnlyFromTheFile(t *testing.T) {
	t.Parallel()
	noPort, file := []string{"GRAPEVINE_PORT="}, savedAs(t, "save ''\nport 0\ndir /missing/data")
	expectRefusal(t, launch(t, noPort, file, "--dir", t.TempDir()), file+":2: port", "unixsocket")
	expectRefusal(t, launch(t, noPort, "check", file, "--dir", t.TempDir()), file+":2: port")
	for _, wayIn := range []string{"--port=0", "--unixsocket=s"} {
		if p := launch(t, noPort, "check", file, wayIn, "--dir", filepath.Join(t.TempDir(), "new")); p.Wait() != 0 {
			t.Errorf("with %s: %s", wayIn, p.Output())
		}
	}
}

func TestNodeOnTheDefaultHTTPPortIsNotTakenForAnother(t *testing.T) {
	t.Parallel()
	httpPort := redistest.FreePort(t)
	running := serve(t, nil, "--http-port", strconv.Itoa(httpPort))
	s, err := loadSetup(newSettingFlags(), "")
	if err != nil {
		t.Fatal(err)
	}
	s.HTTPPort, s.sources = httpPort, map[string]string{"port": "--port"} // as if that were the default
	ask := func() (status, health error) {
		return login{}.askJSON(t.Context(), s, "/status.json", new(struct{})), healthCommand{}.Run(t.Context(), s)
	}
	s.Port, _ = strconv.Atoi(portOf(running.addr))
	if status, health := ask(); status != nil || health != nil {
		t.Errorf("with its own port: %v and %v", status, health)
	}
	s.Port = redistest.FreePort(t)
	if status, health := ask(); !strings.Contains(fmt.Sprint(status), "--http-port") || !strings.Contains(fmt.Sprint(health), "--http-port") {
		t.Errorf("with another port: %v and %v", status, health)
	}
}

func TestSystemdIsToldOfReadiness(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "notify") //nolint:usetesting // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	systemd, err := net.ListenPacket("unixgram", filepath.Join(folder, "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	serve(t, []string{"NOTIFY_SOCKET=" + filepath.Join(folder, "s")})
	_ = systemd.SetDeadline(time.Now().Add(redistest.Patience))
	message := make([]byte, 100)
	if n, _, err := systemd.ReadFrom(message); err != nil || string(message[:n]) != "READY=1" {
		t.Errorf("got %q and %v", message[:n], err)
	}
}

func TestArgumentsAsForRedisServer(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"redis.conf --port 1":            "--config|redis.conf|--port|1",
		"check /etc/redis":               "check|--config|/etc/redis",
		"--dir ./a":                      "--dir|./a",
		"--bind 127.0.0.1 -::1 * status": "--bind|127.0.0.1 -::1 *|status",
		"--bind ::1 --join=127.0.0.1:1":  "--bind|::1|--join=127.0.0.1:1",
	} {
		if got := strings.Join(joinWords(flagConfigFile(strings.Fields(given))), "|"); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}
