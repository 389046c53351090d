package gossip

import (
	"cmp"
	"context"
	"log"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// startMembership opens the mesh port and starts memberlist on it.
func (m *Mesh) startMembership(ctx context.Context) error {
	logger := log.New(memberlistLog{m}, "", 0)
	// The address is worked out first: an open port cannot be shut until memberlist
	// is there to take its packets.
	addr, err := m.advertised(ctx)
	if err != nil {
		return err
	}
	inner, port, err := m.network.listen(m.config.Bind, logger)
	if err != nil {
		return err
	}
	m.addr = netip.AddrPortFrom(addr.Addr(), cmp.Or(addr.Port(), port))
	t := newTransport(m, inner)
	m.tickedAt.Store(int64(m.uptime())) // the time since New was no hold of the lock
	m.workers.Go(t.serve)

	config := memberlist.DefaultLANConfig()
	// With the boot in the name, a node that returns on a new address is a new
	// member rather than a conflict.
	config.Name = m.boot.String() + " " + m.config.Name
	config.Label = m.config.ClusterName
	config.Transport, config.Logger, config.Events = t, logger, &m.memberEvents
	config.AdvertiseAddr, config.AdvertisePort = m.addr.Addr().WithZone("").String(), int(m.addr.Port())
	config.TCPTimeout = 2 * m.config.LinkTimeout
	// Compression allocates 64 kB for each packet, and most are too short to shrink.
	config.EnableCompression = false
	if m.keys != nil {
		config.Keyring = m.keys.gossip
	}
	m.memberlist, err = memberlist.Create(config)
	return err
}

// memberEvents takes memberlist's events, which arrive under its lock, for
// the mesh to apply under its own. It keeps only the latest for each boot.
type memberEvents struct {
	arrived   chan struct{}
	directory *directory

	mu     sync.Mutex
	latest map[bootID]memberEvent
}

type memberEvent struct {
	name  string
	addr  netip.AddrPort
	alive bool
}

func (n *memberEvents) NotifyJoin(node *memberlist.Node)  { n.add(node, true) }
func (n *memberEvents) NotifyLeave(node *memberlist.Node) { n.add(node, false) }
func (n *memberEvents) NotifyUpdate(*memberlist.Node)     {}

func (n *memberEvents) add(node *memberlist.Node, alive bool) {
	id, name, _ := strings.Cut(node.Name, " ")
	boot, err := strconv.ParseUint(id, 16, 64)
	ip, isIP := netip.AddrFromSlice(node.Addr)
	if err != nil || !isIP || checkName("name", name) != nil {
		return // some other program's memberlist
	}
	event := memberEvent{name, netip.AddrPortFrom(ip.Unmap(), node.Port), alive}
	n.directory.apply(bootID(boot), event)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.latest == nil {
		n.latest = map[bootID]memberEvent{}
	}
	n.latest[bootID(boot)] = event
	signal(n.arrived)
}

func (m *Mesh) applyMemberEventsLocked() {
	m.memberEvents.mu.Lock()
	latest := m.memberEvents.latest
	m.memberEvents.latest = nil
	m.memberEvents.mu.Unlock()
	for boot, event := range latest {
		if boot != m.boot && (event.alive || m.peers[boot] != nil) {
			m.peerLocked(boot, event.name, event.addr).member = event.alive
		}
	}
}

// memberlistLog passes memberlist's log lines to zap.
type memberlistLog struct{ mesh *Mesh }

var memberlistLevels = map[string]zapcore.Level{
	"[DEBUG]": zap.DebugLevel, "[INFO]": zap.InfoLevel, "[WARN]": zap.WarnLevel,
	"[ERR]": zap.ErrorLevel, "[ERROR]": zap.ErrorLevel,
}

func (w memberlistLog) Write(line []byte) (int, error) {
	// memberlist's timers outlive Shutdown, and would log errors about the closed port.
	if w.mesh.ctx.Err() == nil {
		prefix, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		level, logger := memberlistLevels[prefix], w.mesh.logger
		if level >= zap.ErrorLevel {
			logger = w.mesh.sampledLogger // any packet from anybody can cause one
		}
		logger.Log(level, "memberlist", zap.String("detail", strings.TrimPrefix(text, "memberlist: ")))
	}
	return len(line), nil
}
