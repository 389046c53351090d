package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

const (
	streamSettings = `{"name": "log", "subjects": ["log"], "storage": "file", "num_replicas": 3}`
	// A server with no leader drops a request in silence, so one that gets no answer is sent again.
	requestTimeout = 500 * time.Millisecond
)

// JetStream is a Log with three replicas on NATS servers.
type JetStream struct{}

// create ends with a probe, which shows that every node knows where the stream is.
func (JetStream) create(ctx context.Context, target Target) ([]string, error) {
	if err := insist(ctx, target, target.Addrs[0], "$JS.API.STREAM.CREATE.log", streamSettings); err != nil {
		return nil, err
	}
	return target.Addrs, awaitInterest(ctx, target)
}

// insist repeats a request, each time on a new connection, until it succeeds or ctx ends.
func insist(ctx context.Context, target Target, addr, subject, body string) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		c, err := dial(attempt, target, addr)
		if err == nil {
			_, err = natsRequest(c, subject, body)
		}
		if err != nil {
			<-attempt.Done()
		}
		if cancel(); err == nil || ctx.Err() != nil {
			return err
		}
	}
}

func (JetStream) writer(c *conn, number, batch int) (func() error, error) {
	inbox := "inbox." + strconv.Itoa(number)
	request := bytes.Repeat(natsPublish("log", inbox, appendPayload), batch)
	return func() error {
		if err := c.write(request); err != nil {
			return err
		}
		return readAnswers(c, batch, func([]byte) {})
	}, c.subscribe([]wire.Subscription{{Name: inbox}})
}

func (JetStream) length(c *conn) (int, error) {
	answer, err := natsRequest(c, "$JS.API.STREAM.INFO.log", "")
	if err != nil {
		return 0, err
	}
	var info struct{ State struct{ Messages int } }
	err = json.Unmarshal(answer, &info)
	return info.State.Messages, err
}

func natsPublish(subject, inbox, body string) []byte {
	return fmt.Appendf(nil, "PUB %s %s %d\r\n%s\r\n", subject, inbox, len(body), body)
}

func natsRequest(c *conn, subject, body string) (answer []byte, err error) {
	const inbox = "inbox.request"
	if err := c.subscribe([]wire.Subscription{{Name: inbox}}); err != nil {
		return nil, err
	}
	if err := c.write(natsPublish(subject, inbox, body)); err != nil {
		return nil, err
	}
	err = readAnswers(c, 1, func(body []byte) { answer = bytes.Clone(body) })
	return answer, err
}

// readAnswers lends each of so many messages to use. One that reports an error fails the read.
func readAnswers(c *conn, due int, use func(body []byte)) error {
	return c.read(func(data []byte) (used int, err error) {
		for ; due > 0; due-- {
			n, err := c.scan(data[used:])
			used += n
			head, rest, whole := bytes.Cut(data[used:], []byte(wire.CRLF))
			if err != nil || !whole {
				return used, err
			}
			size, err := strconv.Atoi(string(head[bytes.LastIndexByte(head, ' ')+1:]))
			if err != nil || size < 0 {
				return used, fmt.Errorf("the server said %.100q when a message was due", head)
			}
			if len(rest)-len(wire.CRLF) < size {
				return used, nil
			}
			if bytes.Contains(rest[:size], []byte(`"error"`)) {
				return used, fmt.Errorf("the server said %.200q", rest[:size])
			}
			use(rest[:size])
			used += len(head) + size + 2*len(wire.CRLF)
		}
		return used, errStopReading
	})
}
