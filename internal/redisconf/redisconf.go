// Package redisconf reads a file in the format of redis.conf into settings.
//
// Errors give the file and the line but never a value, which may be a password.
package redisconf

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/secret"
	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

// File is what became of a file's directives.
type File struct {
	// Set has the lines that gave each setting its value, unless something overrides them.
	Set map[string][]Place
	// Ignored names the directives that mean nothing here, once each and in order.
	Ignored []string
}

// Load applies a file to the settings. Then it calls override, which applies what
// wins over the file, and returns the names of the settings that it has changed.
func Load(path string, settings []setting.Setting, override func() (names []string, err error)) (File, error) {
	var r reader
	if err := r.read(path); err != nil {
		return File{}, fmt.Errorf("config: %w", err)
	}
	l := loader{File: File{Set: map[string][]Place{}}, settings: settings, lists: map[string][]string{}, problems: r.problems}
	for _, d := range r.directives {
		if !l.problems.full() {
			l.take(d)
		}
	}
	l.setLists()
	overridden, err := override()
	if err != nil {
		return File{}, err
	}
	maps.DeleteFunc(l.Set, func(name string, _ []Place) bool { return slices.Contains(overridden, name) })
	l.judgeForeign()
	l.settleFiles()
	return l.File, l.problems.err()
}

type loader struct {
	File
	settings []setting.Setting
	lists    map[string][]string // the lines so far of each setting whose lines add up
	foreign  []directive         // known to Redis, but no setting
	problems problems
	inSecret bool // the last line may be a piece of a secret, and so may the next
}

func (l *loader) take(d directive) {
	d.afterSecret, l.inSecret = d.afterSecret || l.inSecret, false
	s, isSetting := setting.Find(l.settings, d.name)
	if !isSetting {
		s, isSetting = setting.Find(l.settings, usualName(d.name))
	}
	switch {
	case isSetting:
		if err := l.set(s, d); err != nil {
			l.problems.add(d, d.name+": "+err.Error())
		}
	case known(usualName(d.name)):
		l.foreign = append(l.foreign, d)
	default:
		l.inSecret = d.afterSecret
		l.problems.add(d, l.describeUnknown(d))
	}
}

func (l *loader) set(s setting.Setting, d directive) (err error) {
	text := strings.Join(d.args, " ")
	switch {
	case len(d.args) == 0:
		return errors.New(`it needs a value; write an empty one as ""`)
	case slices.Contains(d.args[1:], "#"):
		return errors.New("a comment needs a line of its own")
	case s.Name == "user":
		if text, err = joinRules(d.args); err != nil {
			return err
		}
	case s.Name == "bind":
		if strings.TrimSpace(text) == "" {
			return errors.New("the mesh and HTTP need an address; to serve clients on the unixsocket alone, write port 0")
		}
	case len(d.args) > 1 && s.IsText():
		return errors.New("it takes one value; put one with spaces in quotes")
	}
	if strings.TrimSpace(text) != "" {
		l.dropOtherForm(s.Name)
	}
	if !s.Repeats && !s.Lines {
		l.Set[s.Name] = []Place{d.Place}
		return s.Set(text)
	}
	// The line is tried alone, so that an error is its own and not of one before it.
	if err := s.Set(text); err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" { // as in save ""
		l.lists[s.Name] = nil
	}
	l.lists[s.Name], l.Set[s.Name] = append(l.lists[s.Name], text), append(l.Set[s.Name], d.Place)
	return nil
}

// dropOtherForm lets the later line win when one has a secret itself and another its NAME-file.
func (l *loader) dropOtherForm(name string) {
	other := secret.OtherForm(name)
	if s, found := setting.Find(l.settings, other); found {
		_ = s.Set("") // which each of them takes
		delete(l.Set, other)
		delete(l.lists, other)
	}
}

func (l *loader) setLists() {
	for _, s := range l.settings {
		if _, err := s.SetAll(l.lists[s.Name]); err != nil {
			l.problems.add(directive{Place: l.Set[s.Name][0]}, s.Name+": "+err.Error())
		}
	}
}

// judgeForeign ignores or refuses each directive that is no setting.
func (l *loader) judgeForeign() {
	last := map[string]Place{}
	for _, d := range l.foreign {
		last[usualName(d.name)] = d.Place
	}
	for _, d := range l.foreign {
		name := usualName(d.name)
		r, refusable := refusals[name]
		switch {
		case !refusable, strings.HasPrefix(name, "tls-") && !l.usesTLS():
		case r.harmless == nil, last[name] == d.Place && !r.harmless(strings.Fields(strings.ToLower(strings.Join(d.args, " ")))):
			l.problems.add(d, d.name+": "+r.advice)
		}
		l.ignore(d.name)
	}
}

// settleFiles makes the file's paths mean what they do to Redis, which opens them
// from the last dir, and leaves its TLS files alone unless it has a TLS port.
func (l *loader) settleFiles() {
	for _, s := range l.settings {
		switch {
		case l.Set[s.Name] == nil || s.Placeholder != "FILE":
		case strings.HasPrefix(s.Name, "tls-") && !l.usesTLS():
			_ = s.Set("") // any text is a path
			delete(l.Set, s.Name)
			l.ignore(s.Name)
		default:
			_ = s.Set(within(l.value("dir"), s.String()))
		}
	}
}

func (l *loader) ignore(name string) {
	if !slices.Contains(l.Ignored, name) {
		l.Ignored = append(l.Ignored, name)
	}
}

func (l *loader) usesTLS() bool { return l.value("tls-port") != "0" }

func (l *loader) value(name string) string {
	s, _ := setting.Find(l.settings, name)
	return s.String()
}
