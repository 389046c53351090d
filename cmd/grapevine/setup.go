package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/internal/redisconf"
	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

// setup is the settings, and where they came from.
type setup struct {
	node.Config
	// sources has the flag or the variable of each setting that was given in one.
	sources map[string]string
	file    redisconf.File // empty without a file
	users   []userLine     // those in force, from all sources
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
		if _, err = override(); err == nil {
			err = s.mergeUsers(flags)
		}
		return s, err
	}
	if s.file, err = redisconf.Load(path, setting.Of(&s.Config), override); err != nil {
		return s, err
	}
	if s.ConfigFile, err = filepath.Abs(path); err != nil {
		return s, fmt.Errorf("config: %w", err)
	}
	s.dropOverriddenSecrets()
	if err = s.mergeUsers(flags); err == nil {
		s.followRedis()
	}
	return s, err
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
		if other := secret.OtherForm(name); s.inFile(other) {
			_ = s.Set(other, "") // which each of them takes
			delete(s.file.Set, other)
		}
	}
}

// checkStart refuses the lines of the file that a node would take in a sense that Redis does
// not. As flags they have that sense, and commands that only ask a node need neither.
func (s setup) checkStart() error {
	if s.inFile("dir") {
		if _, err := os.Stat(s.Dir); err != nil {
			return s.locate(fmt.Errorf("dir: %w; correct the line, or create the folder to start without keys", err))
		}
	}
	if s.inFile("port") && s.Port == 0 && s.UnixSocket == "" && s.TLSPort == 0 {
		return s.locate(errors.New("port: 0 turns TCP off, which leaves clients no way in; give a port, a tls-port or a unixsocket"))
	}
	return nil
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
