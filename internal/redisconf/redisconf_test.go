package redisconf_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redisconf"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// loadFile applies a file, and over it settings given as names and values in turn.
func loadFile(path string, flags ...string) (node.Config, redisconf.File, error) {
	config := node.DefaultConfig()
	file, err := redisconf.Load(path, setting.Of(&config), func() (names []string, err error) {
		for pair := range slices.Chunk(flags, 2) {
			if names, err = append(names, pair[0]), config.Set(pair[0], pair[1]); err != nil {
				break
			}
		}
		return names, err
	})
	return config, file, err
}

func load(t *testing.T, text string, flags ...string) (node.Config, redisconf.File, error) {
	t.Helper()
	return loadFile(write(t, filepath.Join(t.TempDir(), "redis.conf"), text), flags...)
}

func valueOf(config node.Config, name string) string {
	s, _ := setting.Find(setting.Of(&config), name)
	return s.String()
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error does not mention %q: %v", part, err)
		}
	}
}

func TestLinesBecomeSettings(t *testing.T) {
	for _, c := range []struct{ text, name, want string }{
		{`requirepass "a b\t\x41\"\\#"`, "requirepass", "a b\tA\"\\#"},
		{`requirepass 'it\'s \n'`, "requirepass", `it's \n`},
		{`requirepass #1`, "requirepass", "#1"},
		{`requirepass " Spaces "`, "requirepass", " Spaces "},
		{"requirepass a\nrequirepass \"\"", "requirepass", ""},
		{"requirepass old\nrequirepass-file new", "requirepass", ""},
		{"requirepass old\nrequirepass-file new", "requirepass-file", "new"},
		{"requirepass kept\nrequirepass-file ''", "requirepass", "kept"},
		{"sentinel-requirepass-file old\nsentinel-requirepass new", "sentinel-requirepass-file", ""},
		{"cluster-key a\ncluster-key-file b", "cluster-key", ""},
		{"cluster-key a\ncluster-key-file b\ncluster-key c\ncluster-key d", "cluster-key", "c,d"},
		{"port 1\n  # port 2\nport 3", "port", "3"},
		{"bind 10.0.0.1\nbind 127.0.0.1 -::1", "bind", "127.0.0.1 -::1"},
		{"save 900 1\nsave 300 10 60 100", "save", "900 1 300 10 60 100"},
		{"save 900 1\nsave \"\"", "save", ""},
		{"save 900 1\nsave ''\nsave \"5 6\"", "save", "5 6"},
		{"client-output-buffer-limit normal 1 2 3\nclient-output-buffer-limit slave 4 5 6", "client-output-buffer-limit",
			"normal 1 2 3 slave 4 5 6 pubsub 33554432 8388608 60"},
		{"lua-time-limit 1\nbusy-reply-threshold 2\nlua-time-limit 3", "busy-reply-threshold", "3"},
		{"commandlog-execution-slower-than -1", "slowlog-log-slower-than", "-1"},
		{"latency-tracking-info-percentiles 50 99.5", "latency-tracking-info-percentiles", "50 99.5"},
		{"join a b\njoin c,d", "join", "a,b,c,d"},
		{"history #general news.*", "history", "#general,news.*"},
		{"replay-bytes 2 MB", "replay-bytes", "2097152"},
		{"unixsocketperm 0770", "unixsocketperm", "770"},
		{"logfile a.log\ndir x\ndir y", "logfile", filepath.Join("x", "y", "a.log")},
		{"dir x\nlogfile \"\"", "logfile", ""},
		{"tls-cert-file a.pem", "tls-cert-file", ""},
		{"tls-cert-file a.pem\ntls-port 1", "tls-cert-file", "a.pem"},
	} {
		if config, _, err := load(t, c.text); err != nil || valueOf(config, c.name) != c.want {
			t.Errorf("%q: got %q and %v, want %q", c.text, valueOf(config, c.name), err, c.want)
		}
	}
}

func TestEverySettingCanBeInTheFile(t *testing.T) {
	var text strings.Builder
	want := node.DefaultConfig()
	for _, s := range setting.Of(&want) {
		if !s.Lines {
			fmt.Fprintf(&text, "%s %q\n", s.Name, s.String())
		}
	}
	if got, _, err := load(t, text.String()); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestUserLinesStayApart(t *testing.T) {
	var got struct {
		Users []string `setting:"user" lines:"yes"`
		Dir   string   `setting:"dir"`
	}
	path := write(t, filepath.Join(t.TempDir(), "redis.conf"), "user a on\t>x,y \"(+get  ~k)\"\nUSER B on \">two allkeys\"\n")
	_, err := redisconf.Load(path, setting.Of(&got), func() ([]string, error) { return nil, nil })
	want := []string{"a on >x,y (+get ~k)", fmt.Sprintf("B on #%x", sha256.Sum256([]byte("two allkeys")))}
	if err != nil || !slices.Equal(got.Users, want) {
		t.Errorf("got %q and %v", got.Users, err)
	}
	for _, line := range []string{`user "a b" on`, `user "" on`, `user a "~k allkeys"`, `user a "(+get) +@all (+set)"`} {
		_, err := redisconf.Load(write(t, path, line), setting.Of(&got), func() ([]string, error) { return nil, nil })
		expectError(t, err, "redis.conf:1: user")
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	config, file, err := load(t, "port 1\nsave 1 1\ndir old\npidfile a.pid\nlogfile a.log\nclient-output-buffer-limit normal 1 1 1",
		"port", "2", "save", "2 2", "dir", "new", "logfile", "b.log", "client-output-buffer-limit", "pubsub 2 2 2")
	if err != nil || len(file.Set) != 1 || file.Set["pidfile"][0].Line != 4 {
		t.Fatalf("got %v and %v", file.Set, err)
	}
	for name, want := range map[string]string{
		"port": "2", "save": "2 2", "pidfile": filepath.Join("new", "a.pid"), "logfile": "b.log",
		"client-output-buffer-limit": "normal 1 1 1 slave 0 0 0 pubsub 2 2 2",
	} {
		if got := valueOf(config, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "port 7000\n# a comment\nappendonly yes\nsave 60 1\nhz 10\ncluster-enabled no\nmaxmemory 1mb\nrequirepass \"sésame\"\n"
	want, wantFile, err := load(t, plain)
	if err != nil || want.Port != 7000 || want.RequirePass != "sésame" {
		t.Fatalf("got %+v and %v", want, err)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(plain, "\n", "\r"),
		"byte order mark": "\ufeff" + plain,
		"joined files":    strings.ReplaceAll(plain, "\n", "\n\ufeff"),
		"upper case":      strings.ReplaceAll(strings.ToUpper(plain), "SÉSAME", "sésame"),
		"tabs":            strings.ReplaceAll(plain, " ", "\t"),
		"padding":         strings.ReplaceAll(plain, "\n", " \t\n\n\t "),
		"no last newline": strings.TrimSpace(plain),
	} {
		if got, file, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) || !slices.Equal(file.Ignored, wantFile.Ignored) {
			t.Errorf("%s: got %+v, %v and %v", name, got, file.Ignored, err)
		}
	}
	_, _, err = load(t, "\xff\xfep\x00o\x00")
	expectError(t, err, "UTF-16")
}

func TestHarmlessDirectivesAreIgnoredOnce(t *testing.T) {
	lines := []string{
		"daemonize yes", "slave-read-only yes", "hash-max-ziplist-entries 1", "repl-ping-slave-period 1", "primaryauth x", "aof_rewrite_cpulist 0",
		"slaveof 10.0.0.1 6379\nREPLICAOF No One", "cluster-enabled yes\ncluster-enabled no", "min-slaves-to-write 0", "shutdown-on-sigterm now force",
		"tls-protocols TLSv1.3", "tls-key-file k.pem", "daemonize no",
	}
	want := "daemonize slave-read-only hash-max-ziplist-entries repl-ping-slave-period primaryauth aof_rewrite_cpulist " +
		"slaveof replicaof cluster-enabled min-slaves-to-write shutdown-on-sigterm tls-protocols tls-key-file"
	if _, file, err := load(t, strings.Join(lines, "\n")); err != nil || strings.Join(file.Ignored, " ") != want {
		t.Errorf("got %v and %v", file.Ignored, err)
	}
	if _, _, err := load(t, `tls-protocols "TLSv1.2 TLSv1.3"`, "tls-port", "1"); err != nil {
		t.Error(err)
	}
}

func TestRefusalsSayWhereAndWhatToDo(t *testing.T) {
	const password = "hunter2"
	for line, advice := range map[string]string{
		"replicaof 10.0.0.1 6379":       "shared-keys",
		"SLAVEOF 10.0.0.1 6379":         "shared-keys",
		"cluster-enabled YES":           "standalone",
		"rename-command CONFIG hunter2": "user line",
		`rename-command FLUSHALL ""`:    "user line",
		"loadmodule /a.so":              "skip-unsupported",
		"search.timeout 1":              "module",
		"min-slaves-to-write 1":         "most voters",
		"sentinel monitor m a 1 2":      "sentinel-port",
		"aof-load-truncated no":         "remove the line",
		"shutdown-on-sigint now nosave": "save rules",
		"tls-protocols TLSv1.3":         "TLS 1.2",
		"tls-key-file-pass hunter2":     "decrypt",
		"prot 1":                        "did you mean port?",
		"cluster-kye hunter2":           "did you mean cluster-key?",
		"requirpass hunter2":            "did you mean requirepass?",
		"frobnicate hunter2":            "frobnicate; remove the line",
		"hunter2":                       "unknown directive",
		"requirepass=hunter2":           "a space between",
		"--requirepass hunter2":         "no dashes",
		"*3 hunter2":                    "unknown directive",
		"config other.conf":             "include",
		`requirepass "hunter2`:          "not closed",
		`requirepass "a"hunter2`:        "no space follows",
		"requirepass a hunter2":         "in quotes",
		"requirepass":                   "needs a value",
		"port hunter2":                  "integer",
		"save 1":                        "Invalid save parameters",
		"join a # hunter2":              "a line of its own",
		"unixsocketperm 778":            "octal",
		`bind ""`:                       "port 0",
	} {
		_, _, err := load(t, "# first\r\n\r\n"+line+"\nsave 1 1\n", "tls-port", "1")
		if expectError(t, err, "redis.conf:3: ", advice); err != nil && (strings.Contains(err.Error(), password) || strings.Contains(err.Error(), "\n")) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestWordAfterASecretIsNotRepeated(t *testing.T) {
	for _, secret := range []string{"requirepass a", `requirepass "a`, "MASTERAUTH a", "user a on >b", "cluster-key a", "sentinel-requirepass a"} {
		_, _, err := load(t, secret+"\nhunter two\nhunter.x three\nport 1\nfrobnicate 1")
		if expectError(t, err, ":2: unknown directive", ":3: unknown directive", ":5: unknown directive frobnicate"); strings.Contains(fmt.Sprint(err), "hunter") {
			t.Errorf("after %s: %v", secret, err)
		}
	}
}

func TestProblemsComeTogetherAndInOrder(t *testing.T) {
	_, _, err := load(t, "loadmodule a\nport x\n\"\n")
	for i, line := range strings.Split(fmt.Sprint(err), "\n") {
		if !strings.Contains(line, fmt.Sprintf("redis.conf:%d: ", i+1)) {
			t.Errorf("line %d is %q", i+1, line)
		}
	}
	expectError(t, err, ":3: ")
	if _, _, err = load(t, strings.Repeat("x\n", 1000)); strings.Count(fmt.Sprint(err), "\n") != 20 {
		t.Errorf("got %v", err)
	}
}

func TestInclude(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a [b]")
	for name, text := range map[string]string{
		"conf.d/2.conf": "save 2 2\nport 2", "conf.d/1.conf": "save 1 1\nport 1", "conf.d/x.conf": "bad", "conf.d/.3.conf": "bad",
		"conf.d/4.conf/inner": "bad", "twice.conf": "save 3 3",
	} {
		write(t, filepath.Join(folder, name), text)
	}
	config, file, err := load(t, fmt.Sprintf("port 9\ndir %q\ninclude conf.d/[!x]*conf\ninclude none/*.conf\ninclude twice.conf\nINCLUDE twice.conf", folder))
	if err != nil || config.Port != 2 || config.Save.String() != "1 1 2 2 3 3 3 3" {
		t.Fatalf("got port %d, save %q and %v", config.Port, config.Save, err)
	}
	if want := (redisconf.Place{File: filepath.Join(folder, "conf.d", "2.conf"), Line: 2}); file.Set["port"][0] != want {
		t.Errorf("port is from %v", file.Set["port"])
	}
}

func TestBadIncludes(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.conf", "include b.conf")
	write(t, "b.conf", "\ninclude ./a.conf")
	write(t, "sub/main.conf", "include beside.conf")
	write(t, "sub/beside.conf", "")
	write(t, "outer.conf", "include inner.conf")
	write(t, "inner.conf", "\n\nport x")
	for i := range 30 { // 2^30 reads in all
		write(t, fmt.Sprint("level", i), strings.Repeat(fmt.Sprintln("include", fmt.Sprint("level", i+1)), 2))
	}
	write(t, "level30", "")
	for path, parts := range map[string][]string{
		"a.conf":        {"b.conf:2: include", "includes itself"},
		"sub/main.conf": {"main.conf:1: include", "beside.conf", "working directory"},
		"outer.conf":    {"inner.conf:3: port"},
		"level0":        {"more than 1000 files"},
		"missing.conf":  {"config: ", "missing.conf"},
		"sub":           {"config: ", "sub"},
	} {
		_, _, err := loadFile(path)
		expectError(t, err, parts...)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range []string{"port 1\r\nsave 1 1\nsave \"\"", `requirepass "a\x00\n" 'b`, "user a on \">x y\" (+get)", "\ufeff*1\n\v''", "slaveof no one\nprot 1"} {
		f.Add(text)
	}
	path := filepath.Join(f.TempDir(), "redis.conf")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read other files")
		}
		got, _, err := loadFile(write(t, path, text))
		if err != nil && !strings.Contains(err.Error(), path) {
			t.Errorf("the error names no file: %v", err)
		}
		windows, _, windowsErr := loadFile(write(t, path, strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(text)))
		if fmt.Sprint(err) != fmt.Sprint(windowsErr) || !reflect.DeepEqual(got, windows) {
			t.Errorf("with CRLF, %v became %v", err, windowsErr)
		}
	})
}
