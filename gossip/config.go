package gossip

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"
)

// DefaultPort is the mesh port of a join address that names none.
const DefaultPort = 7946

const maxNameBytes = 200

// Config holds the settings of a Mesh. Only Advertise, ClientPort, Join, Keys
// and History may be left out.
type Config struct {
	// Name is shown to people, and should be unique in the cluster.
	Name string
	// ClusterName keeps clusters apart.
	ClusterName string
	// Bind is where the mesh listens, on TCP and UDP. Port 0 picks a free one.
	Bind netip.AddrPort
	// Advertise is the address or name, with or without a port, at which peers
	// reach this node. It is derived from Bind when empty.
	Advertise string
	// ClientPort is shown to peers as the port that this node serves clients on.
	ClientPort uint16
	// Join lists addresses or names of members, with or without a port.
	Join []string
	// Keys encrypt and authenticate the mesh. The first is used, all are accepted.
	Keys []string
	// LinkTimeout is how long a link may be silent, or hold up a publisher or a
	// confirmation. Raising it tolerates longer pauses and lengthens those waits.
	LinkTimeout time.Duration
	// ReplayBytes and ReplayAge bound the replay log. Raising them lets delivery
	// resume after a longer outage, and costs memory.
	ReplayBytes int
	ReplayAge   time.Duration
	// Keeper is used if History is nil.
	//
	// Deprecated: Use History.
	Keeper Keeper
	Logger *zap.Logger
	// History stores the messages of some channels.
	History HistoryStore
}

// Check returns the error that New would give for these settings, or Start for the
// form of Advertise. It looks up no name.
func (c *Config) Check() error {
	_, err := newKeyring(c.Keys)
	if c.Advertise != "" {
		if _, _, bad := splitAddress(c.Advertise, DefaultPort); bad != nil {
			err = errors.Join(err, fmt.Errorf("advertise: %w", bad))
		}
	}
	return errors.Join(c.check(), err)
}

func (c *Config) check() error {
	errs := []error{checkName("name", c.Name), checkName("cluster name", c.ClusterName)}
	if c.LinkTimeout <= 0 || c.ReplayBytes <= 0 || c.ReplayAge <= 0 {
		errs = append(errs, errors.New("the link timeout and the replay log's size and age must be positive"))
	}
	if !c.Bind.IsValid() || c.Logger == nil {
		errs = append(errs, errors.New("a bind address and a logger are required"))
	}
	for _, seed := range c.Join {
		if _, _, err := splitAddress(seed, DefaultPort); err != nil {
			errs = append(errs, fmt.Errorf("join: %w", err))
		}
	}
	return errors.Join(errs...)
}

// checkName keeps names fit for logs and line-based replies.
func checkName(what, name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%s %.60q must be 1 to %d bytes of printable text", what, name, maxNameBytes)
	}
	return nil
}
