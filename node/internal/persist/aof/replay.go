package aof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/grapevine-pubsub/grapevine/resp"
)

// Replay passes the commands of one file to apply, those of a transaction only
// once its EXEC has been read. It handles MULTI, EXEC, SELECT and annotations
// itself. The arguments live until apply returns.
//
// The input starts at the given offset in its file. Replay returns the offset
// that follows the last whole command or transaction; if that is short of the
// end, the tail is torn. Anything else is an error that names its offset.
func Replay(in *bufio.Reader, offset int64, apply func(db int, args [][]byte) error) (whole int64, err error) {
	r := replay{scanner: scanner{in: in, offset: offset}, apply: apply}
	for whole = offset; ; {
		c, err := r.next()
		switch {
		case errors.Is(err, errTorn) && r.lengthIsDamaged():
			return 0, faultAt(c, errors.New("the length of an argument runs over later commands and past the end of the file"))
		case errors.Is(err, errTorn) || errors.Is(err, io.EOF):
			return whole, nil
		case err == nil:
			err = r.add(c)
		}
		if err != nil {
			return 0, faultAt(c, err)
		}
		if r.inTransaction {
			continue
		}
		for _, c := range r.queue {
			if err := r.run(c); err != nil {
				return 0, faultAt(c, err)
			}
		}
		r.reset()
		r.queue, whole = r.queue[:0], r.offset
	}
}

type replay struct {
	scanner
	apply         func(db int, args [][]byte) error
	db            int
	inTransaction bool
	queue         []command
	args          [][]byte
}

func faultAt(c command, err error) error { return fmt.Errorf("offset %d: %w", c.offset, err) }

func (r *replay) is(c command, name string) bool {
	return bytes.EqualFold(r.arg(c.first), []byte(name))
}

func (r *replay) add(c command) error {
	switch {
	case c.first == c.past:
	case r.is(c, "MULTI"):
		if r.inTransaction {
			return errors.New("MULTI inside a transaction")
		}
		r.inTransaction = true
	case r.is(c, "EXEC"):
		if !r.inTransaction {
			return errors.New("EXEC without MULTI")
		}
		r.inTransaction = false
	default:
		r.queue = append(r.queue, c)
	}
	return nil
}

func (r *replay) run(c command) error {
	r.args = r.args[:0]
	for i := c.first; i < c.past; i++ {
		r.args = append(r.args, r.arg(i))
	}
	if !r.is(c, "SELECT") {
		return r.apply(r.db, r.args)
	}
	db, ok := resp.ParseInt(r.args[len(r.args)-1])
	if len(r.args) != 2 || !ok || db < 0 || db > math.MaxInt32 {
		return errors.New("SELECT without a valid database")
	}
	r.db = int(db)
	return nil
}
