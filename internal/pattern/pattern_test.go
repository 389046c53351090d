package pattern

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var oddPatterns = []string{
	"", "*", "**", "?", "??", "*?*", "a", "a*", "*a", "a*a", "*a*ab*", "*[0-9]", "{a,b}", "[^a]", "[!a]", "[a-cx-z]",
	"[z-a]", "[ab", "[a-]", "[a-]b]", `\`, `a\`, `\*`, `[\`, "[_a-c]", `[\-a]`, `[a\]]`, "[]", "[^]", "[", "[^", "[]a]",
	"[!-#]", "[^!]", "[^-]", "[*]", "é", "?\xa9", "[é]", "[\x80-\xff]", "[a-\xff]", "[\x00-\xff]", "[\x7f-\x80]",
	"*a" + strings.Repeat("?", 20) + "b*",
}

var oddNames = []string{
	"", "a", "b", "y", "aa", "aab", "a7", "-", "!", `"`, "]", "[", "^", "_", "*", `\`, `a\`, "{a,b}", "é", "Ā",
	"\xe9", "\xc3", "\xff", "\x00", strings.Repeat("a", 30) + "b",
}

func randomText(random *rand.Rand, alphabet string, maxLength int) string {
	text := make([]byte, random.IntN(maxLength+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestMatchesAsRedisDoes(t *testing.T) {
	addr := redistest.StartRedis(t)
	subscriber, publisher := redistest.Dial(t, addr), redistest.Dial(t, addr)
	patterns, names := slices.Clone(oddPatterns), slices.Clone(oddNames)
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		patterns = append(patterns, randomText(random, "***??[[[]]^--\\!{,aab\x00\xc3\xa9", 8))
	}
	for range 150 {
		names = append(names, randomText(random, "aaab[]^-\\!,*\x00\xc3\xa9\xff", 4))
	}
	if runtime.GOARCH != "amd64" {
		// Redis's order for bytes over 0x7f in a range depends on the processor.
		patterns = slices.DeleteFunc(patterns, func(p string) bool {
			return strings.Contains(p, "-") && slices.Max([]byte(p)) > 0x7f
		})
	}
	compiled := map[string]*Pattern{}
	for _, pattern := range patterns {
		subscriber.Do("PSUBSCRIBE", pattern)
		compiled[pattern] = Compile(pattern)
	}
	for _, name := range names {
		publisher.Do("PUBLISH", name, "")
		delivered := map[string]bool{}
		for frame := subscriber.Do("PING"); frame.Items[0].Text != "pong"; frame = subscriber.Next() {
			delivered[frame.Items[1].Text] = true
		}
		for pattern, p := range compiled {
			got, reference := p.Match([]byte(name)), referenceMatch(pattern, name)
			if want := delivered[pattern]; got != want || reference != want {
				t.Fatalf("%q against %q: got %t, reference %t, Redis %t", pattern, name, got, reference, want)
			}
		}
	}
}

func checkMatch(t *testing.T, p *Pattern, pattern, name string) bool {
	t.Helper()
	got := p.MatchString(name)
	if got != referenceMatch(pattern, name) {
		t.Fatalf("%q against %q: got %t", pattern, name, got)
	}
	return got
}

func TestEveryByteSurvivesTranslation(t *testing.T) {
	for c := range 256 {
		for _, form := range []string{`\%s`, `[\%s]`, `[^\%s]`, `[\%sz]`, `[^\%sz]`, "[%s-z]", "[^%s-z]", "[ -%s]"} {
			pattern := fmt.Sprintf(form, []byte{byte(c)})
			p := Compile(pattern)
			for name := range 256 {
				checkMatch(t, p, pattern, string([]byte{byte(name)}))
			}
		}
	}
}

func TestWideRunsAreFound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	verdicts := map[bool]int{}
	for range 300 {
		// The pattern is the name with some bytes blurred, so near misses are common.
		name := randomText(random, "aaaab\xff", 250)
		pattern := "*"
		for i := random.IntN(10); i < len(name)-3; i++ {
			switch n := random.IntN(200); {
			case n < 2:
				pattern += "*"
			case n < 40:
				pattern += "?"
			case n < 60:
				pattern += "[^c]"
			case n < 61:
				pattern += "[b\xff]"
			default:
				pattern += name[i : i+1]
			}
		}
		p := Compile(pattern + "*")
		verdicts[checkMatch(t, p, pattern+"*", name)]++
		checkMatch(t, p, pattern+"*", name[len(name)/2:]+name[:len(name)/2])
	}
	if verdicts[true] < 50 || verdicts[false] < 50 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

// The names are long and nearly uniform, so that most places are near misses and the scanner takes over.
func TestRunsAreFoundAmongNearMisses(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	verdicts := map[bool]int{}
	for range 200 {
		pattern := "*"
		for range 1 << random.IntN(9) {
			pattern += []string{"a", "a", "?", "[ac]", "[^b]"}[random.IntN(5)]
		}
		pattern += []string{"b*", "[bd]*", "[bd]?*b*"}[random.IntN(3)]
		name := []byte(strings.Repeat("a", 1500))
		for range random.IntN(5) {
			name[random.IntN(len(name))] = "bcd"[random.IntN(3)]
		}
		verdicts[checkMatch(t, Compile(pattern), pattern, string(name))]++
	}
	if verdicts[true] < 40 || verdicts[false] < 40 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

func TestLongLiteralsAndWildcardsMatch(t *testing.T) {
	for _, width := range []int{254, 255, 256, 511} {
		text := strings.Repeat("a", width)
		for _, pattern := range []string{text, text + "*", "*" + text, "*" + text + "*", "*" + strings.Repeat("?", width) + "b*"} {
			for _, name := range []string{text, text[1:], text + "b", "b" + text, text[1:] + "b"} {
				checkMatch(t, Compile(pattern), pattern, name)
			}
		}
		if o := OutlineOf(text + "*" + text); o.Prefix != text || o.Suffix != text {
			t.Errorf("literals of %d bytes give an outline with %d and %d", width, len(o.Prefix), len(o.Suffix))
		}
	}
}

func TestMatchingIsLinearInTheName(t *testing.T) {
	repeat := strings.Repeat
	for _, pattern := range []string{
		"*a*ab*", "*??????????7*", "*" + repeat("[ac]", 120) + "[bd]*", "*" + repeat("a?", 250) + "[bd]*", "*" + repeat("[^b]", 120) + "*c*",
	} {
		for _, name := range []string{repeat("a", 1<<20), repeat(repeat("a", 119)+"b", 1<<13)} {
			if _, work := Compile(pattern).match(name); work > 12*len(name) {
				t.Errorf("%q takes work %d on %d bytes", pattern, work, len(name))
			}
		}
	}
}

func TestACompiledPatternIsAboutTheSizeOfItsSource(t *testing.T) {
	for _, part := range []string{"a", "?", "*a", "?a", "[^a]", "[\x01-\x7f]", "[\x90-\x70]", "[acegikmoqsuwy]", "[^acegikmoqsuwy]"} {
		pattern := strings.Repeat(part, 512/len(part))
		if size := len(Compile(pattern).code); size > 3*len(pattern) {
			t.Errorf("%d bytes of %q compile to %d", len(pattern), part, size)
		}
	}
}

func TestMatchAllocatesNothing(t *testing.T) {
	for _, pattern := range oddPatterns {
		p := Compile(pattern)
		for _, text := range append(slices.Clone(oddNames), strings.Repeat("a\xff", 100)) {
			name := []byte(text)
			if allocs := testing.AllocsPerRun(5, func() { p.Match(name) }); allocs != 0 {
				t.Fatalf("%q against %q: %v allocations", pattern, name, allocs)
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	for i, pattern := range oddPatterns {
		f.Add(pattern, oddNames[i%len(oddNames)])
	}
	for _, c := range costlyInputs() {
		f.Add(c.pattern, c.name(700))
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		pattern, name = pattern[:min(len(pattern), 512)], name[:min(len(name), 1024)]
		checkMatch(t, Compile(pattern), pattern, name)
	})
}

func BenchmarkMatch(b *testing.B) {
	repeat := strings.Repeat
	for _, c := range []struct{ title, pattern, name string }{
		{"prefix", "user:7:*", "user:7:inbox"},
		{"infix", "user:*:in*x", "user:7:inbox"},
		{"class after star", "*[0-9]", "user:inbox:1234567"},
		{"two stars 64KB", "*a*ab*", repeat("a", 64<<10)},
		{"two stars 1MB", "*a*ab*", repeat("a", 1<<20)},
		{"questions 1KB", "*" + repeat("?", 509) + "b*", repeat("a", 1<<10)},
		{"questions 4KB", "*" + repeat("?", 509) + "b*", repeat("a", 4<<10)},
		{"many stars 4KB", repeat("*a", 254) + "*b*", repeat("a", 4<<10)},
		{"long literal 4KB", "*" + repeat("a", 509) + "b*", repeat("a", 4<<10)},
		{"classes 4KB", "*" + repeat("[ac\xff]", 15) + "b*", repeat("\xff", 4<<10)},
		{"classes 64KB", "*" + repeat("[ac\xff]", 15) + "b*", repeat("\xff", 64<<10)},
	} {
		b.Run(c.title, func(b *testing.B) {
			p, name := Compile(c.pattern), []byte(c.name)
			b.ReportAllocs()
			for b.Loop() {
				p.Match(name)
			}
		})
	}
}
