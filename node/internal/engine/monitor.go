package engine

import (
	"strconv"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/budget"
	"github.com/grapevine-pubsub/grapevine/internal/shrinking"
	"github.com/grapevine-pubsub/grapevine/internal/socket"
	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/outbox"
)

const (
	// A line shows so many bytes of an argument, and takes no further argument once it has that length.
	// Escaping makes up to four bytes of one, so the largest command would otherwise take half a second.
	monitoredBytes = 16 << 10
	// maxMonitorLines is the size at which lines are handed out without waiting for the end of the hold.
	maxMonitorLines = 128 << 10
	// sharedMonitorLines is the size from which monitors share memory rather than get a copy each.
	sharedMonitorLines = 2 << 10
)

// monitors is the clients in MONITOR. Lines are encoded once and gathered, so that a monitor costs a step for
// each hold of the lock, not for each command.
type monitors struct {
	clients shrinking.Map[*Client, struct{}]
	lines   []byte
}

// Monitoring reports whether the client is in MONITOR.
func (c *Client) Monitoring() bool { return c.monitoring }

// Monitored reports whether any client is.
func (s *State) Monitored() bool { return s.monitors.clients.Len() > 0 }

// StartMonitor shows a client the commands that run from now on, until it is released.
func (s *State) StartMonitor(c *Client) {
	s.flushMonitors()
	s.Stats.Commands.StopSkipping() // a skipped call is not shown
	c.monitoring = true
	s.monitors.clients.Put(c, struct{}{})
}

func (s *State) stopMonitor(c *Client) {
	if !c.monitoring {
		return
	}
	c.monitoring = false
	if s.monitors.clients.Delete(c); !s.Monitored() {
		s.monitors.lines = nil
	}
}

// LeadsKeys reports whether keys are shared, and this node runs the commands on them.
func (s *State) LeadsKeys() bool {
	return s.sharing != nil && s.sharing.Status().Log.Role == consensus.RoleLeader
}

// ShowMonitors gives the monitors a command of a client or of its script. It must hold no secret.
func (s *State) ShowMonitors(c *Client, inScript bool, args [][]byte) {
	m, source := &s.monitors, "lua"
	if !inScript {
		source = c.Addr()
		if path, local := c.socketPath(); local {
			source = "unix:" + path
		}
	}
	before := len(m.lines)
	m.lines = appendMonitorLine(m.lines, time.Now(), c.DB, source, args)
	s.budget.Charge(4 * (len(m.lines) - before))
	if len(m.lines) >= maxMonitorLines {
		s.flushMonitors()
	}
}

// flushMonitors counts the lines against each monitor's limit for messages.
func (s *State) flushMonitors() {
	m := &s.monitors
	if len(m.lines) == 0 {
		return
	}
	chunk := socket.NewChunk(len(m.lines), s.outboxes.Account(), func(room []byte) []byte { return append(room, m.lines...) })
	defer chunk.Release()
	for c := range m.clients.All() {
		switch out := c.Out.Messages(outbox.Delivery{Size: len(m.lines)}); {
		case out == nil:
		case len(m.lines) < sharedMonitorLines:
			out.Append(m.lines)
		default:
			out.Share(chunk)
		}
	}
	s.budget.Charge(m.clients.Len() * budget.Step)
	m.lines = m.lines[:0]
}

// appendMonitorLine adds a simple string such as: 1700000000.000123 [0 127.0.0.1:50000] "get" "a"
func appendMonitorLine(b []byte, now time.Time, db int, source string, args [][]byte) []byte {
	start := len(b)
	b = strconv.AppendInt(append(b, '+'), now.Unix(), 10)
	point := len(b)
	b = strconv.AppendInt(b, int64(1e6+now.Nanosecond()/1e3), 10) // whose 1 keeps the zeros
	b[point] = '.'
	b = append(strconv.AppendInt(append(b, " ["...), int64(db), 10), ' ')
	b = append(appendEscaped(b, source), ']')
	for i, arg := range args {
		if len(b)-start >= monitoredBytes {
			b = append(appendOmitted(append(b, ` "`...), len(args)-i, "arguments"), '"')
			break
		}
		b = appendEscaped(append(b, ` "`...), arg[:min(len(arg), monitoredBytes)])
		if len(arg) > monitoredBytes {
			b = appendOmitted(b, len(arg)-monitoredBytes, "bytes")
		}
		b = append(b, '"')
	}
	return append(b, "\r\n"...)
}

func appendOmitted(b []byte, count int, unit string) []byte {
	b = strconv.AppendInt(append(b, "... ("...), int64(count), 10)
	return append(append(append(b, " more "...), unit...), ')')
}

var escapeLetters = [256]byte{'\\': '\\', '"': '"', '\n': 'n', '\r': 'r', '\t': 't', '\a': 'a', '\b': 'b'}

// appendEscaped spells bytes as redis-cli reads them between quotes.
func appendEscaped[T string | []byte](b []byte, text T) []byte {
	const digits = "0123456789abcdef"
	for i := range len(text) {
		switch char := text[i]; {
		case escapeLetters[char] != 0:
			b = append(b, '\\', escapeLetters[char])
		case char < ' ' || char > '~':
			b = append(b, '\\', 'x', digits[char>>4], digits[char&15])
		default:
			b = append(b, char)
		}
	}
	return b
}
