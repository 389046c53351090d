package gossip

import (
	"net/netip"
	"slices"
	"sync"
)

const (
	// maxListings bounds a directory. Past it, the listing that was heard of longest ago goes.
	maxListings = 4096
	// addressesPerName is how many of a name's addresses are worth a try.
	addressesPerName = 3
)

// directory knows where members were last heard of, from memberlist and from every handshake. It does
// without the mesh's lock, so that a member which returns during a long command can be dialled at once.
type directory struct {
	mu       sync.Mutex
	listings []listing // the latest last
}

// listing is one boot of a member.
type listing struct {
	boot   bootID
	name   string
	addr   netip.AddrPort
	member bool // memberlist takes it for alive
}

// heard notes a boot that has just shaken hands.
func (d *directory) heard(h hello) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.promote(listing{boot: h.Boot, name: h.Name, addr: h.Addr})
}

// apply notes what memberlist says of a boot.
func (d *directory) apply(boot bootID, event memberEvent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.index(boot); i >= 0 {
		d.listings[i].member = event.alive
	} else if event.alive {
		d.promote(listing{boot, event.name, event.addr, true})
	}
}

func (d *directory) index(boot bootID) int {
	return slices.IndexFunc(d.listings, func(l listing) bool { return l.boot == boot })
}

func (d *directory) promote(l listing) {
	if i := d.index(l.boot); i >= 0 {
		l.member = d.listings[i].member
		d.listings = slices.Delete(d.listings, i, i+1)
	} else if len(d.listings) == maxListings {
		d.listings = slices.Delete(d.listings, 0, 1)
	}
	d.listings = append(d.listings, l)
}

// addresses returns where a name may be, the latest first.
func (d *directory) addresses(name string) (addrs []netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range slices.Backward(d.listings) {
		// An earlier boot that memberlist has found dead is gone. The latest may only be cut off.
		if l.name == name && (l.member || len(addrs) == 0) && len(addrs) < addressesPerName && !slices.Contains(addrs, l.addr) {
			addrs = append(addrs, l.addr)
		}
	}
	return addrs
}

func (d *directory) alive() (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.listings {
		if l.member {
			names = append(names, l.name)
		}
	}
	return names
}
