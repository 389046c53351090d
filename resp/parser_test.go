package resp

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	defaultLimits = Limits{MaxBulk: 32 << 20, MaxArgs: 1 << 20, MaxInline: 64 << 10}
	smallLimits   = Limits{MaxBulk: 8, MaxArgs: 3, MaxInline: 24}
)

// outcome is what a connection's input parses to, without its empty commands.
type outcome struct {
	commands [][]string
	fault    string
}

// parseReads parses input that arrives in the given reads. It moves the
// unconsumed bytes each time, as a connection may.
func parseReads(limits Limits, reads ...string) (out outcome) {
	var parser Parser
	var buf []byte
	for _, read := range reads {
		buf = slices.Concat(buf, []byte(read))
		for {
			command, size, err := parser.Next(buf, make([][]byte, 0, 4), &limits)
			if fault, ok := errors.AsType[*ProtocolError](err); ok {
				out.fault = fault.Error()
				return out
			}
			if size == 0 {
				break
			}
			var words []string
			for _, arg := range command {
				words = append(words, string(arg))
			}
			if len(words) > 0 {
				out.commands = append(out.commands, words)
			}
			buf = buf[size:]
		}
	}
	return out
}

func checkOutcome(t *testing.T, input string, got, want outcome) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%.200q\ngot  %.200q\nwant %.200q", input, got, want)
	}
}

// checkEverySplit checks that cutting the input changes nothing.
func checkEverySplit(t *testing.T, limits Limits, input string) {
	t.Helper()
	want := parseReads(limits, input)
	var single []string
	for i := range len(input) {
		checkOutcome(t, input, parseReads(limits, input[:i], input[i:]), want)
		single = append(single, input[i:i+1])
	}
	checkOutcome(t, input, parseReads(limits, single...), want)
}

func TestSplittingInputChangesNothing(t *testing.T) {
	for _, input := range slices.Concat(oddFrames, oddLines) {
		checkEverySplit(t, defaultLimits, "PING\r\n"+input+"*1\r\n$4\r\nPING\r\n")
	}
}

func TestLimitsAndDeparturesFromRedis(t *testing.T) {
	one := func(args ...string) outcome { return outcome{commands: [][]string{args}} }
	refused := func(reason string) outcome { return outcome{fault: "Protocol error: " + reason} }
	for input, want := range map[string]outcome{
		"*3\r\n$1\r\na\r\n$0\r\n\r\n$8\r\n12345678\r\n": one("a", "", "12345678"),

		"*4\r\n":                             refused("invalid multibulk length"),
		"*1\r\n$9\r\n":                       refused("invalid bulk length"),
		"a b 12345678\n":                     one("a", "b", "12345678"),
		"a b c d\n":                          refused("invalid multibulk length"),
		"123456789\n":                        refused("invalid bulk length"),
		"a" + strings.Repeat(" ", 23) + "\n": one("a"),
		"a" + strings.Repeat(" ", 24):        refused("too big inline request"),
		"a" + strings.Repeat(" ", 24) + "\n": refused("too big inline request"),
		"a\x00b\n":                           one("a\x00b"),
		"*\x00\r\n":                          refused("invalid multibulk length"),
	} {
		checkOutcome(t, input, parseReads(smallLimits, input), want)
		checkEverySplit(t, smallLimits, input)
	}
}

// Input that was checked is spoiled before the next call. A parser that started
// over, and so took quadratic time, would notice.
func TestCheckResumesWhereItStopped(t *testing.T) {
	for _, c := range []struct{ start, spoiled string }{
		{"*3\r\n$1\r\na\r\n$1\r\nb\r\n", "*x\r\n$x\r\na\r\n$x\r\nb\r\n"},
		{"*1\r\n$1111", "*1\r\n$x\r\n1"},
		{"ECHO abc", "ECHO\nabc"},
	} {
		var parser Parser
		for _, input := range []string{c.start, c.spoiled + "$"} {
			if _, size, err := parser.Next([]byte(input), nil, &defaultLimits); size != 0 || err != nil {
				t.Errorf("%q: size %d, error %v; want it incomplete", input, size, err)
			}
		}
	}
}

func TestParsingAllocatesNothing(t *testing.T) {
	for _, input := range []string{string(publishFrame()), `PUBLISH 'a b' "\x41\n"` + "\r\n", "*2\r\n$2000000\r\nabc"} {
		buf, args := make([]byte, len(input)), make([][]byte, 3)
		allocs := testing.AllocsPerRun(100, func() {
			copy(buf, input)
			var parser Parser
			if _, _, err := parser.Next(buf, args, &defaultLimits); err != nil {
				t.Fatal(err)
			}
		})
		if allocs != 0 {
			t.Errorf("%.40q: %v allocations", input, allocs)
		}
	}
}

func FuzzFrame(f *testing.F) {
	for _, input := range oddFrames {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		input = input[:min(len(input), 200)]
		checkEverySplit(t, smallLimits, input)
		got := parseReads(defaultLimits, input)
		var canonical []byte
		for _, command := range got.commands {
			canonical = append(canonical, redistest.Encode(command...)...)
		}
		checkOutcome(t, input, parseReads(defaultLimits, string(canonical)), outcome{commands: got.commands})
	})
}

func FuzzInline(f *testing.F) {
	for _, input := range oddLines {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), 200)]
		checkEverySplit(t, defaultLimits, "a "+text+"\n")

		var hexed strings.Builder
		for _, c := range []byte(text) {
			fmt.Fprintf(&hexed, `\x%02x`, c)
		}
		escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text)
		line := `a "` + hexed.String() + `" b"` + escaped + "\"\r\n"
		checkOutcome(t, line, parseReads(defaultLimits, line), outcome{commands: [][]string{{"a", text, "b" + text}}})
	})
}

func FuzzParseInt(f *testing.F) {
	for _, text := range strings.Split("|0|-0|-|+1|01|-01| 1|1 |1_0|-7|9223372036854775807|9223372036854775808|"+
		"-9223372036854775808|-9223372036854775809|18446744073709551617", "|") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		valid := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != valid || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d, %t", text, got, ok)
		}
	})
}

func publishFrame() []byte {
	return redistest.Encode("PUBLISH", "news:sport", string(bytes.Repeat([]byte("x"), 128)))
}

func BenchmarkParsePublish(b *testing.B) {
	frame, args := publishFrame(), make([][]byte, 3)
	var parser Parser
	b.ReportAllocs()
	for b.Loop() {
		if _, size, _ := parser.Next(frame, args, &defaultLimits); size != len(frame) {
			b.Fatalf("size %d", size)
		}
	}
}
