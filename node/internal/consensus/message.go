package consensus

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A message is one byte for its kind and then either a cluster's id (8 bytes) and Raft's protobuf, or a note in JSON.
const (
	messageRaft    = 'R'
	messageLoading = 'L' // as messageRaft, from a voter that is loading
	messageNote    = 'N'
	maxNote        = 64 << 10
)

// Message goes from one Core to another. It is never changed, so any goroutine may encode it.
type Message struct {
	cluster uint64
	loading bool // its sender is, as Core.loading says
	raft    *raftpb.Message
	note    *note
}

// Bulk reports whether the message is part of the flow of entries. Those keep their order among themselves, and
// the others should not wait behind them.
func (m Message) Bulk() bool { return m.raft.GetType() == raftpb.MsgApp }

// size is about how much memory the message keeps in use.
func (m Message) size() int {
	size := entryOverhead
	for _, entry := range m.raft.GetEntries() {
		size += entryOverhead + len(entry.GetData())
	}
	return size
}

// Append encodes the message.
func (m Message) Append(out []byte) []byte {
	// Neither encoder can fail on these types.
	if m.note != nil {
		data, _ := json.Marshal(m.note)
		return append(append(out, messageNote), data...)
	}
	kind := byte(messageRaft)
	if m.loading {
		kind = messageLoading
	}
	out = binary.LittleEndian.AppendUint64(append(out, kind), m.cluster)
	out, _ = proto.MarshalOptions{}.MarshalAppend(out, m.raft)
	return out
}

// ParseMessage decodes what Append wrote. The result does not point into data.
func ParseMessage(data []byte) (Message, error) {
	switch {
	case len(data) > 0 && len(data) <= maxNote && data[0] == messageNote:
		n := &note{}
		return Message{note: n}, json.Unmarshal(data[1:], n)
	case len(data) > 8 && (data[0] == messageRaft || data[0] == messageLoading):
		m := &raftpb.Message{}
		if err := proto.Unmarshal(data[9:], m); err != nil {
			return Message{}, err
		}
		return Message{cluster: binary.LittleEndian.Uint64(data[1:]), loading: data[0] == messageLoading, raft: m}, checkRaft(m)
	}
	return Message{}, errors.New("a message is of no known kind")
}

// checkRaft refuses what no voter sends, and Raft would trust.
func checkRaft(m *raftpb.Message) error {
	valid := m.GetTerm() != 0 && m.GetFrom() != raft.None && m.GetFrom() != m.GetTo() && !raft.IsLocalMsgTarget(m.GetFrom())
	switch m.GetType() {
	case raftpb.MsgApp:
		for i, entry := range m.GetEntries() {
			valid = valid && entry.GetIndex() == m.GetIndex()+1+uint64(i) && entry.GetTerm() <= m.GetTerm()
		}
	case raftpb.MsgHeartbeat, raftpb.MsgHeartbeatResp:
		valid = valid && (len(m.GetContext()) == 0 || len(m.GetContext()) == 8)
	case raftpb.MsgAppResp, raftpb.MsgVote, raftpb.MsgVoteResp, raftpb.MsgPreVote, raftpb.MsgPreVoteResp,
		raftpb.MsgSnap, raftpb.MsgTimeoutNow:
	default:
		valid = false
	}
	if !valid {
		return fmt.Errorf("a message of type %v is not valid", m.GetType())
	}
	return nil
}
