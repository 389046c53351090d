package load

import (
	"bytes"
	"strings"

	"github.com/grapevine-pubsub/grapevine/cmd/grapevine-bench/internal/wire"
)

// Places for numbers in a template. They have a fixed width, so filling them changes no length.
const (
	itemMark   = "########"
	randomMark = "@@@@@@@@"
	// MaxKeys is how many numbers fit a mark.
	MaxKeys = 100_000_000
)

// template is RESP with places for an item's number and for a random one.
type template struct {
	text          []byte
	item, randoms []int
}

func newTemplate(text string) template {
	t := template{text: []byte(text)}
	for at := 0; at < len(text); at++ {
		if bytes.HasPrefix(t.text[at:], []byte(itemMark)) {
			t.item, at = append(t.item, at), at+len(itemMark)-1
		} else if bytes.HasPrefix(t.text[at:], []byte(randomMark)) {
			t.randoms, at = append(t.randoms, at), at+len(randomMark)-1
		}
	}
	return t
}

func commandTemplate(line string) template {
	return newTemplate(string(wire.AppendCommand(nil, strings.Fields(line)...)))
}

func (t *template) appendTo(out []byte, item, random int) []byte {
	start := len(out)
	out = append(out, t.text...)
	fillMarks(out[start:], t.item, item)
	fillMarks(out[start:], t.randoms, random)
	return out
}

func fillMarks(text []byte, places []int, number int) {
	for _, at := range places {
		for i, n := len(itemMark)-1, uint32(number); i >= 0; i, n = i-1, n/10 {
			text[at+i] = '0' + byte(n%10)
		}
	}
}
