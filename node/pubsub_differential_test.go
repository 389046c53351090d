package node_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// stepEnd is unsubscribed from to mark the end of a step's frames. Unlike PING,
// that is answered in every mode, CLIENT REPLY OFF included.
const stepEnd = "end-of-step"

// twinConn is the same client twice: on a node of the cluster, and on Redis.
type twinConn struct {
	node       *nodetest.Node
	ours, real *redistest.Client
}

func TestClusterSendsTheFramesOfOneRedis(t *testing.T) {
	t.Parallel()
	redis, nodes := redistest.StartRedis(t), nodetest.Cluster(t, 3)
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			script := pubsubScript{rand: rand.New(rand.NewPCG(seed, 0))}
			twins := make([]twinConn, 7)
			connect := func(i int) {
				n := nodes[i%len(nodes)]
				twins[i] = twinConn{n, redistest.Dial(t, n.Addr()), redistest.Dial(t, redis)}
			}
			for i := range twins {
				connect(i)
			}
			var history []string
			compare := func(i int, ours, real []redistest.Frame) {
				if got, want := canonicalFrames(ours), canonicalFrames(real); !slices.Equal(got, want) {
					t.Fatalf("connection %d\ngot  %s\nwant %s\nafter\n%s", i, got, want, strings.Join(history[max(0, len(history)-25):], "\n"))
				}
			}
			hangUp := func(i int, input []byte) {
				compare(i, framesUntilClosed(t, twins[i].ours, input), framesUntilClosed(t, twins[i].real, input))
				// Interest travels in order, so peers now know of the disconnect too.
				barrier := redistest.Dial(t, twins[i].node.Addr())
				barrier.Do("SSUBSCRIBE", stepEnd)
				barrier.Do("SUNSUBSCRIBE", stepEnd)
				barrier.Close()
			}

			for range 500 {
				i := script.rand.IntN(len(twins))
				input, effect := script.step()
				history = append(history, fmt.Sprintf("%d> %.200q", i, input))
				if effect == stepCloses {
					hangUp(i, input)
					connect(i)
					continue
				}
				compare(i, framesOfStep(twins[i].ours, input), framesOfStep(twins[i].real, input))
				if effect == stepPublishes {
					framesOfStep(twins[i].ours, redistest.Encode("WAIT", "2", "0"))
					for j, other := range twins {
						compare(j, framesOfStep(other.ours, nil), framesOfStep(other.real, nil))
					}
				}
			}
			for i := range twins {
				hangUp(i, nil)
			}
		})
	}
}

// framesOfStep sends input and returns all that the connection is sent until it has run.
func framesOfStep(c *redistest.Client, input []byte) (frames []redistest.Frame) {
	c.SendRaw(slices.Concat(input, redistest.Encode("UNSUBSCRIBE", stepEnd)))
	for {
		f := c.Next()
		if frames = append(frames, f); len(f.Items) == 3 && f.Items[1].Text == stepEnd {
			return frames
		}
	}
}

// framesUntilClosed sends the last input of a connection and reads to the end.
func framesUntilClosed(t *testing.T, c *redistest.Client, input []byte) (frames []redistest.Frame) {
	t.Helper()
	c.SendRaw(input)
	_ = c.Socket.(*net.TCPConn).CloseWrite() // fails if the server was quicker
	for f, err := c.Read(); err == nil; f, err = c.Read() {
		frames = append(frames, f)
	}
	c.ExpectClosed()
	return frames
}

// canonicalFrames removes what may differ: the orders of Redis's hash tables,
// HELLO's version and id, and whether a message to oneself precedes the reply.
func canonicalFrames(frames []redistest.Frame) []string {
	var replies, messages, left []redistest.Frame
	for _, f := range frames {
		switch {
		case len(f.Items) == 0:
		case strings.HasSuffix(f.Items[0].Text, "message"):
			messages = append(messages, f)
			continue
		case strings.HasSuffix(f.Items[0].Text, "unsubscribe"):
			left, f.Items[1] = append(left, f.Items[1]), redistest.Frame{Type: '$'}
		case f.Items[0].Text == "server":
			f.Items[3].Text, f.Items[7].Text = "", ""
		case !slices.ContainsFunc(f.Items, func(item redistest.Frame) bool { return item.Type != '$' }) && f.Items[0].Text != "pong":
			slices.SortFunc(f.Items, compareFrameTexts)
		}
		replies = append(replies, f)
	}
	// Payloads are unique, so a run with one payload is one message and its patterns.
	for rest := messages; len(rest) > 0; {
		n := 1
		for n < len(rest) && len(rest[0].Items) == 4 && len(rest[n].Items) == 4 && rest[n].Items[3].Text == rest[0].Items[3].Text {
			n++
		}
		slices.SortFunc(rest[:n], compareFrameTexts)
		rest = rest[n:]
	}
	slices.SortFunc(left, compareFrameTexts)
	var texts []string
	for _, f := range slices.Concat(replies, messages, left) {
		texts = append(texts, f.String())
	}
	return texts
}

func compareFrameTexts(a, b redistest.Frame) int { return cmp.Compare(a.String(), b.String()) }

type stepEffect int

const (
	stepIsQuiet stepEffect = iota
	stepPublishes
	stepCloses
)

// pubsubScript makes up what clients send.
type pubsubScript struct {
	rand     *rand.Rand
	messages int
}

var (
	scriptChannels = []string{"a", "b", "ab", "news.1", "news.2", "", "a b", "\x00\xff\r\n", "*"}
	scriptPatterns = []string{"*", "a*", "*b", "?", "news.[12]", "news.[^1]", `\*`, "", "a", "[b-a]*", "*\xff*", "{a,b}"}
	scriptOddities = [][]string{
		{"PING"}, {"PING", "hi"}, {"PING", ""}, {"PING", "a", "b"}, {"ECHO", "\x00"}, {"ECHO"}, {"PUBLISH", "a"}, {"SPUBLISH", "a", "b", "c"},
		{"SUBSCRIBE"}, {"PSUBSCRIBE"}, {"SSUBSCRIBE"}, {"PUBSUB"}, {"PUBSUB", "nope"}, {"PUBSUB", "NUMPAT", "a"}, {"PUBSUB", "CHANNELS", "a", "b"},
		{"NOPE"}, {"nope", "a", "b\r\nc"}, {""}, {"RESET", "now"}, {"HELLO", "4"}, {"HELLO"}, {"CLIENT", "REPLY", "maybe"}, {"CLIENT", "GETNAME"},
		{"CLIENT", "SETNAME", "twin"}, {"CLIENT", "REPLY", "OFF"}, {"CLIENT", "REPLY", "ON"}, {"CLIENT", "REPLY", "ON"}, {"CLIENT", "REPLY", "SKIP"},
	}
)

func (s *pubsubScript) pick(choices ...string) string { return choices[s.rand.IntN(len(choices))] }

// withNames adds at least the given number of names to a command.
func (s *pubsubScript) withNames(least int, names []string, command ...string) []byte {
	for range least + s.rand.IntN(3) {
		command = append(command, s.pick(names...))
	}
	return s.encode(command...)
}

// encode varies the letter case of the name, and sends some commands inline.
func (s *pubsubScript) encode(args ...string) []byte {
	args = append([]string{s.pick(args[0], strings.ToLower(args[0]))}, args[1:]...)
	if s.rand.IntN(5) > 0 {
		return redistest.Encode(args...)
	}
	for i, arg := range args {
		if quoted := strconv.Quote(arg); arg == "" || strings.ContainsAny(quoted, ` \`) {
			args[i] = quoted
		}
	}
	return []byte(strings.Join(args, s.pick(" ", " \t ")) + s.pick("\r\n", "\n", "\r\n\r\n"))
}

func (s *pubsubScript) step() (input []byte, effect stepEffect) {
	if s.rand.IntN(12) == 0 {
		input = s.encode("CLIENT", "REPLY", "SKIP")
	}
	prefix, names := s.pick("", "P", "S"), scriptChannels
	if prefix == "P" {
		names = scriptPatterns
	}
	var command []byte
	switch roll := s.rand.IntN(100); {
	case roll < 30:
		for range 1 + s.rand.IntN(6) {
			s.messages++
			payload := strconv.Itoa(s.messages) + s.pick("", "", "\r\n\x00", strings.Repeat("x", 700))
			input = append(input, s.encode(s.pick("PUBLISH", "PUBLISH", "SPUBLISH"), s.pick(scriptChannels...), payload)...)
		}
		effect = stepPublishes
	case roll < 48:
		command = s.withNames(1, names, prefix+"SUBSCRIBE")
	case roll < 58:
		command = s.withNames(0, names, prefix+"UNSUBSCRIBE")
	case roll < 63:
		command = s.withNames(0, scriptChannels, "PUBSUB", s.pick("NUMSUB", "shardnumsub"))
	case roll < 68:
		command = s.encode([]string{"PUBSUB", s.pick("channels", "SHARDCHANNELS"), s.pick(scriptPatterns...)}[:2+s.rand.IntN(2)]...)
	case roll < 70:
		command = s.encode("PUBSUB", "NUMPAT")
	case roll < 80:
		command = s.encode("HELLO", s.pick("2", "3", "3", "3"))
	case roll < 83:
		command = s.encode("RESET")
	case roll < 85:
		command, effect = []byte(s.pick("QUIT\r\nPING\r\n", "PING\r\n", "PING\r\n*1\r\n:1\r\n", "\"open\r\n")), stepCloses
	default:
		command = s.encode(scriptOddities[s.rand.IntN(len(scriptOddities))]...)
	}
	return append(input, command...), effect
}
