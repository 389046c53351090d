package websocket

import (
	"testing"
	"unsafe"

	"github.com/grapevine-pubsub/grapevine/node/internal/engine"
)

// These two are half of an idle WebSocket's memory. One more field would cost each a size class of the allocator, which is 64 bytes.
func TestAConnectionAndItsClientFitTheirSizeClass(t *testing.T) {
	const class, allocatorHeader = 576, 8
	for name, size := range map[string]uintptr{"connection": unsafe.Sizeof(connection{}), "engine.Client": unsafe.Sizeof(engine.Client{})} {
		if size > class-allocatorHeader {
			t.Errorf("%s takes %d bytes, want at most %d", name, size, class-allocatorHeader)
		}
	}
}
