package streams_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// scene is a node whose stream s has the entry 1-0, and a group g that is past it.
type scene struct {
	*redistest.Client
	t    *testing.T
	node *nodetest.Node
}

func newScene(t *testing.T, settings ...string) scene {
	node := nodetest.Start(t, settings...)
	s := scene{node.Dial(), t, node}
	s.run("XADD s 1 f old; XGROUP CREATE s g $")
	return s
}

// run sends commands that are separated by semicolons, none of which may fail.
func (s scene) run(commands string) {
	s.t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		if reply := s.Do(strings.Fields(command)...); reply.Type == '-' {
			s.t.Fatalf("%s: %s", command, reply)
		}
	}
}

func (s scene) check(command, want string) {
	s.t.Helper()
	s.Check(want, strings.Fields(command)...)
}

func (s scene) blocked() int {
	n, _ := strconv.Atoi(s.Do("INFO", "clients").InfoField("blocked_clients"))
	return n
}

// block returns a new client once it waits in a command.
func (s scene) block(command string) *redistest.Client {
	c, before := s.node.Dial(), s.blocked()
	c.Send(strings.Fields(command)...)
	redistest.Eventually(s.t, command+" to wait", func() bool { return s.blocked() > before })
	return c
}

// entries is the reply to a read of s that gives these IDs, each with the value new.
func entries(ids ...string) string {
	for i, id := range ids {
		ids[i] = `*["` + id + `" *["f" "new"]]`
	}
	return `*[*["s" *[` + strings.Join(ids, " ") + `]]]`
}

func TestAnEntryGoesToEveryReaderAndToTheFirstConsumerOfEachGroup(t *testing.T) {
	s := newScene(t)
	s.run("XGROUP CREATE s other $")
	ahead := s.block("XREAD BLOCK 0 STREAMS s 2")
	first := s.block("XREADGROUP GROUP g first BLOCK 0 STREAMS s >")
	second := s.block("XREADGROUP GROUP g second BLOCK 0 STREAMS s >")
	other := s.block("XREADGROUP GROUP other c NOACK BLOCK 0 STREAMS s >")
	reader := s.block("XREAD BLOCK 0 STREAMS missing s $ $")
	s.run("XADD s 2 f new")
	for _, c := range []*redistest.Client{first, other, reader} {
		c.Expect(entries("2-0"))
	}
	s.run("MULTI; XADD s 3 f new; XADD s 4 f new; XADD s 5 f new; XDEL s 3; EXEC")
	ahead.Expect(entries("4-0", "5-0"))
	second.Expect(entries("4-0", "5-0"))
	s.check("XPENDING s g", `*[:3 "2-0" "5-0" *[*["first" "1"] *["second" "2"]]]`)
	s.check("XPENDING s other", `*[:0 $-1 $-1 *-1]`)
}

func TestABlockedConsumerLearnsThatItsGroupIsGone(t *testing.T) {
	const noGroup = "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option"
	for commands, want := range map[string]string{
		"DEL s":                              noGroup,
		"XGROUP DESTROY s g":                 noGroup,
		"RENAME s t":                         noGroup,
		"PEXPIRE s 1":                        noGroup,
		"FLUSHALL":                           noGroup,
		"SWAPDB 0 1":                         noGroup,
		"MULTI; DEL s; XADD s 1 f old; EXEC": noGroup,
		"SET s text":                         "-WRONGTYPE Operation against a key holding the wrong kind of value",
	} {
		t.Run(commands, func(t *testing.T) {
			s := newScene(t)
			var readers, consumers []*redistest.Client
			for range 2 {
				readers = append(readers, s.block("XREAD BLOCK 0 STREAMS s $"))
				consumers = append(consumers, s.block("XREADGROUP GROUP g c BLOCK 0 STREAMS s >"))
			}
			s.run(commands)
			for _, c := range consumers {
				c.Expect(want)
			}
			s.run("DEL s; XADD s 2 f new")
			for _, c := range readers {
				c.Expect(entries("2-0"))
			}
		})
	}
}

func TestAConsumerThatHungUpTakesNothing(t *testing.T) {
	s := newScene(t)
	s.block("XREADGROUP GROUP g gone BLOCK 0 STREAMS s >").Close()
	redistest.Eventually(t, "the wait to end", func() bool { return s.blocked() == 0 })
	s.run("XADD s 2 f new")
	s.check("XREADGROUP GROUP g c STREAMS s >", entries("2-0"))
}

func TestReadsThatDoNotWait(t *testing.T) {
	s := newScene(t)
	s.check("XREAD BLOCK 1 STREAMS s $", "*-1")
	s.check("XREADGROUP GROUP g c BLOCK 1 STREAMS s >", "*-1")
	s.check("XREADGROUP GROUP g c BLOCK 0 STREAMS s 0", entries())
	s.run("MULTI; XREAD BLOCK 0 STREAMS s $; XREADGROUP GROUP g c BLOCK 0 STREAMS s >")
	s.check("EXEC", "*[*-1 *-1]")
}

func TestADeliveryAfterAWaitIsLogged(t *testing.T) {
	dir := t.TempDir()
	s := newScene(t, "dir", dir, "appendonly", "yes")
	consumer := s.block("XREADGROUP GROUP g c BLOCK 0 STREAMS s >")
	s.run("XADD s 2 f new")
	consumer.Expect(entries("2-0"))
	if err := s.node.Close(); err != nil {
		t.Fatal(err)
	}
	s.Client = nodetest.Start(t, "dir", dir, "appendonly", "yes").Dial()
	s.check("XREADGROUP GROUP g c STREAMS s >", "*-1")
	s.check("XREADGROUP GROUP g c STREAMS s 0", entries("2-0"))
}
