// Package version names the running build.
package version

import "runtime/debug"

const module = "github.com/grapevine-pubsub/grapevine"

// stamp is set by the linker in builds that have no repository to look at, such as the image's.
var stamp string

// String returns the module's version as the Go toolchain recorded it, which
// names the commit for a build from a clone, or "devel" if it recorded none.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
