package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/node"
)

// rank orders the sources of a setting. The higher wins.
type rank int

const (
	fromFile rank = iota
	fromVariable
	fromFlag
)

// rankOf takes an entry of setup.sources.
func rankOf(source string) rank {
	switch {
	case source == "":
		return fromFile
	case strings.HasPrefix(source, "--"):
		return fromFlag
	}
	return fromVariable
}

// userLine is a user's name and rules.
type userLine struct {
	text  string
	where string // a flag, a variable, or a file and a line
	rank  rank
}

func (u userLine) name() string { return strings.Fields(u.text)[0] }

// mergeUsers adds the users of the variable and of the flags to those of the file. Each replaces
// only the user of its name, since losing a line such as "default off" would open the node.
func (s *setup) mergeUsers(flags settingFlags) error {
	for i, text := range s.Users {
		s.users = append(s.users, userLine{text, s.file.Set["user"][i].String(), fromFile})
	}
	s.addUsers("GRAPEVINE_USER", environment("GRAPEVINE_USER"))
	s.addUsers("--user", flags.given("user"))
	s.Users = nil
	for _, u := range s.users {
		s.Users = append(s.Users, u.text)
	}
	if err := s.checkUserLines(); err != nil {
		return err
	}
	if i := s.defaultUser(); i >= 0 && s.users[i].rank < s.passwordRank() {
		// A node reports a file that cannot be read, and health does not need it.
		if password, _ := secret.Read("requirepass", s.RequirePass, s.RequirePassFile); password != "" {
			s.Users[i] += fmt.Sprintf(" resetpass #%x", sha256.Sum256([]byte(password)))
		}
	}
	return nil
}

func (s *setup) addUsers(source string, texts []string) {
	for text := range strings.Lines(strings.Join(texts, "\n")) {
		if u := (userLine{strings.TrimSpace(text), source, rankOf(source)}); u.text != "" {
			s.users = slices.DeleteFunc(s.users, func(old userLine) bool { return old.rank < u.rank && old.name() == u.name() })
			s.users, s.sources["user"] = append(s.users, u), source
		}
	}
}

// defaultUser returns the index of the line that defines default, or -1.
func (s setup) defaultUser() int {
	return slices.IndexFunc(s.users, func(u userLine) bool { return u.name() == "default" })
}

func (s setup) passwordRank() rank {
	if s.RequirePassFile != "" {
		return rankOf(s.sources["requirepass-file"])
	}
	return rankOf(s.sources["requirepass"])
}

// checkUserLines names the first user line that a node would refuse, if the file has any.
func (s setup) checkUserLines() error {
	if !s.inFile("user") {
		return nil
	}
	check := func(lines []string) string {
		alone := node.DefaultConfig()
		alone.Users = lines
		return fmt.Sprint(alone.Check())
	}
	// The defaults can fail for reasons of their own, such as a working directory that is not readable.
	without := check(nil)
	if check(s.Users) == without {
		return nil
	}
	bad := sort.Search(len(s.Users), func(i int) bool { return check(s.Users[:i+1]) != without })
	return fmt.Errorf("%s: %s", s.users[bad].where, check(s.Users[:bad+1]))
}

var definesDefault = regexp.MustCompile(`(?m)(^|\r)[\s\x{feff}]*(?i:user)[ \t]+default(\s|$)`)

// passwordLosesTo says where default is defined, if that definition wins over a given password.
func (s setup) passwordLosesTo() string {
	if s.RequirePass == "" && s.RequirePassFile == "" {
		return ""
	}
	if i := s.defaultUser(); i >= 0 && s.users[i].rank >= s.passwordRank() {
		return s.users[i].where
	}
	if content, err := os.ReadFile(s.ACLFile); err == nil && definesDefault.Match(content) {
		return s.ACLFile
	}
	return ""
}

// userToAskAs returns the name in a --user that has no rules, which is how redis-cli names a login.
func (s setup) userToAskAs() string {
	for _, u := range slices.Backward(s.users) {
		if u.rank == fromFlag && u.text == u.name() {
			return u.text
		}
	}
	return ""
}
