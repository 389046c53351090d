package resp

// Limits bounds one command. Every size must be set: zero allows nothing.
type Limits struct {
	// MaxBulk is the most bytes in one argument.
	MaxBulk int
	// MaxArgs is the most arguments in one command, its name included.
	MaxArgs int
	// MaxInline is the most bytes before the LF of an inline command.
	MaxInline int
	// Unauthenticated also applies Redis's limits for a client that has yet
	// to give a password: arrays of 10 arguments, of 16 KB each.
	Unauthenticated bool
}

// ProtocolError is input that the parser refuses. There is no telling where
// the next command starts, so the connection must be closed.
type ProtocolError struct{ reason string }

// Error returns Redis's text for the fault, without the "ERR " of a reply.
func (e *ProtocolError) Error() string { return "Protocol error: " + e.reason }

var (
	errArgCount        = &ProtocolError{"invalid multibulk length"}
	errArgCountLine    = &ProtocolError{"too big mbulk count string"}
	errArgCountNoAuth  = &ProtocolError{"unauthenticated multibulk length"}
	errArgLength       = &ProtocolError{"invalid bulk length"}
	errArgLengthLine   = &ProtocolError{"too big bulk count string"}
	errArgLengthNoAuth = &ProtocolError{"unauthenticated bulk length"}
	errInlineLength    = &ProtocolError{"too big inline request"}
	errInlineQuotes    = &ProtocolError{"unbalanced quotes in request"}
)

// Parser splits one client's input into commands. It remembers only how far it
// got in an incomplete command, so a command costs time in proportion to its
// size however it is cut up. The zero value is ready to use.
type Parser struct {
	checked  int // bytes of the array that are known to be good
	count    int // of its arguments
	missing  int // arguments after those bytes; zero until the count has been read
	searched int // bytes of the current line that are known not to end it
}

// Next parses the command at the start of buf and returns its size in bytes.
//
// A size of zero means that the command is incomplete: the next call must pass
// the same bytes, which may have moved, and any that arrived since. A size
// with no arguments is an empty command, to be skipped. Any error is a
// [*ProtocolError].
//
// The command reuses args[:0], and its arguments point into buf, so they live
// until the caller overwrites it. Next may itself rewrite the bytes of the
// command, which therefore cannot be parsed a second time.
func (p *Parser) Next(buf []byte, args [][]byte, limits *Limits) (command [][]byte, size int, err error) {
	switch {
	case len(buf) == 0:
		return args[:0], 0, nil
	case buf[0] == '*':
		if p.missing == 0 && p.searched == 0 && !limits.Unauthenticated {
			if command, size = plainArray(buf, args[:0], limits); size > 0 {
				return command, size, nil
			}
		}
		command, size, err = p.nextArray(buf, args[:0], limits)
	default:
		command, size, err = p.nextInline(buf, args[:0], limits)
	}
	if size > 0 || err != nil {
		*p = Parser{}
	}
	return command, size, err
}
