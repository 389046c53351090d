// Package listen opens a node's listeners: a port on every address of the
// setting bind, and a Unix socket.
package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/grapevine-pubsub/grapevine/internal/bindlist"
)

// freePortTries bounds the search for a port that is free on every address.
const freePortTries = 10

// Addresses are those of the setting bind that this machine has.
type Addresses []bindlist.Address

// Available leaves out the optional addresses that this machine lacks, and those
// that another already covers. It takes no port that a server could want.
func Available(listed []bindlist.Address) (usable Addresses, skipped []string, err error) {
	for _, a := range listed {
		probe, err := net.ListenPacket("udp"+a.Family, netip.AddrPortFrom(a.IP, 0).String())
		switch {
		case err == nil:
			probe.Close()
			usable = append(usable, a)
		case a.Optional:
			skipped = append(skipped, a.IP.String())
		default:
			return nil, nil, fmt.Errorf("cannot listen on %s; if this machine may lack it, write -%[1]s: %w", a.IP, errors.Unwrap(err))
		}
	}
	if len(usable) == 0 {
		return nil, nil, errors.New("this machine has none of the addresses")
	}
	var distinct Addresses
	for i, a := range usable {
		repeated := slices.ContainsFunc(usable[:i], func(b bindlist.Address) bool { return b.IP == a.IP })
		covered := slices.ContainsFunc(usable, func(b bindlist.Address) bool {
			return b.IP != a.IP && b.IP.IsUnspecified() && b.IP.Is4() == a.IP.Is4()
		})
		if !repeated && !covered {
			distinct = append(distinct, a)
		}
	}
	return distinct, skipped, nil
}

// Main returns the address that other machines are told of: the first beyond
// loopback, or else the first.
func (as Addresses) Main() netip.Addr {
	return as[max(0, slices.IndexFunc(as, func(a bindlist.Address) bool { return !a.IP.IsLoopback() }))].IP
}

// TCP listens on one port of every address. Port 0 picks a free one.
func (as Addresses) TCP(ctx context.Context, port int, options net.ListenConfig) (net.Listener, error) {
	for try := 1; ; try++ {
		listener, err := as.listen(ctx, port, options)
		if port != 0 || try == freePortTries || !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
}

func (as Addresses) listen(ctx context.Context, port int, options net.ListenConfig) (net.Listener, error) {
	var open []net.Listener
	for _, a := range as {
		listener, err := options.Listen(ctx, "tcp"+a.Family, netip.AddrPortFrom(a.IP, uint16(port)).String())
		if err != nil {
			for _, other := range open {
				other.Close()
			}
			return nil, err
		}
		open, port = append(open, listener), listener.Addr().(*net.TCPAddr).Port
	}
	return Merge(open...), nil
}
