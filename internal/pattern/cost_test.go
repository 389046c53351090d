package pattern

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// costlyInput is a pattern, and a text that is repeated to make names that nearly match it.
type costlyInput struct{ title, pattern, text string }

func costlyInputs() []costlyInput {
	repeat := strings.Repeat
	return []costlyInput{
		{"questions", "*??????????7*", "x"},
		{"many questions", "*" + repeat("?", 500) + "[bd]*", "a"},
		{"two stars", "*a*ab*", "a"},
		{"many stars", repeat("*a", 250) + "*b*", "a"},
		{"many stars and classes", repeat("*[ac]", 100) + "*[bd]*", "a"},
		{"long literal", "*" + repeat("a", 500) + "b*", "a"},
		{"one class", "*[bd]*", "a"},
		{"class of many ranges", "*[acegikmoqsuwy02468]*", "z"},
		{"late class fails", "*" + repeat("[ac]", 120) + "[bd]*", "a"},
		{"first class fails", "*[bd]" + repeat("[ac]", 120) + "*", "a"},
		{"second class fails", "*[ac][bd]" + repeat("?", 500) + "*", "a"},
		{"question and class", "*?[bd]" + repeat("?", 500) + "*", "a"},
		{"class before a literal", "*[bd]" + repeat("a", 500) + "*", "a"},
		{"byte before a literal", "*b?" + repeat("a", 500) + "*", "a"},
		{"bytes before a literal", "*ab?" + repeat("a", 500) + "*", "a"},
		{"byte before a short literal", "*b?aa*", "a"},
		{"alternating", "*" + repeat("a?", 250) + "[cd]*", "ab"},
		{"literal at every other place", "*a[cd]" + repeat("?", 500) + "*", "ab"},
		{"classes fail in turn", "*[ac][ac]*", "ab"},
		{"bytes fail in turn", "*a?a*", "aabb"},
		{"literal fails late", "*aab*", "a"},
		{"literal fails early", "*ab" + repeat("a", 60) + "*", "a"},
		{"one long partial match", "*b" + repeat("?", 500) + "b*", "b" + repeat("a", 499)},
		{"every byte value", "*" + repeat("[^b]", 100) + "[ab][xy]*", everyByte()[1:]},
	}
}

func everyByte() string {
	var text [256]byte
	for c := range text {
		text[c] = byte(c)
	}
	return string(text[:])
}

func (c costlyInput) name(length int) string {
	return strings.Repeat(c.text, length/len(c.text)+1)[:length]
}

// KEYS uses the same matcher as PSUBSCRIBE. Each name has a few bytes changed, so that some match.
func TestLongNamesMatchAsInRedis(t *testing.T) {
	redis := redistest.Dial(t, redistest.StartRedis(t))
	random := rand.New(rand.NewPCG(7, 8))
	verdicts := map[bool]int{}
	for _, c := range costlyInputs() {
		redis.Do("FLUSHALL")
		names := make([]string, 40)
		for i := range names {
			name := []byte(c.name(500 + random.IntN(800)))
			for range random.IntN(6) {
				name[random.IntN(len(name))] = "abcdx7"[random.IntN(6)]
			}
			names[i] = string(name)
			redis.Do("SET", names[i], "")
		}
		matched := map[string]bool{}
		for _, key := range redis.Do("KEYS", c.pattern).Items {
			matched[key.Text] = true
		}
		p := Compile(c.pattern)
		for _, name := range names {
			if got := p.MatchString(name); got != matched[name] {
				t.Fatalf("%q against %q: got %t, Redis %t", c.pattern, name, got, matched[name])
			}
			verdicts[matched[name]]++
		}
	}
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

// BenchmarkBesideRedis reports the time of a match as a multiple of redis-server's for
// the same name in KEYS, by its own clock. Each side has the best of its rounds.
func BenchmarkBesideRedis(b *testing.B) {
	redis := redistest.Dial(b, redistest.StartRedis(b))
	redis.Do("CONFIG", "SET", "slowlog-log-slower-than", "0")
	for _, c := range costlyInputs() {
		for _, length := range []int{32, 600, 4 << 10, 128 << 10} {
			if length < Compile(c.pattern).width {
				continue
			}
			b.Run(fmt.Sprintf("%s/%d", c.title, length), func(b *testing.B) {
				redis.Do("FLUSHALL")
				names := make([]string, max(1, 32<<10/length))
				for i := range names {
					names[i] = c.name(length) + strconv.FormatInt(int64(i), 2)
					redis.Do("SET", names[i], "")
				}
				p, ours, theirs := Compile(c.pattern), time.Hour, time.Hour
				for b.Loop() {
					start := time.Now()
					for _, name := range names {
						p.MatchString(name)
					}
					ours = min(ours, time.Since(start))
					redis.Do("KEYS", c.pattern)
					micros, err := strconv.Atoi(redis.Do("SLOWLOG", "GET", "1").Items[0].Items[2].Text)
					if err != nil {
						b.Fatal(err)
					}
					theirs = min(theirs, time.Duration(micros)*time.Microsecond)
				}
				b.ReportMetric(float64(ours)/float64(len(names)), "ns/op")
				b.ReportMetric(float64(ours)/float64(theirs), "×redis")
			})
		}
	}
}
