package gossip

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

// network is the sockets and name lookups that a mesh uses. Simulations replace it.
type network interface {
	// listen opens the mesh port and returns its number.
	listen(bind netip.AddrPort, logger *log.Logger) (memberlist.Transport, uint16, error)
	dial(ctx context.Context, addr string) (net.Conn, error)
	lookup(ctx context.Context, host string) ([]netip.Addr, error)
}

type systemNetwork struct{}

func (systemNetwork) listen(bind netip.AddrPort, logger *log.Logger) (memberlist.Transport, uint16, error) {
	config := &memberlist.NetTransportConfig{BindAddrs: []string{bind.Addr().String()}, BindPort: int(bind.Port()), Logger: logger}
	for tries := 1; ; tries++ {
		t, err := memberlist.NewNetTransport(config)
		if err == nil {
			return t, uint16(t.GetAutoBindPort()), nil
		}
		// A port that the system picked as free for TCP may be taken for UDP.
		if bind.Port() != 0 || tries == 10 {
			return nil, 0, err
		}
	}
}

func (systemNetwork) dial(ctx context.Context, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

func (systemNetwork) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// splitAddress splits a host or address that may have a port.
func splitAddress(address string, defaultPort uint16) (string, uint16, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), strconv.Itoa(int(defaultPort))
	}
	_, notIP := netip.ParseAddr(host)
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || port == "0" && defaultPort != 0 || host == "" || notIP != nil && strings.ContainsAny(host, ":/ ") {
		return "", 0, fmt.Errorf("%q is not a host or host:port", address)
	}
	return host, uint16(number), nil
}

// resolve returns the addresses behind a host or address that may have a port.
func (m *Mesh) resolve(ctx context.Context, address string, defaultPort uint16) ([]netip.AddrPort, error) {
	host, port, err := splitAddress(address, defaultPort)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), port)}, nil
	}
	ips, err := m.network.lookup(ctx, host)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), port)
	}
	return addrs, err
}

// advertised works out the address at which peers reach this node. Its port is
// 0 if that is left to the system.
func (m *Mesh) advertised(ctx context.Context) (netip.AddrPort, error) {
	bind, port := m.config.Bind.Addr(), m.config.Bind.Port()
	if m.config.Advertise != "" {
		addrs, err := m.resolve(ctx, m.config.Advertise, port)
		// DNS may learn a new host's name only after the host has started.
		for began := time.Now(); time.Since(began) < startWait; addrs, err = m.resolve(ctx, m.config.Advertise, port) {
			if _, unknown := errors.AsType[*net.DNSError](err); !unknown || !pause(ctx, lookupRetry) {
				break
			}
		}
		if err != nil {
			return netip.AddrPort{}, fmt.Errorf("advertise: %w", err)
		}
		sameFamily := slices.IndexFunc(addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() == bind.Is4() })
		addr := addrs[max(sameFamily, 0)]
		if addr.Addr().IsUnspecified() {
			return addr, fmt.Errorf("advertise: peers cannot reach this node at %s", addr.Addr())
		}
		return addr, nil
	}
	if !bind.IsUnspecified() {
		return netip.AddrPortFrom(bind, port), nil
	}
	own, err := net.InterfaceAddrs()
	for _, addr := range own {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			if ip := prefix.Addr(); ip.IsGlobalUnicast() && (ip.Is4() || bind.Is6()) {
				return netip.AddrPortFrom(ip, port), nil
			}
		}
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port), err
}
