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
