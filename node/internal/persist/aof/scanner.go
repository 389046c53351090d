package aof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/grapevine-pubsub/grapevine/resp"
)

const readChunk = 64 << 10

// errTorn says that the input ends with the beginning of a valid command.
var errTorn = errors.New("the file ends in the middle of a command")

// scanner splits a file into commands. Unlike a parser for clients it checks
// every separator, since those are all that can reveal damage in this format.
type scanner struct {
	in     *bufio.Reader
	offset int64
	// data holds the arguments since the last reset, each with its CRLF, and
	// ends holds where each stops.
	data []byte
	ends []int
}

// command is a range of a scanner's arguments.
type command struct {
	offset      int64
	first, past int
}

func (s *scanner) reset() { s.data, s.ends = s.data[:0], s.ends[:0] }

// arg returns an argument, which lives until the next reset.
func (s *scanner) arg(i int) []byte {
	start, end := 0, s.ends[i]-2
	if i > 0 {
		start = s.ends[i-1]
	}
	return s.data[start:end:end]
}

// next reads a command, or an annotation, which has no arguments. It returns
// io.EOF if the input ends before either.
func (s *scanner) next() (command, error) {
	c := command{offset: s.offset, first: len(s.ends), past: len(s.ends)}
	first, err := s.in.Peek(1)
	if err != nil {
		return c, err
	}
	if first[0] == '#' {
		_, err := s.line()
		return c, err
	}
	count, err := s.header('*', 1)
	for ; err == nil && count > 0; count-- {
		err = s.argument()
	}
	c.past = len(s.ends)
	return c, err
}

func (s *scanner) line() ([]byte, error) {
	line, err := s.in.ReadSlice('\n')
	s.offset += int64(len(line))
	switch {
	case errors.Is(err, io.EOF):
		return line, errTorn
	case errors.Is(err, bufio.ErrBufferFull):
		return line, fmt.Errorf("a line that starts %.20q is too long", line)
	}
	return line, err
}

// header reads a line of a marker and a number.
func (s *scanner) header(marker byte, least int64) (int64, error) {
	line, err := s.line()
	torn := errors.Is(err, errTorn)
	if len(line) == 0 || (err != nil && !torn) {
		return 0, err
	}
	digits, rest, _ := bytes.Cut(line[1:], []byte("\r"))
	n, valid := resp.ParseInt(digits)
	switch valid = valid && n >= least; {
	case line[0] != marker:
	case torn && (len(line) == 1 || (valid && len(rest) == 0)):
		return 0, errTorn
	case valid && string(rest) == "\n":
		return n, nil
	}
	return 0, fmt.Errorf("expected '%c' and a number, found %.40q", marker, line)
}

// argument grows data as bytes arrive, so a damaged length costs nothing.
func (s *scanner) argument() error {
	size, err := s.header('$', 0)
	if err != nil {
		return err
	}
	for left := uint64(size) + 2; left > 0; {
		have, step := len(s.data), int(min(left, readChunk))
		s.data = slices.Grow(s.data, step)
		n, err := io.ReadFull(s.in, s.data[have:have+step])
		s.data, s.offset, left = s.data[:have+n], s.offset+int64(n), left-uint64(n)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errTorn
		} else if err != nil {
			return err
		}
	}
	if !bytes.HasSuffix(s.data, []byte("\r\n")) {
		return fmt.Errorf("an argument of %d bytes is not followed by CRLF", size)
	}
	s.ends = append(s.ends, len(s.data))
	return nil
}

// lengthIsDamaged tells a damaged length that reaches past the end of the file from a
// torn write: the unfinished argument then ends with a whole command, which
// may have been acknowledged and must not be cut away.
func (s *scanner) lengthIsDamaged() bool {
	unfinished := s.data
	if len(s.ends) > 0 {
		unfinished = s.data[s.ends[len(s.ends)-1]:]
	}
	// Arguments that start with a star look like commands too, so only the last few are tried.
	const candidates = 8
	before := unfinished
	for range candidates {
		at := bytes.LastIndex(before, []byte("\r\n*"))
		if at < 0 {
			break
		}
		tail := unfinished[at+2:]
		probe := scanner{in: bufio.NewReader(bytes.NewReader(tail))}
		if _, err := probe.next(); err == nil && probe.offset == int64(len(tail)) {
			return true
		}
		before = before[:at]
	}
	return false
}
