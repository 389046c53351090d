package main

import "github.com/grapevine-pubsub/grapevine/node"

// setup is the settings, and where they came from.
type setup struct {
	node.Config
	// sources has the flag or the variable of each setting that was given.
	sources map[string]string
}

func (s setup) given(name string) bool { return s.sources[name] != "" }

func loadSetup(flags settingFlags, _ string) (s setup, err error) {
	s.Config = node.DefaultConfig()
	s.sources, err = flags.apply(&s.Config)
	return s, err
}
