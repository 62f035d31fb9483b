package cpu

import "runtime"

func pause()

// hasMixedCores takes Linux to be on a server, and any other system on a laptop's processor.
func hasMixedCores() bool { return runtime.GOOS != "linux" }
