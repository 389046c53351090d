package socket

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func onEveryDirectStream(t *testing.T, test func(t *testing.T, near, far net.Conn)) {
	for _, path := range []string{"plain", "TLS"} {
		t.Run(path, func(t *testing.T) {
			p := newPair(t, "direct")
			near, far := p.net, p.peer
			if path == "TLS" {
				near, far = shakeHands(t, near, far, LargeStep)
			}
			must(t, near.SetDeadline(time.Now().Add(redistest.Patience)))
			test(t, Direct(near), Direct(far))
		})
	}
}

func TestADirectStreamCarriesMoreThanTheSocketHolds(t *testing.T) {
	onEveryDirectStream(t, func(t *testing.T, near, far net.Conn) {
		sent, written := make([]byte, overfull), make(chan error, 1)
		rand.Read(sent)
		go func() {
			_, err := near.Write(sent)
			written <- errors.Join(err, near.Close())
		}()
		got, err := io.ReadAll(far)
		if must(t, errors.Join(err, <-written)); !bytes.Equal(got, sent) {
			t.Errorf("got %d bytes that differ from the %d sent", len(got), len(sent))
		}
	})
}

func TestADirectStreamEndsItsWaits(t *testing.T) {
	onEveryDirectStream(t, func(t *testing.T, near, _ net.Conn) {
		must(t, near.SetDeadline(time.Now().Add(20*time.Millisecond)))
		if n, err := near.Read(make([]byte, 1)); n != 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a read past its deadline gave %d, %v", n, err)
		}
		must(t, near.SetDeadline(time.Now().Add(20*time.Millisecond)))
		if n, err := near.Write(make([]byte, overfull)); n == overfull || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a write past its deadline gave %d, %v", n, err)
		}
		must(t, near.SetDeadline(time.Time{}))
		time.AfterFunc(time.Millisecond, func() { near.Close() })
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a read during Close gave %v", err)
		}
	})
}
