package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestValuesOfSeveralWordsMayBeRepeatedOrUnquoted(t *testing.T) {
	t.Parallel()
	args := "--save 3600 1 300 100 --client-output-buffer-limit pubsub 1mb 0 0 --save 60 10000"
	c := redistest.Dial(t, serve(t, nil, append(strings.Fields(args), "--save", "5 50000", "--dir", t.TempDir())...).addr)
	for name, want := range map[string]string{
		"save":                       "3600 1 300 100 60 10000 5 50000",
		"client-output-buffer-limit": "normal 268435456 0 0 slave 0 0 0 pubsub 1048576 0 0",
	} {
		c.Check(fmt.Sprintf("*[%q %q]", name, want), "CONFIG", "GET", name)
	}
}

func TestFlagErrorsQuoteNoPieceOfASecret(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"--requirepass open ZZZ", "--requirepass=open ZZZ", "--requirepass -ZZZ", "--requirepass --ZZZ", "--requirepass --ZZZ=1",
		"--requirepass open -ZZZ", "--cluster-key old, ZZZ", "dev --cluster-key -ZZZ",
	} {
		p := launch(t, nil, strings.Fields(args)...)
		if expectRefusal(t, p, "='VALUE'"); strings.Contains(p.Output(), "Z") {
			t.Errorf("%s printed %q", args, p.Output())
		}
	}
	// A password that happens to occur in another error does not hide it.
	expectRefusal(t, launch(t, nil, "--requirepass", "flag", "--prot", "1"), "--prot")
}

func TestSecretFilesWithMoreThanTheSecretAreRefused(t *testing.T) {
	t.Parallel()
	key := strings.TrimSpace(printed(t, "keygen"))
	for _, c := range []struct{ setting, content, cause string }{
		{"requirepass-file", "sesame\nsesame\n", "several lines"},
		{"requirepass-file", "# mine\r\nsesame\r\n", "several lines"},
		{"cluster-key-file", "# mine\n" + key, "comments"},
		{"cluster-key-file", key + "\n  # mine\n", "comments"},
		{"cluster-key-file", key + " # mine\n", "comments"},
	} {
		p := launch(t, nil, "--"+c.setting, savedAs(t, c.content))
		if expectRefusal(t, p, c.setting, c.cause); strings.Contains(p.Output(), "sesame") || strings.Contains(p.Output(), key) {
			t.Errorf("a secret is shown in %q", p.Output())
		}
	}
}

func TestDevKeepsEachNodesLogInItsOwnFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, previous := range []string{"$-1", `"v"`} {
		p := launch(t, nil, "dev", "--port", "0", "--appendonly", "yes", "--dir", dir)
		p.AwaitOutput("Ctrl-C")
		port := regexp.MustCompile(`redis-cli -p (\d+) subscribe`).FindStringSubmatch(p.Output())[1]
		redistest.Dial(t, "127.0.0.1:"+port).Check(previous, "SET", "k", "v", "GET")
		stop(t, p, os.Interrupt)
	}
	for _, name := range []string{"a", "b", "c"} {
		if files, err := os.ReadDir(filepath.Join(dir, name)); len(files) == 0 {
			t.Errorf("node %s has no files: %v", name, err)
		}
	}
}
