package stress

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/report"
	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

var payload = strings.Repeat("x", 128)

// client is a connection whose errors fail the run. It reads replies of any
// size without keeping them. One goroutine may read while another writes.
type client struct {
	run *run
	// socket is nil if the dial failed, and then the run has failed too.
	socket net.Conn
	reader *bufio.Reader
}

// dial opens a client of a node, which is closed when the run ends.
func (r *run) dial(node int) *client { return r.dialAddr(r.Addrs[node]) }

func (r *run) dialAddr(addr string) *client {
	socket, err := new(net.Dialer).DialContext(r.ctx, "tcp", addr)
	if err != nil {
		r.fail(err)
		return &client{run: r}
	}
	context.AfterFunc(r.ctx, func() { _ = socket.Close() })
	return &client{run: r, socket: socket, reader: bufio.NewReaderSize(socket, 64<<10)}
}

func (c *client) close() {
	if c.socket != nil {
		_ = c.socket.Close()
	}
}

func (c *client) write(request []byte) {
	if c.run.ok() {
		_, err := c.socket.Write(request)
		c.run.check(err)
	}
}

// do sends a command and returns what read does.
func (c *client) do(words ...string) int {
	c.write(command(words...))
	return c.read()
}

// exchange writes a request while it reads that many replies.
func (c *client) exchange(request []byte, replies int) {
	together(func() { c.write(request) }, func() { c.skip(replies) })
}

// skip reads that many replies, and returns how many came before any failure.
func (c *client) skip(replies int) int {
	for got := range replies {
		if c.read(); !c.run.ok() {
			return got
		}
	}
	return replies
}

// receive reads messages, and records how many came.
func (c *client) receive(messages int) {
	record(c.run, fmt.Sprintf("messages received of %d:", messages), report.Count, c.skip(messages), 0)
}

// medianTime repeats a command, and returns the median time to its reply.
func (c *client) medianTime(request []byte, repeats int) time.Duration {
	times := make([]time.Duration, repeats)
	for i := range times {
		start := time.Now()
		c.write(request)
		c.read()
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[repeats/2]
}

// read consumes a reply, and returns an integer's value or the length of an
// array or string. An error reply fails the run.
func (c *client) read() int {
	if c.socket == nil {
		return 0
	}
	number, err := readReply(c.reader)
	if err != nil {
		c.run.fail(fmt.Errorf("a client of %s: %w", c.socket.RemoteAddr(), err))
	}
	return number
}

func readReply(from *bufio.Reader) (int, error) {
	line, err := from.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	kind, text := line[0], bytes.TrimSpace(line[1:])
	if kind == '+' {
		return 0, nil
	}
	number, err := strconv.Atoi(string(text))
	switch {
	case err != nil || kind != ':' && kind != '$' && kind != '*':
		return 0, fmt.Errorf("the server said %.200q", bytes.TrimSpace(line))
	case kind == '$' && number >= 0:
		_, err = from.Discard(number + len(wire.CRLF))
	case kind == '*':
		for item := 0; item < number && err == nil; item++ {
			_, err = readReply(from)
		}
	}
	return number, err
}

// get asks for a path on a node's HTTP port, and reads the head of a reply of 200.
func (r *run) get(node int, path string) *http.Response {
	c := r.dialAddr(r.HTTPAddr(node))
	c.write(fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, r.HTTPAddr(node)))
	if !r.ok() {
		return nil
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the status is %s", response.Status)
	}
	if err != nil {
		r.fail(fmt.Errorf("GET %s: %w", path, err))
	}
	return response
}

func command(words ...string) []byte { return wire.AppendCommand(nil, words...) }

// namer gives the channel, pattern or key with a number.
type namer func(number int) string

// numbered names by a format with one verb.
func numbered(format string) namer {
	return func(number int) string { return fmt.Sprintf(format, number) }
}

// pipeline returns a command for each name, with the rest as further arguments.
func pipeline(verb string, count int, name namer, rest ...string) (request []byte) {
	words := append([]string{verb, ""}, rest...)
	for number := range count {
		words[1] = name(number)
		request = wire.AppendCommand(request, words...)
	}
	return request
}

// withNames returns commands that have the names as arguments, so many to a command.
func withNames(verb string, count, each int, name namer) (request []byte) {
	for number := range count {
		if number%each == 0 {
			request = redcon.AppendBulkString(redcon.AppendArray(request, 1+min(each, count-number)), verb)
		}
		request = redcon.AppendBulkString(request, name(number))
	}
	return request
}

// subscriber opens a client and returns when its subscriptions are confirmed.
// It makes them 10,000 at a time, so that getting ready is no stall itself.
func (r *run) subscriber(node int, verb string, count int, name namer) *client {
	c := r.dial(node)
	c.change(verb, count, name)
	return c
}

// change subscribes or unsubscribes, as subscriber does.
func (c *client) change(verb string, count int, name namer) {
	const step = 10_000
	for first := 0; first < count && c.run.ok(); first += step {
		some := min(step, count-first)
		c.exchange(withNames(verb, some, 1000, func(number int) string { return name(first + number) }), some)
	}
}

// awaitCounts waits until every running node counts so many subscribers on each
// of a hundred of the channels, evenly spaced and ending with the last.
func (r *run) awaitCounts(want, channels int, name namer) {
	words := []string{"PUBSUB", "NUMSUB"}
	for number := channels - 1; number >= 0; number -= max(1, channels/100) {
		words = append(words, name(number))
	}
	for _, node := range r.Running() {
		r.await(func() bool {
			reply, err := r.Ask(r.ctx, node, words...)
			all := r.check(err)
			reply.ForEach(func(item redcon.RESP) bool {
				all = all && (item.Type != redcon.Integer || item.Int() == int64(want))
				return all
			})
			return all
		})
	}
}
