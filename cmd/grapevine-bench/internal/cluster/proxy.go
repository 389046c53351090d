package cluster

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// proxyBuffer is the most that a slowProxy takes from a stream at once.
const proxyBuffer = 32 << 10

// slowProxy forwards a port of its own to a node's mesh port: streams at a
// limited rate, and datagrams as they come.
type slowProxy struct {
	streams   net.Listener
	datagrams net.PacketConn
	cancel    context.CancelFunc
	running   sync.WaitGroup
}

func startSlowProxy(to string, bytesPerSecond int) (*slowProxy, error) {
	target, err := net.ResolveUDPAddr("udp", to)
	if err != nil {
		return nil, err
	}
	p := new(slowProxy)
	if p.streams, err = net.Listen("tcp", address("0")); err != nil {
		return nil, err
	}
	if p.datagrams, err = net.ListenPacket("udp", p.streams.Addr().String()); err != nil {
		return nil, errors.Join(err, p.streams.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	// A node answers a datagram at the sender's advertised address, so one direction is enough.
	p.running.Go(func() {
		for buffer := make([]byte, 64<<10); ; {
			n, _, err := p.datagrams.ReadFrom(buffer)
			if err != nil {
				return
			}
			_, _ = p.datagrams.WriteTo(buffer[:n], target) // Datagrams may be lost.
		}
	})
	p.running.Go(func() {
		for in, err := p.streams.Accept(); err == nil; in, err = p.streams.Accept() {
			out, err := net.Dial("tcp", to)
			if err != nil {
				_ = in.Close()
				continue
			}
			p.running.Go(func() { copySlowly(ctx, out, in, bytesPerSecond) })
			p.running.Go(func() { copySlowly(ctx, in, out, bytesPerSecond) })
		}
	})
	return p, nil
}

// copySlowly copies until either side fails or ctx ends, and then closes the receiver.
func copySlowly(ctx context.Context, to, from net.Conn, bytesPerSecond int) {
	defer to.Close()
	defer context.AfterFunc(ctx, func() { _ = to.Close() })()
	// The kernel would otherwise queue megabytes, which a slow network does not.
	_ = from.(*net.TCPConn).SetReadBuffer(4 * proxyBuffer)
	for buffer := make([]byte, proxyBuffer); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		time.Sleep(time.Duration(n) * time.Second / time.Duration(bytesPerSecond))
	}
}

func (p *slowProxy) close() {
	p.cancel()
	_ = p.streams.Close()
	_ = p.datagrams.Close()
	p.running.Wait()
}
