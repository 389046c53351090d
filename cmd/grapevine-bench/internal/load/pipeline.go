package load

import (
	"fmt"

	"github.com/tidwall/redcon"
)

// Operation is a command and the reply that is due.
type Operation struct {
	command, reply template
	// kind stands for reply where only its type can be foreseen. A null does not pass.
	kind redcon.Type
}

// pipeline sends commands a batch at a time, and checks their replies. The
// operations of one batch all have a reply, or all have the same kind.
type pipeline struct {
	conn     *conn
	commands []byte
	due      []byte
	kind     redcon.Type
	kindsDue int
}

func (p *pipeline) add(op *Operation, item, random int) {
	p.commands = op.command.appendTo(p.commands, item, random)
	if p.kind = op.kind; op.kind == 0 {
		p.due = op.reply.appendTo(p.due, item, random)
	} else {
		p.kindsDue++
	}
}

func (p *pipeline) roundTrip() error {
	if err := p.send(); err != nil {
		return err
	}
	return p.await()
}

func (p *pipeline) send() error {
	commands := p.commands
	p.commands = commands[:0]
	return p.conn.write(commands)
}

func (p *pipeline) await() error {
	if p.kindsDue > 0 {
		return p.conn.read(p.checkKinds)
	}
	due := p.due
	p.due = due[:0]
	return p.conn.expect(due)
}

func (p *pipeline) checkKinds(data []byte) (used int, err error) {
	for ; p.kindsDue > 0; p.kindsDue-- {
		size, reply := redcon.ReadNextRESP(data[used:])
		if size == 0 {
			return used, nil
		}
		if used += size; reply.Type != p.kind || reply.Data == nil {
			return used, fmt.Errorf("the server said %.100q when a reply of type %c was due", reply.Raw, p.kind)
		}
	}
	return used, errStopReading
}
