//go:build !amd64

package cpu

import "runtime"

// hasMixedCores takes an ARM processor under Linux to be in a server, and under any other system in a laptop.
func hasMixedCores() bool { return runtime.GOARCH == "arm64" && runtime.GOOS != "linux" }
