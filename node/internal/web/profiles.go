package web

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

const maxRecording = 10 * time.Minute

// profiles serves /debug/pprof/ for `go tool pprof`. Importing net/http/pprof
// would put the same, and the command line with its secrets, on the default mux
// of every program that embeds a node.
func profiles(w http.ResponseWriter, r *http.Request) {
	switch name := r.PathValue("name"); {
	case name == "":
		fmt.Fprint(w, "profile?seconds=N\ntrace?seconds=N\n")
		for _, p := range pprof.Profiles() {
			fmt.Fprintln(w, p.Name())
		}
	case name == "profile":
		record(w, r, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		record(w, r, trace.Start, trace.Stop)
	case pprof.Lookup(name) != nil:
		debug, _ := strconv.Atoi(r.FormValue("debug")) // 0, the binary form, by default
		_ = pprof.Lookup(name).WriteTo(w, debug)       // it fails only if the client has gone
	default:
		http.NotFound(w, r)
	}
}

func record(w http.ResponseWriter, r *http.Request, start func(io.Writer) error, stop func()) {
	length, err := time.ParseDuration(cmp.Or(r.FormValue("seconds"), "30") + "s")
	if err != nil || length <= 0 || length > maxRecording {
		http.Error(w, fmt.Sprintf("seconds must be a number above 0 and up to %.0f", maxRecording.Seconds()), http.StatusBadRequest)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + ioTimeout))
	if err := start(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer stop()
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
}
