package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// The page is tested in tests/browser. This is about the nodes that the command embeds.
func TestABackendsLineReachesBothNodes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, listener) }()
	defer func() { stop(); must(<-ended) }()

	site, fields := "http://"+listener.Addr().String(), map[string]string{}
	api := func(action string) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, site+"/api/"+action+"?room=lobby", nil)
		must(err)
		request.Header.Set("Authorization", "Bearer "+fields["session"])
		response, err := http.DefaultClient.Do(request)
		must(err)
		defer response.Body.Close()
		must(json.NewDecoder(response.Body).Decode(&fields))
	}
	api("login")
	api("token")
	api("roll")
	for range 2 {
		socket, _, err := websocket.Dial(ctx, site+"/ws?token="+fields["token"], &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {site}}})
		must(err)
		must(socket.Write(ctx, websocket.MessageText, []byte(`{"id":1,"op":"subscribe","patterns":["chat/lobby/*"],"last":1}`)))
		for frame := []byte{}; !strings.Contains(string(frame), "guest-1 rolled a "); {
			_, frame, err = socket.Read(ctx)
			must(err)
		}
		must(socket.CloseNow())
	}
}
