package top

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"strconv"
	"unicode/utf8"
)

const (
	// longestName is the most of a name that is kept.
	longestName = 200
	cutMark     = "…"
	// maxNameBytes has room for the mark and a checksum.
	maxNameBytes = longestName + len(cutMark) + 2*crc32.Size
)

// Name is any bytes that a client chose. As text, and so in JSON, it is safe to show: a
// backslash, a character that does not print and a byte that is not UTF-8 are escaped as in Go.
type Name string

// MarshalText implements encoding.TextMarshaler.
func (n Name) MarshalText() (text []byte, err error) {
	for rest := string(n); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if r == '\\' || r == utf8.RuneError || !strconv.IsPrint(r) {
			quoted := strconv.QuoteToASCII(rest[:size])
			text = append(text, quoted[1:len(quoted)-1]...)
		} else {
			text = append(text, rest[:size]...)
		}
		rest = rest[size:]
	}
	return text, nil
}

// UnmarshalText undoes MarshalText for a name that a node may have sent.
func (n *Name) UnmarshalText(text []byte) error {
	var name []byte
	for rest := string(text); rest != ""; {
		r, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			return fmt.Errorf("the name %.60q: %w", text, err)
		}
		if rest = tail; multibyte {
			name = utf8.AppendRune(name, r)
		} else {
			name = append(name, byte(r))
		}
		if len(name) > maxNameBytes {
			return fmt.Errorf("the name %.60q is longer than %d bytes", text, maxNameBytes)
		}
	}
	*n = Name(name)
	return nil
}

func shorten(name string) string {
	if len(name) > longestName {
		return name[:longestName] + cutMark
	}
	return name
}

// shortName holds a channel's name without allocating. A long one is cut, and ends in
// a checksum of the whole, which keeps channels apart and is the same on every node.
type shortName struct {
	size  uint8
	bytes [maxNameBytes]byte
}

func (s *shortName) set(name []byte) {
	kept := append(s.bytes[:0], name[:min(len(name), longestName)]...)
	if len(name) > longestName {
		var sum [crc32.Size]byte
		binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(name))
		kept = hex.AppendEncode(append(kept, cutMark...), sum[:])
	}
	s.size = uint8(len(kept))
}

func (s *shortName) name() Name { return Name(s.bytes[:s.size]) }
