package forward_test

import (
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
	"github.com/grapevine-pubsub/grapevine/node/internal/forward"
)

// The model's keys: two counters, two registers and a queue.
const (
	firstCounter, firstRegister, queueKey = 0, 2, 4
	keyCount                              = 5
)

type verb uint64

const (
	get   verb = iota // of a queue, its length
	incr              // also publishes a message
	set               // to the command's id
	watch             // a get, after which exec fails if the key changes
	exec              // a set under WATCH, which answers 1 or 0
	push              // the command's id
	pop               // waits for arg milliseconds, and answers 0 if nothing comes
	track             // a get, after which a change sends a notice
)

func (v verb) String() string {
	return [...]string{"get", "incr", "set", "watch", "exec", "push", "pop", "track"}[v]
}

func (v verb) reads() bool { return v == get || v == watch || v == track }

type command struct {
	id       uint64
	verb     verb
	key, arg uint64
}

func encode(numbers ...uint64) (data []byte) {
	for _, number := range numbers {
		data = binary.AppendUvarint(data, number)
	}
	return data
}

func decode(data []byte) (numbers []uint64) {
	for len(data) > 0 {
		number, size := binary.Uvarint(data)
		numbers, data = append(numbers, number), data[size:]
	}
	return numbers
}

// write is an effect: a command that changed a key, with its answer.
type write struct {
	id          uint64
	verb        verb
	key, answer uint64
}

// keys is the model keyspace. It remembers every write, so that the end of a run shows which took effect.
type keys struct {
	values [keyCount]uint64
	queue  []uint64
	writes []write
}

func (k *keys) apply(w write) {
	switch k.writes = append(k.writes, w); w.verb {
	case incr:
		k.values[w.key] = w.answer
	case push:
		k.queue = append(k.queue, w.id)
	case pop:
		k.queue = k.queue[min(1, len(k.queue)):]
	default:
		k.values[w.key] = w.id
	}
	k.values[queueKey] = uint64(len(k.queue))
}

func (w write) encode() []byte { return encode(w.id, uint64(w.verb), w.key, w.answer) }

func decodeWrites(data []byte) (writes []write) {
	for fields := range slices.Chunk(decode(data), 4) {
		writes = append(writes, write{fields[0], verb(fields[1]), fields[2], fields[3]})
	}
	return writes
}

type savedKeys []write

func (s savedKeys) Release() {}

func (s savedKeys) Encode(out io.Writer) error {
	var data []byte
	for _, w := range s {
		data = append(data, w.encode()...)
	}
	_, err := out.Write(data)
	return err
}

// The rest of this file makes a process a forward.Host.

func (p *process) Lead() { p.leads = true }

func (p *process) Follow() {
	p.leads = false
	p.run.expect(len(p.sessions) == 0, contract, "%s follows with open sessions", p.Name)
}

func (p *process) Apply(effects []byte) error {
	p.run.expect(p.locked && !p.leads, contract, "%s applies without the lock, or as the leader", p.Name)
	for _, w := range decodeWrites(effects) {
		p.keys.apply(w)
		p.run.noteCommitted(w.id)
	}
	return nil
}

func (p *process) Snapshot() consensus.Capture {
	if p.spoilt {
		return nil
	}
	return savedKeys(slices.Clip(p.keys.writes))
}

func (p *process) Restore(snapshot io.Reader) error {
	p.run.expect(!p.locked && !p.leads, contract, "%s restores under the lock, or as the leader", p.Name)
	if p.keys, p.spoilt = (keys{}), false; snapshot == nil {
		return nil
	}
	data, err := io.ReadAll(snapshot)
	for _, w := range decodeWrites(data) {
		p.keys.apply(w)
	}
	return err
}

func (p *process) Lost() {
	for _, c := range p.clients {
		c.cache = [keyCount]*uint64{}
	}
}

func (p *process) Open(remote *forward.Remote) forward.Session {
	s := &session{process: p, remote: remote}
	p.sessions = append(p.sessions, s)
	return s
}

type session struct {
	*process
	remote           *forward.Remote
	watched, tracked [keyCount]bool
	blocked          *command
}

func (s *session) Run(request forward.Request) {
	s.run.expect(s.locked && s.leads && !s.spoilt && s.blocked == nil, contract, "%s runs a batch when it must not", s.Name)
	fields := decode(request.Commands)
	c := command{fields[0], verb(fields[1]), fields[2], fields[3]}
	switch value := s.keys.values[c.key]; c.verb {
	case get, watch, track:
		s.tracked[c.key] = s.tracked[c.key] || c.verb == track
		if c.verb == watch {
			s.watched = [keyCount]bool{}
			s.watched[c.key] = true
		}
		s.remote.Answer(encode(value))
	case incr:
		s.write(c, value+1)
	case set:
		s.write(c, 1)
	case exec:
		if s.run.undoes && c.id%4 == 0 {
			s.keys.apply(write{c.id, c.verb, c.key, 1})
			s.spoilt = true
			s.node.Undo()
			s.remote.Answer(encode(0))
		} else if s.watched[c.key] && forward.Epoch(decode(request.State)[0]) == request.Epoch {
			s.write(c, 1)
		} else {
			s.remote.Answer(encode(0))
		}
	case push:
		s.write(c, value+1)
		if i := slices.IndexFunc(s.sessions, func(s *session) bool { return s.blocked != nil }); i >= 0 {
			waiter := s.sessions[i]
			waiter.write(*waiter.blocked, s.keys.queue[0])
			waiter.blocked = nil
		}
	case pop:
		if value > 0 {
			s.write(c, s.keys.queue[0])
		} else {
			s.block(&c, time.Duration(c.arg)*time.Millisecond-request.Waited)
		}
	}
}

func (s *session) block(c *command, left time.Duration) {
	s.blocked = c
	s.later(max(0, left), func() {
		if s.blocked == c {
			s.blocked = nil
			s.remote.Answer(encode(0))
		}
	})
}

func (s *session) write(c command, answer uint64) {
	w := write{c.id, c.verb, c.key, answer}
	s.keys.apply(w)
	s.node.Write(w.encode())
	for _, other := range s.sessions {
		if other.watched[c.key] = false; other.tracked[c.key] {
			other.tracked[c.key] = false
			other.remote.Notify(encode(c.key, c.id))
		}
	}
	s.remote.Answer(encode(answer))

	o := s.run.operations[c.id]
	s.unannounced[o]++
	s.node.AfterCommit(func(fate forward.Fate) {
		switch s.unannounced[o]--; fate {
		case forward.Committed:
			o.events++
			s.run.noteCommitted(c.id)
			s.run.hear(w)
		case forward.Untraced:
			o.gap = true
		}
	})
}

func (s *session) Unblock() { s.blocked = nil }

func (s *session) Close() {
	s.blocked = nil
	s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == s })
}
