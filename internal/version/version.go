// Package version names the build.
package version

import "runtime/debug"

// Version is set by the linker in release builds. After "go install MODULE@VERSION" it is the module's.
var Version = "dev"

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" { // A checkout has no sum.
		Version = info.Main.Version
	}
}
