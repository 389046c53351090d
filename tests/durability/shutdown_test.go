package durability_test

import (
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestShutdownSavesAsAskedAndEndsTheProcess(t *testing.T) {
	for _, test := range []struct{ command, rules, want string }{
		{"SHUTDOWN", "3600 1000", `"1"`},
		{"SHUTDOWN NOW FORCE", "", "$-1"},
		{"SHUTDOWN SAVE", "", `"1"`},
		{"SHUTDOWN NOSAVE", "3600 1000", "$-1"},
	} {
		t.Run(test.command, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			s := start(t, dir, "--save", test.rules)
			c := s.dial()
			run(t, c, "SET a 1")
			c.SendRaw(inline(test.command + "; PING"))
			if size, code := c.ExpectClosed(), s.Wait(); size > 0 || code != 0 {
				t.Errorf("%d bytes of reply, and exit code %d", size, code)
			}
			start(t, dir).dial().Check(test.want, "GET", "a")
		})
	}
}

func TestShutdownNoSaveEndsAScriptThatHasWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, "--save", "3600 1000", "--appendonly", "yes", "--busy-reply-threshold", "1")
	c := s.dial()
	run(t, c, "SET a 1")
	s.dial().Send("EVAL", "redis.call('SET', 'a', 2) while true do end", "0")
	redistest.Eventually(t, "BUSY", func() bool { return c.Do("PING").IsError("BUSY") })
	if reply := c.Do("SHUTDOWN"); !reply.IsError("BUSY") {
		t.Errorf("without NOSAVE: %s", reply)
	}
	if c.Send("SHUTDOWN", "NOSAVE"); s.Wait() != 0 {
		t.Errorf("the node failed: %s", s.Output())
	}
	start(t, dir, "--appendonly", "yes").dial().Check(`"1"`, "GET", "a")
}

func TestShutdownIsRefusedAsByRedis(t *testing.T) {
	t.Parallel()
	node, redis := start(t, t.TempDir()).dial(), redistest.Dial(t, redistest.StartRedis(t))
	for line := range strings.SplitSeq("SHUTDOWN x; SHUTDOWN SAVE NOSAVE; SHUTDOWN ABORT; SHUTDOWN ABORT NOW; MULTI; SHUTDOWN; EXEC; PING", "; ") {
		node.Check(redis.Do(strings.Fields(line)...).String(), strings.Fields(line)...)
	}
}
