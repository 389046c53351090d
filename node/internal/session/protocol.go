package session

import "github.com/grapevine-pubsub/grapevine/node/internal/engine"

// Protocol takes the place of RESP in a session, whose Run is then given no input.
// Its methods are called under the lock.
type Protocol interface {
	// Admit may refuse a client before it is opened. Otherwise Begin follows, if the engine has room.
	Admit(*engine.State) error
	Begin(*engine.State, *engine.Client)
	// Turn runs requests until one has to wait or the budget is spent, and returns the size of those
	// that it ran. It is not called while a command is parked, and must return once Call has parked one.
	Turn(*engine.State) (bytes int, next Next)
	// Memory returns what the protocol holds for the client.
	Memory() int
}

// Call dispatches a command within Protocol.Turn, as if the client had sent it. The arguments must stay in place
// while it is parked. Once it is not, the client's reply.Writer has the outcome.
func (s *Session) Call(args [][]byte, size int) { s.runCommand(s.bindContext(), args, size) }

func (s *Session) endProtocolTurn(state *engine.State, turn engine.Turn) (result Result, after engine.TurnResult) {
	client := s.client
	if !client.Parked() && !client.Closing() && !state.Stopping() {
		result.Consumed, result.Next = s.protocol.Turn(state)
	}
	after = state.EndTurn(turn, result.Consumed)
	state.SetInput(client, 0, s.parked.bytes(client)+s.protocol.Memory())
	switch {
	case client.Closing():
		result.Next = Close
	case client.Blocked() || state.Stopping(): // closing wakes it
		result.Next = Parked
	case client.Parked():
		result.Next = Yield
	}
	s.noteLoad(state.Budget(), result.Next)
	return result, after
}
