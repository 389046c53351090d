package resp

import "github.com/tidwall/redcon"

// Sizes that Redis does not let anyone configure.
const (
	maxArgsNoAuth = 10
	maxBulkNoAuth = 16 << 10
)

// nextArray checks an array of bulk strings, and has redcon split it once it
// is whole. redcon trusts the lengths that it reads and cannot resume, so it
// must see nothing else.
func (p *Parser) nextArray(buf []byte, args [][]byte, limits *Limits) ([][]byte, int, error) {
	if p.missing == 0 {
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
		*p = Parser{checked: size, missing: int(count)}
	}
	if err := p.checkArguments(buf, limits); err != nil || p.missing > 0 {
		return args, 0, err
	}
	_, args, _, _, err := redcon.ReadNextCommand(buf[:p.checked], args)
	if err != nil {
		return args, 0, &ProtocolError{err.Error()}
	}
	return args, p.checked, nil
}

// checkArguments advances over every argument that has arrived whole.
func (p *Parser) checkArguments(buf []byte, limits *Limits) error {
	for ; p.missing > 0; p.missing-- {
		rest := buf[p.checked:]
		length, size := plainLength(rest, '$')
		if size == 0 {
			var err error
			if length, size, err = p.anyLength(rest, &bulkLine); size == 0 {
				return err
			}
		}
		switch {
		case length < 0 || length > int64(limits.MaxBulk):
			return errArgLength
		case length > maxBulkNoAuth && limits.Unauthenticated:
			return errArgLengthNoAuth
		case length > int64(len(rest)-size-2):
			return nil
		}
		end := size + int(length)
		if rest[end] != '\r' || rest[end+1] != '\n' {
			// Redis skips these two bytes unread; redcon insists on them.
			rest[end], rest[end+1] = '\r', '\n'
		}
		p.checked, p.searched = p.checked+end+2, 0
	}
	return nil
}
