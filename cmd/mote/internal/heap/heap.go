// Package heap readies Go's heap for a short command, which would else spend a third of its time on page faults and
// collections. It acts when it is imported, since other packages allocate megabytes before main begins.
// It imports next to nothing, so that Go initialises it before the largest of those.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The first collection of the command's own comes at about 64 MB, 16 times later than usual, and the usual pace follows it.
func init() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(1600)
		takeHugePages()
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
