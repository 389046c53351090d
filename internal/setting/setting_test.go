package setting_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

type colour string

func (c *colour) UnmarshalText(text []byte) error { return setting.OneOf(c, text, "red", "green") }

type sample struct {
	Untagged int
	Text     string        `setting:"text" default:"d" help:"h" group:"g" placeholder:"P" live:"yes"`
	Password string        `setting:"password" verbatim:"yes" secret:"yes"`
	List     []string      `setting:"list"`
	Flag     bool          `setting:"flag"`
	Count    int           `setting:"count" max:"10"`
	Wait     time.Duration `setting:"wait" min:"1s" max:"1h"`
	Colour   colour        `setting:"colour"`
	Rules    []string      `setting:"rule" lines:"yes"`
	Offset   int64         `setting:"offset" min:"-1"`
	Shares   []float64     `setting:"shares" max:"100"`
}

func filled() sample {
	return sample{1, "t", "p", []string{"l"}, true, 5, time.Minute, "red", []string{"r"}, 3, []float64{1}}
}

func find(target *sample, name string) setting.Setting {
	all := setting.Of(target)
	return all[slices.IndexFunc(all, func(s setting.Setting) bool { return s.Name == name })]
}

func TestTagsDescribeTheSettings(t *testing.T) {
	all := setting.Of(new(sample))
	if len(all) != 10 {
		t.Fatalf("%d settings, want the 10 tagged fields", len(all))
	}
	if s := all[0]; s.Name+s.Default+s.Help+s.Group+s.Placeholder != "textdhgP" || !s.Live || s.Secret {
		t.Errorf("got %+v", s)
	}
	if s := all[1]; s.Live || !s.Secret {
		t.Errorf("got %+v", s)
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"text", " Two words\r\n", "Two words"},
		{"password", " spaces count ", " spaces count "},
		{"list", "a, b,,c\r\nd\n", "a,b,c,d"},
		{"list", " ", ""},
		{"flag", "No\n", "no"},
		{"flag", "FALSE", "no"},
		{"flag", " yes", "yes"},
		{"count", " 10 ", "10"},
		{"count", "0", "0"},
		{"wait", "1 S", "1s"},
		{"wait", "1m 30s", "1m30s"},
		{"colour", "GREEN\n", "green"},
		{"rule", " a, b \r\n\r\nc d\n", "a, b\nc d"},
		{"offset", "-1", "-1"},
		{"shares", "50, 99.0\t99.9", "50 99 99.9"},
		{"shares", "", ""},
	} {
		target := filled()
		if err := find(&target, c.name).Set(c.text); err != nil {
			t.Errorf("%s %q: %v", c.name, c.text, err)
		}
		if got := find(&target, c.name).String(); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.name, c.text, got, c.want)
		}
	}
}

func TestBadValueIsNamedAndChangesNothing(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"flag", "maybe", "argument must be 'yes' or 'no'"},
		{"count", "", "argument couldn't be parsed into an integer"},
		{"count", "99999999999999999999", "argument couldn't be parsed into an integer"},
		{"count", "11", "argument must be between 0 and 10 inclusive"},
		{"count", "-1", "argument must be between 0 and 10 inclusive"},
		{"wait", "5", "argument must be a duration with its unit, such as 500ms, 2s or 5m"},
		{"wait", "999ms", "argument must be between 1s and 1h0m0s inclusive"},
		{"offset", "-2", "argument must be between -1 and 9223372036854775807 inclusive"},
		{"shares", "50 many", "argument(s) must be decimal numbers"},
		{"shares", "NaN", "argument(s) must be decimal numbers"},
		{"shares", "50 100.1", "argument(s) must be between 0 and 100 inclusive"},
		{"shares", "-1", "argument(s) must be between 0 and 100 inclusive"},
		{"colour", "blue", "argument(s) must be one of the following: red, green"},
	} {
		target := filled()
		if err := find(&target, c.name).Set(c.text); err == nil || err.Error() != c.want {
			t.Errorf("%s %q: got %v, want %s", c.name, c.text, err, c.want)
		}
		if !reflect.DeepEqual(target, filled()) {
			t.Errorf("%s %q left %+v", c.name, c.text, target)
		}
	}
}

func TestEachFlagOrLineIsOneEntry(t *testing.T) {
	target := filled()
	rule := find(&target, "rule")
	if _, err := rule.SetAll([]string{"a on >x,y", "b off\nc on"}); err != nil {
		t.Fatal(err)
	}
	if want := []string{"a on >x,y", "b off", "c on"}; !slices.Equal(target.Rules, want) || !rule.Secret {
		t.Errorf("got %q, and Secret is %v", target.Rules, rule.Secret)
	}
}

func FuzzShownValueReadsBack(f *testing.F) {
	for _, text := range []string{"yes", "7", "1.5 m", "a,b c", "Red", "\xff ,"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target := filled()
		for _, s := range setting.Of(&target) {
			_ = s.Set(text) // a refusal leaves a valid value too
			if shown := s.String(); s.Set(shown) != nil || s.String() != shown {
				t.Errorf("%s: %q does not read back", s.Name, shown)
			}
		}
	})
}
