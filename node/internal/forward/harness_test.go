package forward

import (
	"bytes"
	"io"
	"sync"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// echoHost answers a batch with its commands. Those that start with w also write them, and those with b block.
type echoHost struct {
	sync.Mutex
	node    *Node
	effects []byte
	ran     int
	spent   bool
	remotes []*Remote
}

func (h *echoHost) Spent() bool { return h.spent }
func (h *echoHost) Lead()       {}
func (h *echoHost) Follow()     {}
func (h *echoHost) Lost()       {}

func (h *echoHost) Apply(effects []byte) error {
	h.effects = append(h.effects, effects...)
	return nil
}

type savedEffects []byte

func (s savedEffects) Release() {}

func (s savedEffects) Encode(w io.Writer) error {
	_, err := w.Write(s)
	return err
}

func (h *echoHost) Snapshot() consensus.Capture { return savedEffects(bytes.Clone(h.effects)) }

func (h *echoHost) Restore(snapshot io.Reader) (err error) {
	var effects []byte
	if snapshot != nil {
		effects, err = io.ReadAll(snapshot)
	}
	h.Lock()
	defer h.Unlock()
	h.effects = effects
	return err
}

func (h *echoHost) Open(r *Remote) Session {
	h.remotes = append(h.remotes, r)
	return echoSession{h, r}
}

// hold is a hold of the lock that is the host's own.
func (h *echoHost) hold(do func()) {
	h.Lock()
	defer h.Unlock()
	do()
	h.node.Flush()
}

type echoSession struct {
	host   *echoHost
	remote *Remote
}

func (s echoSession) Unblock() {}
func (s echoSession) Close()   {}

func (s echoSession) Run(request Request) {
	s.host.ran++
	if bytes.HasPrefix(request.Commands, []byte("w")) {
		s.host.effects = append(s.host.effects, request.Commands...)
		s.host.node.Write(request.Commands)
	}
	if !bytes.HasPrefix(request.Commands, []byte("b")) {
		s.remote.Answer(request.Commands)
	}
}

// results is a Client that passes its results on.
type results chan Result

func (r results) Notice([]byte) {}

func (r results) Done(result Result) {
	result.Answer = bytes.Clone(result.Answer)
	r <- result
}

// handDriven is a leader whose log commits, and whose wires drain, only when a test says so.
type handDriven struct {
	*Node
	host      echoHost
	proposals []consensus.Entry
	round     uint64
	rebuilds  int
}

func newHandDriven() *handDriven {
	d := new(handDriven)
	d.Node = New(Config{Name: "a", Boot: 1}, &d.host, &d.host, d, d)
	d.host.node = d.Node
	d.Machine().Apply([]consensus.Entry{{Term: 1}})
	d.Machine().Lead(1)
	d.Tick()
	return d
}

func (d *handDriven) Propose(term uint64, data []byte) {
	d.proposals = append(d.proposals, consensus.Entry{Term: term, Data: data})
}

func (d *handDriven) Confirm(_, round uint64)   { d.round = round }
func (d *handDriven) Rebuild()                  { d.rebuilds++ }
func (d *handDriven) Now() time.Duration        { return 0 }
func (d *handDriven) Dial(string, *Stream) Wire { return new(keptWire) }
func (d *handDriven) Members() []string         { return nil }
func (d *handDriven) Wake()                     {}

func (d *handDriven) Status() consensus.Status {
	return consensus.Status{Role: consensus.RoleLeader, Cluster: 1, Term: 1, Leader: "a", Majority: true}
}

func (d *handDriven) commit() {
	entries := d.proposals
	d.proposals = nil
	d.Machine().Apply(entries)
}

func (d *handDriven) confirm() { d.Machine().Confirmed(1, d.round) }

func (d *handDriven) submit(commands string) results {
	done := make(results, 1)
	d.host.hold(func() { d.Connect(done).Submit(Batch{Commands: []byte(commands)}) })
	return done
}

// attach opens a stream as another origin would.
func (d *handDriven) attach(boot, epoch uint64, needed ...uint64) (*Stream, *keptWire) {
	w := new(keptWire)
	s := d.Accept(w)
	s.Receive(appendFrame(helloFrame(boot), frameAttach, appendNumbers(nil, needed...), 1, epoch))
	return s, w
}

func helloFrame(boot uint64) []byte {
	return appendFrame(nil, frameHello, appendBytes(nil, "g"), protocolVersion, boot)
}

// batchFrame is a batch on a connection of its own.
func batchFrame(number, flags uint64, commands string) []byte {
	return appendFrame(nil, frameBatch, []byte(commands), number, number, flags, 0, 0, 0)
}

// keptWire is a connection whose peer reads nothing.
type keptWire struct {
	sent   []byte
	closed bool
}

func (w *keptWire) Send(frames []byte) { w.sent = append(w.sent, frames...) }
func (w *keptWire) Backlog() int       { return len(w.sent) }
func (w *keptWire) Close()             { w.closed = true }

// outcomes reads all that was sent, and returns the outcomes of the answers in it.
func (w *keptWire) outcomes() (outcomes []Outcome) {
	for len(w.sent) > 0 {
		kind, f, rest := cutFrame(w.sent)
		if w.sent = rest; kind == frameAnswer {
			_, _, _, outcome := f.number(), f.number(), f.number(), f.number()
			outcomes = append(outcomes, Outcome(outcome))
		}
	}
	return outcomes
}
