//go:build linux

package shared

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/grapevine-pubsub/grapevine/internal/clustertest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const swapScript = `local a, b = redis.call('GET', KEYS[1]) or 0, redis.call('GET', KEYS[2]) or 0
redis.call('MSET', KEYS[1], b, KEYS[2], a)
return {tostring(b), tostring(a)}`

// errRefused is a CLUSTERDOWN, which promises that the command had no effect.
var errRefused = errors.New("CLUSTERDOWN")

// client is one connection to a node at a time, with a goroutine of its own.
type client struct {
	traffic  *traffic
	id       int
	node     *clustertest.Node
	answered atomic.Int64 // steps that ended well

	// The goroutine owns these until it has ended.
	conn    *redistest.Conn
	random  *rand.Rand
	counter counter
}

// run repeats a step until the traffic stops. The first step on each connection is another one.
func (c *client) run(first, step func() error) {
	defer c.disconnect()
	for ; !c.traffic.stopped.Load(); time.Sleep(2 * time.Millisecond) {
		excuses := c.traffic.excuses[c.node]
		before := excuses.Load()
		var err error
		if c.conn != nil {
			err = step()
		} else if c.conn, err = c.node.Connect(); err == nil {
			err = first()
		}
		if err == nil {
			c.answered.Add(1)
			continue
		}
		if c.disconnect(); before%2 == 0 && excuses.Load() == before {
			c.traffic.t.Errorf("at %s a client of %s, which survived, got: %v", time.Now().Format(time.StampMilli), c.node.Name, err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (c *client) disconnect() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// exchange sends commands in one write, and returns as many replies as came.
func (c *client) exchange(commands ...[]string) (replies []redistest.Frame, err error) {
	if err := c.conn.Write(pipeline(commands...)); err != nil {
		return nil, err
	}
	for _, command := range commands {
		reply, err := c.conn.Read()
		if err != nil {
			return replies, fmt.Errorf("%s: %w", command[0], err)
		}
		if replies = append(replies, reply); reply.IsError("") && !reply.IsError("CLUSTERDOWN") {
			c.traffic.t.Errorf("%s answered %q with %s", c.node.Name, command, reply)
		}
	}
	return replies, nil
}

// ask is exchange for commands of which only the last reply matters, unless one is refused.
func (c *client) ask(commands ...[]string) (redistest.Frame, error) {
	replies, err := c.exchange(commands...)
	if err != nil {
		return redistest.Frame{}, err
	}
	if last := replies[len(replies)-1]; !last.IsError("") {
		return last, nil
	}
	return redistest.Frame{}, errRefused
}

func (c *client) randomStep() error {
	excuses := c.traffic.excuses[c.node]
	before, began := excuses.Load(), time.Now()
	defer func() {
		if before%2 == 0 && excuses.Load() == before {
			c.traffic.notePause(time.Since(began))
		}
	}()
	switch pick := c.random.IntN(10); pick {
	case 0, 1:
		return c.count()
	case 2:
		return c.push()
	case 3:
		return c.watchAndReplace()
	default:
		actions := []action{get, getBoth, set, add, setAndGet, swap}
		_, err := c.perform(c.traffic.nextPair(), call{action: actions[pick-4], key: c.random.IntN(2), value: c.traffic.uniqueValue()})
		return err
	}
}

// readAtOnce would show a node that answers from old data just after its start.
func (c *client) readAtOnce() error {
	if _, err := c.perform(c.traffic.nextPair(), call{action: getBoth}); err != nil {
		return err
	}
	reply, err := c.ask([]string{"GET", c.counterKey()})
	if err == nil {
		c.observe(reply, 0)
	}
	return err
}

func pairKeys(number int) [2]string {
	return [2]string{fmt.Sprint("left:", number), fmt.Sprint("right:", number)}
}

func (c call) commands(keys [2]string) [][]string {
	key, other, value := keys[c.key], keys[1-c.key], strconv.FormatInt(c.value, 10)
	return map[action][][]string{
		get:       {{"GET", key}},
		getBoth:   {{"MGET", keys[0], keys[1]}},
		set:       {{"SET", key, value}},
		add:       {{"INCRBY", key, value}},
		setAndGet: {{"MULTI"}, {"SET", key, value}, {"GET", other}, {"EXEC"}},
		swap:      {{"EVAL", swapScript, "2", keys[0], keys[1]}},
		replace:   {{"MULTI"}, {"SET", key, value}, {"EXEC"}},
	}[c.action]
}

// perform makes a call and records it, unless it surely had no effect and saw nothing.
func (c *client) perform(number int, op call) (saw pair, err error) {
	began := c.traffic.now()
	reply, err := c.ask(op.commands(pairKeys(number))...)
	ended := c.traffic.now()
	switch {
	case errors.Is(err, errRefused), err != nil && strings.HasPrefix(string(op.action), "get"), op.action == replace && reply.Null:
		return saw, err
	case err != nil:
		ended = never
	case op.action == get, op.action == add:
		saw[0] = integer(reply)
	case op.action == getBoth, op.action == swap:
		saw = pair{integer(reply.Items[0]), integer(reply.Items[1])}
	case op.action == setAndGet:
		saw[0] = integer(reply.Items[1])
	}
	c.traffic.record(number, porcupine.Operation{ClientId: c.id, Call: began, Return: ended, Input: op, Output: outcome{saw, err != nil}})
	return saw, err
}

func (c *client) watchAndReplace() error {
	number, key := c.traffic.nextPair(), c.random.IntN(2)
	if _, err := c.ask([]string{"WATCH", pairKeys(number)[key]}); err != nil {
		return err
	}
	saw, err := c.perform(number, call{action: get, key: key})
	if err == nil {
		_, err = c.perform(number, call{action: replace, key: key, value: c.traffic.uniqueValue(), read: saw[0]})
	}
	return err
}

func (c *client) counterKey() string { return fmt.Sprint("counter:", c.id) }

// count sends a few INCRs in one write.
func (c *client) count() error {
	commands := make([][]string, 1+c.random.IntN(4))
	for i := range commands {
		commands[i] = []string{"INCR", c.counterKey()}
	}
	replies, err := c.exchange(commands...)
	for _, reply := range replies {
		if reply.IsError("") {
			err = errRefused
		} else {
			c.observe(reply, 1)
		}
	}
	c.counter.unanswered += int64(len(commands) - len(replies))
	return err
}

func (c *client) observe(reply redistest.Frame, added int64) {
	if err := c.counter.observe(integer(reply), added); err != nil {
		c.traffic.t.Errorf("client %d on %s: %v", c.id, c.node.Name, err)
	}
}

func (c *client) push() error {
	job := strconv.FormatInt(c.traffic.uniqueValue(), 10)
	_, err := c.ask([]string{"RPUSH", jobsKey, job})
	c.traffic.jobs.pushed(job, err)
	return err
}

func (c *client) pop() error {
	reply, err := c.ask([]string{"BLPOP", jobsKey, "0.1"})
	switch {
	case err == nil && !reply.Null:
		c.traffic.jobs.popped(reply.Items[1].Text)
	case err != nil && !errors.Is(err, errRefused):
		c.traffic.jobs.unansweredPops.Add(1)
	}
	return err
}
