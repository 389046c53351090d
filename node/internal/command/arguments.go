package command

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
	"github.com/grapevine-pubsub/grapevine/resp"
)

// Redis's errors that several commands share.
const (
	ErrSyntax     = "ERR syntax error"
	ErrNotInteger = "ERR value is not an integer or out of range"
)

// ErrArity is the error for a wrong number of arguments.
func ErrArity(name string) string { return "ERR wrong number of arguments for '" + name + "' command" }

// maxQuoted is the most of a client's text that an error repeats.
const maxQuoted = 128

// Excerpt returns what Redis quotes of an argument in an error.
func Excerpt(arg []byte) []byte { return excerpt(arg, maxQuoted) }

func excerpt(arg []byte, limit int) []byte {
	text, _, _ := bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return text
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// Is compares an argument with a word in lower case. Unlike bytes.EqualFold,
// and like Redis, it folds ASCII only.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lower(b) != word[i] {
			return false
		}
	}
	return true
}

// Fail replies with an error, and returns false for a helper to pass on. Every helper
// that reads an argument and returns false has replied.
func (c *Context) Fail(text string) bool {
	c.Reply.Error(text)
	return false
}

// Failf is Fail with a format.
func (c *Context) Failf(format string, args ...any) bool { return c.Fail(fmt.Sprintf(format, args...)) }

// Integer reads a 64-bit integer.
func (c *Context) Integer(arg []byte) (int64, bool) {
	n, ok := resp.ParseInt(arg)
	return n, ok || c.Fail(ErrNotInteger)
}

// TimeoutMillis reads a timeout in whole milliseconds, as WAIT has it.
func (c *Context) TimeoutMillis(arg []byte) (time.Duration, bool) {
	millis, ok := resp.ParseInt(arg)
	if !ok {
		return 0, c.Fail("ERR timeout is not an integer or out of range")
	}
	return c.timeout(millis)
}

// TimeoutSeconds reads a timeout in seconds with a fraction, as the commands that wait for keys have it.
func (c *Context) TimeoutSeconds(arg []byte) (time.Duration, bool) {
	if seconds, whole := resp.ParseInt(arg); whole && 0 <= seconds && seconds <= math.MaxInt32 {
		return c.timeout(1000 * seconds)
	}
	seconds, err := strconv.ParseFloat(string(arg), 64)
	if err != nil || math.IsNaN(seconds) || bytes.ContainsRune(arg, '_') {
		return 0, c.Fail("ERR timeout is not a float or out of range")
	}
	if seconds*1000 >= math.MaxInt64 {
		return c.timeout(math.MaxInt64)
	}
	return c.timeout(int64(math.Ceil(max(seconds*1000, -1))))
}

func (c *Context) timeout(millis int64) (time.Duration, bool) {
	switch {
	case millis < 0:
		return 0, c.Fail("ERR timeout is negative")
	case millis > math.MaxInt64-c.Store.Now():
		return 0, c.Fail("ERR timeout is out of range")
	case millis > math.MaxInt64/int64(2*time.Millisecond):
		return 0, true // centuries
	}
	return time.Duration(millis) * time.Millisecond, true
}

// NameFits checks the length of a channel name or pattern.
func (c *Context) NameFits(kind gossip.Kind, name []byte) bool {
	err := c.State.Settings().CheckName(kind, len(name))
	return err == nil || c.Fail("ERR "+err.Error())
}
