package resp

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tidwall/redcon"
)

// Version is the protocol that a client chose with HELLO. The encoders that
// take one fall back to the type that Redis sends a RESP2 client instead.
type Version uint8

// The protocol versions.
const (
	RESP2 Version = 2
	RESP3 Version = 3
)

// AppendStatus appends a simple string. CR and LF become spaces.
func AppendStatus(b []byte, text string) []byte { return appendLine(b, '+', text) }

// AppendError appends an error, given as its code and message: "ERR no such
// key". CR and LF become spaces, so the text may quote a client's input.
func AppendError(b []byte, text string) []byte { return appendLine(b, '-', text) }

// appendLine stands in for redcon's encoders, which allocate to replace a line break.
func appendLine(b []byte, marker byte, text string) []byte {
	b = append(append(b, marker), text...)
	for i := len(b) - len(text); i < len(b); i++ {
		if b[i] == '\r' || b[i] == '\n' {
			b[i] = ' '
		}
	}
	return append(b, "\r\n"...)
}

// AppendInt appends an integer.
func AppendInt(b []byte, n int64) []byte {
	if uint64(n) < 10 { // as most counts are
		return append(b, ':', digit(uint(n)), '\r', '\n')
	}
	return redcon.AppendInt(b, n)
}

// AppendBulk appends a binary-safe string.
func AppendBulk(b, value []byte) []byte {
	// Every delivery comes through here, and redcon spells a length with a general routine.
	switch n := uint(len(value)); {
	case n < 10:
		b = append(b, '$', digit(n), '\r', '\n')
	case n < 100:
		b = append(b, '$', digit(n/10), digit(n%10), '\r', '\n')
	case n < 1000:
		b = append(b, '$', digit(n/100), digit(n/10%10), digit(n%10), '\r', '\n')
	default:
		return redcon.AppendBulk(b, value)
	}
	return append(append(b, value...), '\r', '\n')
}

func digit(n uint) byte { return '0' + byte(n) }

// AppendBulkString appends a binary-safe string.
func AppendBulkString(b []byte, value string) []byte { return redcon.AppendBulkString(b, value) }

// AppendArray starts an array. The caller appends its n elements.
func AppendArray(b []byte, n int) []byte { return redcon.AppendArray(b, n) }

// AppendNull appends the null that stands for a missing string.
func AppendNull(b []byte, v Version) []byte {
	if v == RESP3 {
		return append(b, "_\r\n"...)
	}
	return redcon.AppendNull(b)
}

// AppendNullArray appends the null that stands for a missing array.
func AppendNullArray(b []byte, v Version) []byte {
	if v == RESP3 {
		return AppendNull(b, v)
	}
	return redcon.AppendArray(b, -1)
}

// AppendMap starts a map. The caller appends each key and then its value.
func AppendMap(b []byte, v Version, pairs int) []byte {
	if v == RESP3 {
		return appendHeader(b, '%', pairs)
	}
	return redcon.AppendArray(b, 2*pairs)
}

// AppendSet starts a set. The caller appends its n members.
func AppendSet(b []byte, v Version, n int) []byte {
	if v == RESP3 {
		return appendHeader(b, '~', n)
	}
	return redcon.AppendArray(b, n)
}

// AppendPush starts an out-of-band message. The caller appends its n elements.
func AppendPush(b []byte, v Version, n int) []byte {
	if v == RESP3 {
		return appendHeader(b, '>', n)
	}
	return redcon.AppendArray(b, n)
}

// AppendVerbatim appends plain text that a client should show as it is.
func AppendVerbatim(b []byte, v Version, text string) []byte {
	const format = "txt:"
	if v != RESP3 {
		return redcon.AppendBulkString(b, text)
	}
	b = append(appendHeader(b, '=', len(format)+len(text)), format...)
	return append(append(b, text...), "\r\n"...)
}

// AppendDouble appends a number as Redis 7.2 prints it, in the fewest digits that identify it.
func AppendDouble(b []byte, v Version, f float64) []byte {
	text := make([]byte, 0, 32)
	switch {
	case math.IsNaN(f):
		text = append(text, "nan"...)
	case math.IsInf(f, 1):
		text = append(text, "inf"...)
	case math.IsInf(f, -1):
		text = append(text, "-inf"...)
	case f != 0 && f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		text = strconv.AppendInt(text, int64(f), 10)
	default:
		text = appendShortest(text, f)
	}
	if v != RESP3 {
		return redcon.AppendBulk(b, text)
	}
	return append(append(append(b, ','), text...), "\r\n"...)
}

// appendShortest chooses between plain and scientific notation where Redis does.
func appendShortest(b []byte, f float64) []byte {
	scientific := strconv.AppendFloat(make([]byte, 0, 32), math.Abs(f), 'e', -1, 64)
	mantissa, power, _ := bytes.Cut(scientific, []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	lastPlace := exponent - max(len(mantissa)-2, 0) // the power of ten of the last digit
	if -7 < lastPlace && lastPlace <= 7 || -4 < exponent && exponent < 4 {
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	if f < 0 {
		b = append(b, '-')
	}
	b = append(append(b, mantissa...), 'e', power[0])
	return append(b, bytes.TrimLeft(power[1:], "0")...)
}

// appendHeader starts a RESP3 type. redcon knows none of them, but they differ
// from an array's header only in the first byte.
func appendHeader(b []byte, marker byte, n int) []byte {
	start := len(b)
	b = redcon.AppendArray(b, n)
	b[start] = marker
	return b
}
