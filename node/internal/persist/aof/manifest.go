// Package aof reads and writes the formats of Redis 7's append-only log: the
// manifest that lists its files, and the commands in them.
package aof

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Part is one file of a log.
type Part struct {
	Name     string
	Sequence int64
}

// Manifest lists the files of a log.
type Manifest struct {
	// Base holds the data as of the last rewrite. It may be nil.
	Base *Part
	// Increments hold the later writes, oldest first.
	Increments []Part
	// History holds files that a rewrite replaced and has yet to delete.
	History []Part
}

// Live returns the files that hold the data, in the order of loading.
func (m Manifest) Live() []Part {
	if m.Base == nil {
		return m.Increments
	}
	return append([]Part{*m.Base}, m.Increments...)
}

// Encode returns the text of a manifest that lists the live files.
func (m Manifest) Encode() (text []byte) {
	line := func(part Part, kind byte) {
		text = fmt.Appendf(text, "file %s seq %d type %c\n", quote(part.Name), part.Sequence, kind)
	}
	if m.Base != nil {
		line(*m.Base, 'b')
	}
	for _, part := range m.Increments {
		line(part, 'i')
	}
	return text
}

// ParseManifest reads a manifest. Its errors name the offset of the line at fault.
func ParseManifest(text string) (Manifest, error) {
	var m Manifest
	offset := 0
	for line := range strings.Lines(text) {
		if err := m.addLine(line); err != nil {
			return Manifest{}, fmt.Errorf("offset %d: %w", offset, err)
		}
		offset += len(line)
	}
	if len(m.Live()) == 0 {
		return Manifest{}, errors.New("offset 0: the manifest lists no files")
	}
	return m, nil
}

// firstWord matches a bare word, or one in double quotes with escapes.
var firstWord = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|[^\s"]+)(?:\s+|$)`)

// addLine reads pairs of words. As in Redis, keys that it lacks are skipped.
func (m *Manifest) addLine(line string) error {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
		return nil
	}
	words, ok := splitWords(line)
	if !ok || len(words)%2 != 0 {
		return fmt.Errorf("malformed line %.200q", line)
	}
	fields := map[string]string{}
	for ; len(words) > 0; words = words[2:] {
		fields[strings.ToLower(words[0])] = words[1]
	}
	sequence, err := strconv.ParseInt(fields["seq"], 10, 64)
	part := Part{Name: fields["file"], Sequence: sequence}
	switch kind := fields["type"]; {
	case !IsFileName(part.Name):
		return fmt.Errorf("%.200q is not a plain file name", part.Name)
	case err != nil || sequence <= 0:
		return fmt.Errorf("%.200q is not a sequence number", fields["seq"])
	case kind == "b" && m.Base != nil:
		return errors.New("a second base file")
	case kind == "b":
		m.Base = &part
	case kind == "i" && len(m.Increments) > 0 && sequence <= m.Increments[len(m.Increments)-1].Sequence:
		return errors.New("the increments are out of order")
	case kind == "i":
		m.Increments = append(m.Increments, part)
	case kind == "h":
		m.History = append(m.History, part)
	default:
		return fmt.Errorf("unknown file type %.200q", kind)
	}
	return nil
}

func splitWords(line string) (words []string, ok bool) {
	for line != "" {
		match := firstWord.FindStringSubmatch(line)
		if match == nil {
			return nil, false
		}
		word := match[1]
		if word[0] == '"' {
			var err error
			if word, err = strconv.Unquote(word); err != nil {
				return nil, false
			}
		}
		words, line = append(words, word), line[len(match[0]):]
	}
	return words, true
}

// quote spells a name as Redis reads it, which rules out Go's \u escapes.
func quote(name string) string {
	var escaped []byte
	for _, b := range []byte(name) {
		if b <= ' ' || b > '~' || b == '"' || b == '\'' || b == '\\' {
			escaped = fmt.Appendf(escaped, `\x%02x`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	if len(escaped) == len(name) {
		return name
	}
	return `"` + string(escaped) + `"`
}

// IsFileName reports whether name is that of an entry in a folder, not a path.
func IsFileName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, `/\`)
}
