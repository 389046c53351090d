package freeport

import (
	"net"
	"strconv"
	"testing"
)

// Without the reservation, 1,000 draws from Linux's 14,000 candidates repeat about 35 ports.
func TestAReservedPortIsNotHandedOutAgainAndCanBeListenedOn(t *testing.T) {
	reserved := map[int]bool{}
	for range 1000 {
		port, err := Reserve()
		if err != nil {
			t.Fatal(err)
		}
		if reserved[port] {
			t.Fatalf("port %d was handed out twice", port)
		}
		reserved[port] = true
	}
	for port := range reserved {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}
