package sharedkeys

import (
	"bytes"
	"slices"
	"testing"

	"github.com/grapevine-pubsub/grapevine/resp"
)

func FuzzWhatIsReadIsWrittenAlike(f *testing.F) {
	f.Add(appendArgs(nil, [][]byte{[]byte("SET"), {}, []byte("v")}))
	f.Add((&connState{clientID: 7, db: 3, version: resp.RESP3, noLoop: true, watchedIn: failedWatch, user: "u", permissions: "~k +get"}).appendTo(nil))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := reader{rest: data}
		if args := r.args(nil); !r.malformed {
			again := reader{rest: appendArgs(nil, args)}
			if !slices.EqualFunc(again.args(nil), args, bytes.Equal) || again.more() {
				t.Errorf("the command %q changed", args)
			}
		}
		if state, ok := parseConnState(data, new(connState)); ok {
			if again, _ := parseConnState(state.appendTo(nil), &state); again != state {
				t.Errorf("%+v became %+v", state, again)
			}
		}
	})
}

func TestAFullLibraryKeepsLoadedScriptsLongest(t *testing.T) {
	l := library{journal: new(journal)}
	large := make([]byte, maxLibraryBytes/3)
	l.add([]byte("loaded"), large, true)
	l.add([]byte("older"), large, false)
	l.add([]byte("newer"), large, false)
	for digest, kept := range map[string]bool{"LOADED": true, "older": false, "newer": true} {
		if (l.Source([]byte(digest)) != nil) != kept {
			t.Errorf("%s: want kept to be %v", digest, kept)
		}
	}
}
