package script

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// Flags are what a script's first line declares: "#!lua flags=no-writes,allow-oom".
type Flags uint8

const (
	// Declared marks a script that has such a line. It is refused before it starts if it could
	// not write, where any other is refused only at its first write.
	Declared Flags = 1 << iota
	// NoWrites marks a script that only reads.
	NoWrites
	// AllowOOM marks a script that may write above maxmemory.
	AllowOOM
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// flagNames includes those that matter only to replicas and Redis Cluster.
var flagNames = map[string]Flags{
	"no-writes": NoWrites, "allow-oom": AllowOOM, "allow-stale": 0, "no-cluster": 0, "allow-cross-slot-keys": 0,
}

// FlagsOf returns what a script's text declares: nothing, if its first line is faulty.
func FlagsOf(source []byte) Flags {
	if !bytes.HasPrefix(source, []byte("#!")) {
		return 0
	}
	flags, _, _ := cutShebang(string(source[:bytes.IndexByte(source, '\n')+1]))
	return flags
}

// cutShebang leaves the end of the first line in the body, so that lines keep their numbers.
func cutShebang(source string) (flags Flags, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return 0, source, nil
	}
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return 0, "", errors.New("ERR Invalid script shebang")
	}
	words := strings.Fields(source[:end])
	if words[0] != "#!lua" {
		return 0, "", fmt.Errorf("ERR Unexpected engine in script shebang: %.128s", words[0])
	}
	for _, option := range words[1:] {
		names, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return 0, "", fmt.Errorf("ERR Unknown lua shebang option: %.128s", option)
		}
		for name := range strings.SplitSeq(names, ",") {
			flag, known := flagNames[name]
			if !known && names != "" {
				return 0, "", fmt.Errorf("ERR Unexpected flag in script shebang: %.128s", name)
			}
			flags |= flag
		}
	}
	return flags | Declared, source[end:], nil
}
