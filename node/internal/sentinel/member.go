package sentinel

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/grapevine-pubsub/grapevine/gossip"
)

// The names of this package's facts in the mesh.
const (
	profileFact = "sentinel"
	leaderFact  = "leader" // of the shared keys that the node serves
)

// Announcement is where clients reach a node.
type Announcement struct {
	// Host is empty for the address that the node has in the mesh.
	Host       string `json:"host,omitempty"`
	ClientPort int    `json:"port"`
	// PlainPort is 0 unless ClientPort serves TLS and this one does not.
	PlainPort int `json:"plain_port,omitempty"`
	// SentinelPort is 0 if the node has none.
	SentinelPort int `json:"sentinel_port,omitempty"`
}

// profile is what a node says about itself.
type profile struct {
	Announcement
	// Rank orders the nodes by when they began to serve; see seniority. It is 0 until then.
	Rank int64 `json:"rank,omitempty"`
	// ReadyAfter is the node's uptime at that moment.
	ReadyAfter time.Duration `json:"ready_after,omitempty"`
	Leaving    bool          `json:"leaving,omitempty"`
}

func (p profile) String() string {
	text, _ := json.Marshal(p) // it holds only strings and numbers
	return string(text)
}

// member is a node that is live as far as this one knows. Its profile is empty if it is of an earlier release.
type member struct {
	profile
	name, boot string
	leader     string
	age        time.Duration // since it began to serve
	self       bool
	linking    bool // it may yet turn out to be gone
}

// liveMembers gives each member the client port that a client with TLS, or one without, can use.
func liveMembers(all []gossip.Member, withTLS bool) (live []member) {
	for _, m := range all {
		if m.State == gossip.StateFailed || m.Unreachable {
			continue
		}
		var p profile
		if json.Unmarshal([]byte(m.Facts[profileFact]), &p) != nil {
			p = profile{}
		}
		p.Host = cmp.Or(p.Host, m.Addr.Addr().String())
		if !withTLS {
			p.ClientPort = cmp.Or(p.PlainPort, p.ClientPort)
		}
		live = append(live, member{
			profile: p, name: m.Name, boot: m.Boot, leader: m.Facts[leaderFact], age: m.Uptime - p.ReadyAfter,
			self: m.State == gossip.StateSelf, linking: m.State == gossip.StateLinking,
		})
	}
	return live
}

func (m member) serves() bool   { return m.Rank != 0 && m.ClientPort != 0 }
func (m member) eligible() bool { return m.serves() && !m.Leaving }

func (m member) clientPort() instance   { return instance{m.boot, m.Host, m.ClientPort} }
func (m member) sentinelPort() instance { return instance{m.boot, m.Host, m.SentinelPort} }
