package load

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// expect reads exactly these bytes. Any others, or more, are an error.
func (c *conn) expect(due []byte) error {
	return c.read(func(data []byte) (int, error) {
		if !bytes.HasPrefix(due, data) {
			return 0, fmt.Errorf("the server said %.100q when %.100q was due", data, due)
		}
		if due = due[len(data):]; len(due) == 0 {
			return len(data), errStopReading
		}
		return len(data), nil
	})
}

// expectLines reads exactly these lines, in any order.
func (c *conn) expectLines(lines ...string) error {
	due := slices.Clone(lines)
	return c.read(func(data []byte) (int, error) {
		whole := data[:bytes.LastIndexByte(data, '\n')+1]
		for line := range strings.Lines(string(whole)) {
			at := slices.Index(due, strings.TrimSuffix(line, "\n"))
			if at < 0 {
				return 0, fmt.Errorf("the server said %.200q when %.200q was due", line, due)
			}
			due = slices.Delete(due, at, at+1)
		}
		if len(due) == 0 {
			return len(whole), errStopReading
		}
		return len(whole), nil
	})
}

// exchange is RESP commands, and the bytes that are due in reply.
type exchange struct {
	commands, due []byte
	count         int
}

func (e *exchange) add(reply string, command ...string) {
	e.commands, e.due = wire.AppendCommand(e.commands, command...), append(e.due, reply...)
	e.count++
}

// on sends the commands together, and checks their replies.
func (e *exchange) on(c *conn) error {
	if err := c.write(e.commands); err != nil {
		return err
	}
	return c.expect(e.due)
}

// ask is an exchange of one command.
func (c *conn) ask(reply string, command ...string) error {
	var e exchange
	e.add(reply, command...)
	return e.on(c)
}

const replyOK, replyQueued = "+OK\r\n", "+QUEUED\r\n"

func integerReply(n int) string { return ":" + strconv.Itoa(n) + wire.CRLF }

func bulkReply(text string) string { return string(redcon.AppendBulkString(nil, text)) }

func arrayReply(replies ...string) string {
	return "*" + strconv.Itoa(len(replies)) + wire.CRLF + strings.Join(replies, "")
}

// bulksReply returns an array of strings, such as a delivery.
func bulksReply(texts ...string) []byte { return wire.AppendCommand(nil, texts...) }
