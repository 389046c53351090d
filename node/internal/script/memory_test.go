package script_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/node/internal/reply"
	"github.com/grapevine-pubsub/grapevine/node/internal/script"
)

// patientHost never stops a script.
type patientHost struct{ fixedHost }

func (patientHost) Check(time.Duration) error { return nil }

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // for what pools hold
	return heapInUse()
}

// What stayed would raise the next run's limit, so that each run could take more than the last.
func TestARunPastItsLimitLeavesNothingOnTheHeap(t *testing.T) {
	const (
		limit = 8 << 20
		fill  = " while true do t[#t + 1] = ('x'):rep(1e4) end "
	)
	for name, source := range map[string]string{
		"a table":              "local t = {}" + fill,
		"after a coroutine":    "local t = {} coroutine.wrap(function() end)()" + fill,
		"suspended coroutines": "local t = {} while true do t[#t + 1] = coroutine.wrap(function() coroutine.yield() end) t[#t]() end",
		"calls that nest":      "local t = {} local function f(n) t[#t + 1] = ('x'):rep(1e3) return n > 0 and not f(n - 1) end while true do f(40) end",
		"in a protected call":  "local t = {} pcall(function()" + fill + "end)",
		"compiled chunks":      "local t = {} while true do t[#t + 1] = loadstring('return 1') end",
	} {
		r, w := script.NewRuntime(), reply.NewWriter(nil)
		compiled, err := r.Compile([]byte(source), limit)
		if err != nil {
			t.Fatal(err)
		}
		before := liveHeap()
		r.Run(compiled, script.Call{Host: patientHost{}, Memory: limit}, &w)
		if left := heapInUse() - before; left > limit/2 {
			t.Errorf("%s: %d bytes stay", name, left)
		}
		if got := string(w.Buffer.Joined()); !strings.Contains(got, "not enough memory") {
			t.Errorf("%s: got %q", name, got)
		}
		w.Buffer.Reset()
		runtime.KeepAlive(r)
		runtime.KeepAlive(compiled)
	}
}

func TestCompiledScriptsKeepNothingOfARunThatFailed(t *testing.T) {
	const size = 1 << 20
	r, w := script.NewRuntime(), reply.NewWriter(nil)
	defer w.Buffer.Reset()
	var cache script.Cache
	before := liveHeap()
	for i := range 20 {
		compiled, err := r.Compile(fmt.Appendf(nil, "local s = ('x'):rep(%d) error('failure ' .. %d)", size, i), memory)
		if err != nil {
			t.Fatal(err)
		}
		cache.Add(compiled, false)
		r.Run(compiled, script.Call{Host: patientHost{}, Memory: memory}, &w)
	}
	if left := liveHeap() - before; left > 2*size {
		t.Errorf("%d bytes stay", left)
	}
	runtime.KeepAlive(r)
	runtime.KeepAlive(&cache)
}
