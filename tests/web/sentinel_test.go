package web

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/nodetest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func TestTheSentinelPortHasTheTLSOfTheClientPort(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	n := startSecure(t, "yes", "sentinel-port", port)
	connect := func(secure *tls.Config) *redistest.Conn {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		must(t, err)
		if secure != nil {
			conn = tls.Client(conn, secure)
		}
		t.Cleanup(func() { conn.Close() })
		return redistest.Wrap(conn)
	}
	trusted := redistest.Adopt(t, connect(n.as(issue(t, n.ca, x509.ExtKeyUsageClientAuth))))
	trusted.Check(`*["127.0.0.1" "`+portOf(n.Addr())+`"]`, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
	for who, conn := range map[string]*redistest.Conn{"a plain client": connect(nil), "one without a certificate": connect(n.as(nil))} {
		_ = conn.Write(redistest.Encode("PING")) // it may be refused already
		if reply, err := conn.Read(); err == nil {
			t.Errorf("%s got %s", who, reply)
		}
	}
}

func TestAPlainSentinelPortNamesAPlainPort(t *testing.T) {
	t.Parallel()
	plain, port := freePort(t), freePort(t)
	master := startSecure(t, "no", "port", plain)
	nodetest.Start(t, "sentinel-port", port, "join", master.MeshAddr())
	redistest.Dial(t, "127.0.0.1:"+port).Check(`*["127.0.0.1" "`+plain+`"]`, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster")
}
