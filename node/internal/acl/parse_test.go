package acl

import (
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/pattern"
)

func testEditor() Editor {
	c := new(Catalog)
	c.Add("get", Read|Fast)
	c.Add("select", Connection|Fast)
	c.Add("config", Slow)
	c.Add("config|get", Admin|Slow)
	return Editor{Catalog: c}
}

const sample = "user App on >Pa#ss ~K* &c +get -config|get (%R~x +@read)\nuser default off\n"

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	want, err := testEditor().ParseFile("f", []byte(sample))
	if err != nil || !want["App"].Admits([]byte("Pa#ss")) {
		t.Fatalf("got %v, %v", want, err)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(sample, "\n", "\r"),
		"byte order mark": "\ufeff" + sample,
		"tabs":            "\t" + strings.ReplaceAll(sample, " ", "\t "),
		"no last newline": strings.TrimSpace(sample),
		"comments":        "# users\n\n  #of the app\n" + sample,
		"letter case":     strings.NewReplacer("user", "USER", "on ", "On ", "get", "GET", "%R", "%r", "read", "Read", "off", "OFF").Replace(sample),
	} {
		if got, err := testEditor().ParseFile("f", []byte(text)); err != nil || !slices.Equal(got.Lines(), want.Lines()) {
			t.Errorf("%s: got %q, %v", name, got.Lines(), err)
		}
	}
}

func TestAnErrorNamesTheLineAndNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		"user a\r\n\r\nuser b hush":    `f:3: user "b", word 1 after the name: Syntax error`,
		"user a >hush +hush":           `f:1: user "a", word 2 after the name: Unknown command`,
		"user a >x -hush":              `f:1: user "a", word 2 after the name: Unknown command`,
		"user a >hush ~k +gett":        `f:1: user "a", rule "+gett": Unknown command`,
		"user a on <hush":              `f:1: user "a", word 2 after the name: The password you are trying to remove`,
		"user a (>hush +get":           `f:1: user "a", word 1 after the name: Unmatched parenthesis`,
		"user a on\u00a0>hush":         `f:1: user "a", word 1 after the name: Syntax error; the line has a no-break space`,
		"user a (+gett >hush)":         `f:1: user "a", word 1 after the name: Unknown command`,
		"user >hush":                   "f:1: a user needs a name",
		"requirepass hush":             `f:1: a line must start with "user"`,
		"\xff\xfeu\x00s\x00e\x00r\x00": "f is binary or UTF-16",
	} {
		if _, err := testEditor().ParseFile("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzWhatIsSavedLoadsAlike(f *testing.F) {
	f.Add(sample)
	f.Add("user a %R~* %W~* ~b (%RW~*)")
	f.Add("user a +@all -@slow +select|0 +debug|sleep %W~ & nopass ( allkeys ) clearselectors ()")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := testEditor().ParseFile("f", []byte(text))
		if err != nil {
			return
		}
		// Under another acl-pubsub-default too.
		editor := testEditor()
		editor.AllChannels = true
		again, err := editor.ParseFile("f", []byte(strings.Join(first.Lines(), "\n")))
		if err != nil || !slices.Equal(again.Lines(), first.Lines()) {
			t.Fatalf("%q became %q, %v", first.Lines(), again.Lines(), err)
		}
		for name, rules := range first {
			for i, s := range rules.selectors {
				if other := again[name].selectors[i]; s.commands != other.commands || !slices.Equal(s.firstArguments, other.firstArguments) {
					t.Fatalf("%q permits other commands when it is read again", first.Lines())
				}
			}
		}
	})
}

func FuzzAGlobMatchesAsItsPattern(f *testing.F) {
	for _, text := range []string{"", "*", "a", "a*", "a*b", "a?", "a\\*", "a**", "a\x00", "abcdefgh", "abcdefgh*", "abcdefghi*", "abcdefghx*"} {
		f.Add(text, "")
		f.Add(text, "a")
		f.Add(text, "ab")
		f.Add(text, "abcdefgh")
		f.Add(text, "abcdefghij")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if g := newGlob(text); g.matches([]byte(name), headOf([]byte(name))) != pattern.Compile(text).MatchString(name) {
			t.Errorf("%q and %q", text, name)
		}
	})
}
