package upgrade_test

import (
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func groups(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// names lists, by kind, the names that users of a version have put in scripts and programs.
func (v version) names(t *testing.T) map[string][]string {
	help := func(args ...string) string {
		out, err := exec.Command(v.binary(t), append(args, "--help")...).Output()
		must(t, err)
		return string(out)
	}
	_, commands, _ := strings.Cut(help(), "\nCommands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	names := map[string][]string{"subcommand": groups(`(?m)^  (\w+)`, commands)}
	for _, command := range names["subcommand"] {
		names["flag of "+command] = groups(`(?m)^ +(?:-\w, )?(--[\w-]+)`, help(command))
	}

	s := v.start(t)
	for _, command := range s.client.Do("COMMAND", "LIST").Items {
		names["command"] = append(names["command"], command.Text)
	}
	for pair := range slices.Chunk(s.client.Do("CONFIG", "GET", "*").Items, 2) {
		names["setting"] = append(names["setting"], pair[0].Text)
	}
	names["field of INFO"] = groups(`(?m)^(\w+):`, s.client.Do("INFO", "default", "mesh").Text)
	response, err := http.Get("http://" + s.HTTP + "/metrics")
	must(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	must(t, err)
	names["metric"] = groups(`# TYPE (grapevine_\w+ \w+)`, string(metrics))
	return names
}

func TestEveryReleasedCommandFlagAndFigureExists(t *testing.T) {
	t.Parallel()
	today := present.names(t)
	for kind, names := range released.names(t) {
		if len(names) < 5 {
			t.Errorf("%s: found only %q in the release", kind, names)
		}
		for _, name := range names {
			if !slices.Contains(today[kind], name) {
				t.Errorf("%s: %s is gone", kind, name)
			}
		}
	}
}
