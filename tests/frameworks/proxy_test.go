package frameworks

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// expectedErrors begin the errors that Redis 7.2 also gives these frameworks.
var expectedErrors = []string{
	"NOSCRIPT ", // a client sends a script's hash first, and its text if asked
	"ERR This instance has cluster support disabled",
	"ERR unknown subcommand 'maint_notifications'",
}

func isExpected(reply redistest.Frame) bool {
	// The redis-server may be 7.0.
	return slices.ContainsFunc(expectedErrors, reply.IsError) ||
		*againstRedis && strings.HasPrefix(strings.ToLower(reply.Text), "err unknown subcommand 'setinfo'")
}

// startProxy passes bytes to and from a server unchanged, and reports each unexpected error
// among its replies. Frameworks swallow some errors, or only log them and try again.
func startProxy(t *testing.T, server string, report func(reply string)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	var reported sync.Map
	stopped := make(chan struct{})
	t.Cleanup(func() {
		listener.Close()
		close(stopped)
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				t.Errorf("connecting to the server: %v", err)
				client.Close()
				continue
			}
			ended := make(chan struct{})
			running.Go(func() {
				_, _ = io.Copy(upstream, client) // ends when either side hangs up
				_ = upstream.(*net.TCPConn).CloseWrite()
			})
			running.Go(func() {
				defer close(ended)
				replies := redistest.Wrap(forwarding{upstream, client})
				for reply, err := replies.Read(); err == nil; reply, err = replies.Read() {
					for _, text := range unexpectedErrors(reply) {
						if _, again := reported.LoadOrStore(text, true); !again {
							report(text)
						}
					}
				}
			})
			running.Go(func() {
				select {
				case <-ended:
				case <-stopped:
				}
				client.Close()
				upstream.Close()
			})
		}
	})
	return listener.Addr().String()
}

// unexpectedErrors looks inside a reply too, since EXEC and scripts nest their errors.
func unexpectedErrors(reply redistest.Frame) (texts []string) {
	if reply.IsError("") && !isExpected(reply) {
		return []string{reply.Text}
	}
	for _, item := range reply.Items {
		texts = append(texts, unexpectedErrors(item)...)
	}
	return texts
}

// forwarding is a connection to the server that hands what is read from it to a client.
type forwarding struct {
	net.Conn
	client io.Writer
}

func (f forwarding) Read(buffer []byte) (int, error) {
	return io.TeeReader(f.Conn, f.client).Read(buffer)
}

// SetReadDeadline does nothing, because a framework's connection may be idle for any time.
func (forwarding) SetReadDeadline(time.Time) error { return nil }

func TestProxyReportsErrors(t *testing.T) {
	t.Parallel()
	reports := make(chan string, 10)
	client := redistest.Dial(t, startProxy(t, startNode(t), func(reply string) { reports <- reply }))
	client.Do("EVALSHA", strings.Repeat("0", 40), "0")
	client.Do("NOSUCHCOMMAND")
	client.Do("EVAL", "return {1, redis.error_reply('NESTED fault')}", "0")
	client.Check("+PONG", "PING") // a reply is looked at before the next is passed on
	for _, want := range []string{"ERR unknown command 'NOSUCHCOMMAND'", "NESTED fault"} {
		if len(reports) == 0 {
			t.Fatalf("%q was not reported", want)
		}
		if got := <-reports; !strings.HasPrefix(got, want) {
			t.Fatalf("got the report %q, want %q", got, want)
		}
	}
}
