// Package bindlist reads the setting bind, which lists addresses as in Redis.
package bindlist

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

// Address is one entry of the list.
type Address struct {
	IP netip.Addr
	// Family ends the name of a network for package net: "4", "6", or "" for the
	// only address of a list, so that 0.0.0.0 or :: alone takes both.
	Family string
	// Optional is written as a leading "-": the machine may lack the address.
	Optional bool
}

var wildcards = map[string]string{"*": "0.0.0.0", "::*": "::"}

// Resolve looks up the addresses and names in a list. An empty one is 127.0.0.1.
func Resolve(list string) ([]Address, error) {
	words := setting.List(list)
	if len(words) == 0 {
		words = []string{"127.0.0.1"}
	}
	var addresses []Address
	for _, word := range words {
		host, optional := strings.CutPrefix(word, "-")
		wildcard, isWildcard := wildcards[host]
		if isWildcard {
			host = wildcard
		}
		resolved, err := net.ResolveIPAddr("ip", strings.Trim(host, "[]"))
		switch {
		case err != nil && optional:
			continue
		case err != nil:
			return nil, fmt.Errorf("%q is not an address of this machine: %w", word, err)
		case resolved.IP == nil:
			return nil, fmt.Errorf("%q is not an address", word)
		}
		a := Address{IP: (&net.TCPAddr{IP: resolved.IP, Zone: resolved.Zone}).AddrPort().Addr().Unmap(), Optional: optional}
		switch {
		case len(words) == 1 && !isWildcard:
		case a.IP.Is4():
			a.Family = "4"
		default:
			a.Family = "6"
		}
		addresses = append(addresses, a)
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%q names no address of this machine", list)
	}
	return addresses, nil
}
