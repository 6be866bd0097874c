// Package version says which release a binary is.
package version

import "runtime/debug"

// stamped is set by the release build with -X.
var stamped string

// String returns the release, the module version that go install recorded, or "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
