package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/redisconf"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

// setup is the settings, and where they came from.
type setup struct {
	node.Config
	// sources has the flag or the variable of each setting that was given in one.
	sources map[string]string
	file    redisconf.File // empty without a file
	// notes tell what the file does here that whoever wrote it for Redis may not expect.
	notes  []string
	ownLog *zap.Logger // for the lines of the program itself; set by startLog
}

// loadSetup applies the file, if there is one, and over it the environment and the flags.
func loadSetup(flags settingFlags, path string) (s setup, err error) {
	s.Config = node.DefaultConfig()
	override := func() (names []string, err error) {
		s.sources, err = flags.apply(&s.Config)
		return slices.Collect(maps.Keys(s.sources)), err
	}
	if path = strings.TrimSpace(path); path == "" {
		_, err = override()
		return s, err
	}
	if s.file, err = redisconf.Load(path, setting.Of(&s.Config), override); err != nil {
		return s, err
	}
	if s.ConfigFile, err = filepath.Abs(path); err != nil {
		return s, fmt.Errorf("config: %w", err)
	}
	s.dropOverriddenSecrets()
	s.followRedis()
	return s, s.checkUserLines()
}

// given reports whether any of the settings has a value from a flag, a variable or the file.
func (s setup) given(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.sources[name] != "" || s.inFile(name) })
}

func (s setup) inFile(name string) bool { return s.file.Set[name] != nil }

// dropOverriddenSecrets lets a flag or a variable win over the file when one has
// the secret itself and the other its NAME-file.
func (s *setup) dropOverriddenSecrets() {
	for name := range s.sources {
		other, isFile := strings.CutSuffix(name, "-file")
		if !isFile {
			other += "-file"
		}
		if s.inFile(other) {
			_ = s.Set(other, "") // which each of them takes
			delete(s.file.Set, other)
		}
	}
}

// checkUserLines names the first user line of the file that a node would refuse.
func (s setup) checkUserLines() error {
	users, _ := setting.Find(setting.Of(&s.Config), "user")
	places := s.file.Set["user"]
	if len(places) == 0 {
		return nil
	}
	lines := strings.Split(users.String(), "\n")
	check := func(lines []string) string {
		alone := node.DefaultConfig()
		_ = alone.Set("user", strings.Join(lines, "\n")) // the rules are read by Check
		return fmt.Sprint(alone.Check())
	}
	// The defaults can fail for reasons of their own, such as a working directory that is not readable.
	without := check(nil)
	if check(lines) == without {
		return nil
	}
	bad := sort.Search(len(lines), func(i int) bool { return check(lines[:i+1]) != without })
	return fmt.Errorf("%s: %s", places[bad], check(lines[:bad+1]))
}

// locate puts the file and the line before an error that begins with the name of a setting from there.
func (s setup) locate(err error) error {
	if err == nil {
		return nil
	}
	name, _, _ := strings.Cut(err.Error(), " ")
	if places := s.file.Set[strings.TrimSuffix(name, ":")]; len(places) == 1 {
		return fmt.Errorf("%s: %w", places[0], err)
	}
	return err
}
