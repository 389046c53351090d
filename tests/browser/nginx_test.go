package browser

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
	"github.com/grapevine-pubsub/grapevine/internal/token"
)

// checkStreams expects a node to have failed, since that is when nginx logs most.
func (s *site) checkStreams() {
	t := s.t
	signed, err := token.Sign(secret, token.Claims{Subject: "reader", Expires: time.Now().Add(time.Hour), Subscribe: []string{"news"}, Publish: []string{"news"}})
	must(t, err)
	client := http.Client{Timeout: redistest.Patience}
	stream, err := client.Get("http://" + s.addr + "/subscribe?channel=news&token=" + signed)
	must(t, err)
	defer stream.Body.Close()
	lines := bufio.NewScanner(stream.Body)
	for range s.nodes {
		response, err := client.Post("http://"+s.addr+"/publish?channel=news&token="+signed, "text/plain", strings.NewReader("hi"))
		must(t, err)
		response.Body.Close()
		for lines.Scan() && !strings.Contains(lines.Text(), `"payload"`) {
		}
		if lines.Text() != `data: {"channel":"news","payload":"hi"}` {
			t.Fatalf("after a publish with %s, the stream has %q: %v", response.Status, lines.Text(), lines.Err())
		}
	}

	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(s.logs, name))
		must(t, err)
		return string(content)
	}
	redistest.Eventually(t, "nginx to log the requests", func() bool { return strings.Count(read("grapevine.log"), `"POST /publish" 200`) == len(s.nodes) })
	logs := read("grapevine.log") + read("error.log")
	for _, n := range s.nodes {
		logs += n.Output()
	}
	if strings.Contains(logs, "eyJ") || strings.Contains(logs, secret) { // every JWT starts so
		t.Errorf("a token or the secret is in the logs:\n%s", logs)
	}
}
