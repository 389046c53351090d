package resp

import (
	"slices"

	"github.com/tidwall/redcon"
)

// Sizes that Redis does not let anyone configure.
const (
	maxArgsNoAuth = 10
	maxBulkNoAuth = 16 << 10
)

// maxPlainDigits is the most digits that plainArray reads in a length.
const maxPlainDigits = 5

// plainArray splits a whole, well-formed array of up to nine strings, as nearly all commands are. It is
// quicker than nextArray, since it keeps no state and makes no calls. The size is zero for anything else.
func plainArray(buf []byte, args [][]byte, limits *Limits) (command [][]byte, size int) {
	if len(buf) < 4 || buf[1]-'1' > 8 || !isLineEnd(buf[2:]) {
		return nil, 0
	}
	count, rest := int(buf[1]-'0'), buf[4:]
	if count > cap(args) || count > limits.MaxArgs {
		return nil, 0
	}
	args = args[:count]
	for i := range args {
		if len(rest) < len("$1\r\nx\r\n") || rest[0] != '$' || rest[1]-'1' > 8 {
			break
		}
		length, digits := int(rest[1]-'0'), 1
		for ; digits < maxPlainDigits && rest[digits+1]-'0' <= 9; digits++ {
			length = 10*length + int(rest[digits+1]-'0')
		}
		start := digits + len("$\r\n")
		end := start + length
		if end+2 > len(rest) || length > limits.MaxBulk || !isLineEnd(rest[start-2:]) || !isLineEnd(rest[end:]) {
			break
		}
		if args[i], rest = rest[start:end], rest[end+2:]; i == count-1 {
			return args, len(buf) - len(rest)
		}
	}
	clear(args)
	return nil, 0
}

// isLineEnd takes two bytes or more.
func isLineEnd(b []byte) bool { return string(b[:2]) == "\r\n" }

// nextArray checks an array of bulk strings. One that is there whole is split by
// the check itself, since a second pass would double its cost. One that came in
// pieces, of which the parser keeps no list, is split by redcon once it is whole:
// redcon trusts the lengths that it reads and cannot resume.
func (p *Parser) nextArray(buf []byte, args [][]byte, limits *Limits) ([][]byte, int, error) {
	resumed := p.missing > 0
	if !resumed {
		count, size := plainLength(buf, '*')
		if size == 0 {
			var err error
			if count, size, err = p.anyLength(buf, &countLine); size == 0 {
				return args, 0, err
			}
		}
		switch {
		case count <= 0:
			return args, size, nil
		case count > int64(limits.MaxArgs):
			return args, 0, errArgCount
		case count > maxArgsNoAuth && limits.Unauthenticated:
			return args, 0, errArgCountNoAuth
		}
		*p = Parser{checked: size, count: int(count), missing: int(count)}
	}
	args, err := p.checkArguments(buf, args, !resumed, limits)
	if err != nil || p.missing > 0 {
		clear(args)
		return args[:0], 0, err
	}
	if !resumed {
		return args, p.checked, nil
	}
	_, args, _, _, err = redcon.ReadNextCommand(buf[:p.checked], slices.Grow(args, p.count))
	if err != nil {
		return args, 0, &ProtocolError{err.Error()}
	}
	return args, p.checked, nil
}

// checkArguments advances over every argument that has arrived whole, and appends it if asked to.
func (p *Parser) checkArguments(buf []byte, args [][]byte, list bool, limits *Limits) ([][]byte, error) {
	for ; p.missing > 0; p.missing-- {
		rest := buf[p.checked:]
		length, size := plainLength(rest, '$')
		if size == 0 {
			var err error
			if length, size, err = p.anyLength(rest, &bulkLine); size == 0 {
				return args, err
			}
		}
		switch {
		case length < 0 || length > int64(limits.MaxBulk):
			return args, errArgLength
		case length > maxBulkNoAuth && limits.Unauthenticated:
			return args, errArgLengthNoAuth
		case length > int64(len(rest)-size-2):
			return args, nil
		}
		end := size + int(length)
		if rest[end] != '\r' || rest[end+1] != '\n' {
			// Redis skips these two bytes unread; redcon insists on them.
			rest[end], rest[end+1] = '\r', '\n'
		}
		if list {
			args = append(args, rest[size:end])
		}
		p.checked, p.searched = p.checked+end+2, 0
	}
	return args, nil
}
