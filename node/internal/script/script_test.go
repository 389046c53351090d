package script_test

import (
	"errors"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/script"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// fixedHost gives every command the same reply, and stops a script after 50 ms.
type fixedHost []byte

func (h fixedHost) Call([][]byte, resp.Version) []byte { return h }
func (fixedHost) Permits([][]byte) (bool, string)      { return true, "" }
func (fixedHost) Log(script.LogLevel, string)          {}

func (fixedHost) Check(elapsed time.Duration) error {
	if elapsed > 50*time.Millisecond {
		return errors.New("ERR too long")
	}
	return nil
}

const (
	memory      = 64 << 20
	releaseLock = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"
)

func callWith(arg string) script.Call {
	return script.Call{Keys: [][]byte{[]byte("lock")}, Args: [][]byte{[]byte(arg)}, Host: fixedHost("$5\r\ntoken\r\n"), Memory: memory}
}

func FuzzEveryScriptGetsAReply(f *testing.F) {
	f.Add(releaseLock, "token")
	f.Add("return cjson.decode(ARGV[1])", `{"a": [1, "\u00e9"]}`)
	f.Add("return {cmsgpack.unpack(ARGV[1])}", "\x92\x01\xa1a")
	f.Add("return {struct.unpack(ARGV[1], 'abcdefgh')}", ">!2bhc2")
	f.Add("return {ARGV[1]:format(1, 2), ('abc'):gsub(ARGV[1], '%1')}", "(%d)[a-c]*")
	runtime := script.NewRuntime()
	f.Fuzz(func(t *testing.T, source, arg string) {
		compiled, err := runtime.Compile([]byte(source), memory)
		if err != nil {
			return
		}
		w := reply.NewWriter(nil)
		defer w.Buffer.Reset()
		if runtime.Run(compiled, callWith(arg), &w); w.Buffer.Len() == 0 {
			t.Error("no reply")
		}
	})
}

func BenchmarkReleaseOfALock(b *testing.B) {
	runtime, w, call := script.NewRuntime(), reply.NewWriter(nil), callWith("token")
	compiled, err := runtime.Compile([]byte(releaseLock), memory)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		runtime.Run(compiled, call, &w)
		w.Buffer.Reset()
	}
}
