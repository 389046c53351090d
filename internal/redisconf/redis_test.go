package redisconf_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// startRedis runs redis-server on a file, with a free port.
func startRedis(t *testing.T, path string) *redistest.Client {
	port := strconv.Itoa(redistest.FreePort(t))
	proctest.Start(t, nil, redistest.Tool(t, "redis-server"), path, "--bind", "127.0.0.1", "--port", port)
	redistest.AwaitServer(t, "127.0.0.1:"+port)
	return redistest.Dial(t, "127.0.0.1:"+port)
}

func TestEveryDirectiveOfRedisIsKnownAndItsDefaultAccepted(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	all := redistest.Dial(t, redistest.StartRedis(t)).Do("CONFIG", "GET", "*").Items
	for pair := range slices.Chunk(all, 2) {
		if name := pair[0].Text; name != "replicaof" && name != "slaveof" { // whose empty value Redis does not read either
			fmt.Fprintf(&text, "%s %q\n", name, pair[1].Text)
		}
	}
	if _, file, err := load(t, text.String(), "tls-port", "1"); err != nil || len(file.Ignored) < 100 {
		t.Errorf("%d directives were ignored: %v", len(file.Ignored), err)
	}
}

func TestFileThatRedisRewroteMeansTheSame(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write(t, filepath.Join(folder, "data", "more.conf"), "maxmemory 3Mb\nLUA-time-limit 77\n")
	path := write(t, filepath.Join(folder, "redis.conf"), fmt.Sprintf("dir %q\ndir data\nsave 9 9\nsave ''\nsave 900 1\nsave 300 10\ninclude m*.conf\n", folder)+
		"client-output-buffer-limit normal 1mb 1k 5\nclient-output-buffer-limit replica 2mb 0 0\nnotify-keyspace-events \"Ex\"\nunixsocketperm 750\n")
	redis := startRedis(t, path)
	compare := func() {
		t.Helper()
		config, _, err := loadFile(path)
		if err != nil {
			content, _ := os.ReadFile(path)
			t.Fatalf("%v in\n%s", err, content)
		}
		for _, name := range strings.Fields("save maxmemory busy-reply-threshold client-output-buffer-limit notify-keyspace-events unixsocketperm timeout") {
			redis.Check(fmt.Sprintf("*[%q %q]", name, valueOf(config, name)), "CONFIG", "GET", name)
		}
	}
	compare()
	redis.Check("+OK", "CONFIG", "SET", "timeout", "500")
	redis.Check("+OK", "CONFIG", "REWRITE")
	compare()
}

// Redis gets each word as masterauth, which it shows as it read it and which locks nobody out.
func TestQuotingAgreesWithRedis(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\t", "#", "é", `\\`, `\"`, `\'`, `\n`, `\t`, `\b`, `\x41`, `\xfF`, `\xz`, `\q`}
	for range 8 {
		quote := []string{`"`, `'`}[random.IntN(2)]
		word := "x" + quote
		for range 25 {
			word += pieces[random.IntN(len(pieces))]
		}
		word += "z" + quote
		config, _, err := load(t, "requirepass "+word)
		if err != nil {
			t.Fatalf("%s: %v", word, err)
		}
		redis := startRedis(t, write(t, filepath.Join(t.TempDir(), "redis.conf"), "masterauth "+word))
		if want := redis.Do("CONFIG", "GET", "masterauth").Items[1].Text; config.RequirePass != want {
			t.Errorf("%s: got %q, want %q", word, config.RequirePass, want)
		}
	}
}
