package gossip

import (
	"encoding/json"
	"fmt"
	"maps"
	"unicode/utf8"

	"github.com/grapevine-pubsub/grapevine/gossip/internal/wire"
)

// Facts travel on links and not as memberlist's metadata. So they take a relay where messages
// do, have arrived by the time that a peer counts as alive, and precede a goodbye.

const (
	maxFacts     = 16
	maxFactBytes = 512 // name and value together
	// factsRevision is the revision of the protocol that added wire.TypeFacts.
	factsRevision = 2
)

// SetFactLocked tells the peers something about this node, which they read in Member.Facts.
// An empty value withdraws the fact. It may be called before Start, and never waits: of
// changes in quick succession, a peer may see only the last. It fails, and changes
// nothing, past 16 facts or for one that is not text of at most 512 bytes.
func (m *Mesh) SetFactLocked(name, value string) error {
	if m.facts[name] == value {
		return nil
	}
	facts := map[string]string{} // the old map may have been handed out
	maps.Copy(facts, m.facts)
	if facts[name] = value; value == "" {
		delete(facts, name)
	}
	if err := checkFacts(facts); err != nil {
		return err
	}
	m.facts = facts
	for _, l := range m.links {
		l.factsSent = false
		l.markDirty()
	}
	m.membersChangedLocked()
	return nil
}

func checkFacts(facts map[string]string) error {
	if len(facts) > maxFacts {
		return fmt.Errorf("a node may have at most %d facts", maxFacts)
	}
	for name, value := range facts {
		if len(name)+len(value) > maxFactBytes || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("the fact %.60q must be text of at most %d bytes", name, maxFactBytes)
		}
	}
	return nil
}

func (l *link) sendFacts() {
	if l.takesFacts && !l.factsSent && l.mesh.facts != nil {
		data, _ := json.Marshal(l.mesh.facts) // it holds only strings
		l.send(wire.TypeFacts, data)
		l.factsSent = true
	}
}

func (l *link) receiveFacts(data []byte) error {
	var facts map[string]string
	err := json.Unmarshal(data, &facts)
	if err == nil {
		err = checkFacts(facts)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", wire.ErrMalformed, err)
	}
	l.peer.facts = facts
	l.mesh.membersChangedLocked()
	return nil
}
