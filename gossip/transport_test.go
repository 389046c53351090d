package gossip

import (
	"encoding/binary"
	"testing"
	"time"
)

func TestAnOversizedMemberlistStreamIsCutOff(t *testing.T) {
	scenario(t, func(t *testing.T, c *cluster) {
		a, b, other := c.threeNodes(t)
		conn, err := c.net.newMachine(simAddr(9)).connect(a.addr)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		// The cluster's label, and a compressed message whose MessagePack map announces a long string.
		const size = 8 * maxMemberlistStream
		stream := binary.BigEndian.AppendUint32([]byte("\xf4\x04test\x09\x81\xa3Buf\xdb"), size)
		_ = conn.SetDeadline(time.Now().Add(simTimeout / 2))
		written, _ := conn.Write(append(stream, make([]byte, size)...))
		// The network takes one window more than the node has read.
		if written < maxMemberlistStream || written > 1+maxMemberlistStream+c.net.window {
			t.Errorf("the node took %d bytes", written)
		}
		if !meshed(a, b, other) {
			t.Error("a link was lost")
		}
	})
}
