package report

import (
	"errors"
	"strings"
	"testing"
)

func TestTargetsNameWhatIsMissed(t *testing.T) {
	targets := Targets{Outcomes: []Outcome{
		Judge(Case{"met", []Figure{{Name: "ratio", Unit: Times, Value: 3, Least: 3}, {Name: "frames", Value: 1, Limit: 1}}}, nil),
		Judge(Case{"missed", []Figure{{Name: "ratio", Unit: Times, Value: 2.9, Least: 3}, {Name: "frames", Value: 2, Limit: 1}}}, nil),
		Judge(Case{Name: "broken"}, errors.New("a message was lost")),
	}}
	text := targets.Markdown()
	for _, want := range []string{"| pass ", "ratio 2.90× (at least 3.00×)", "| FAIL: ratio; frames ", "| FAIL: a message was lost "} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
