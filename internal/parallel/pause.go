//go:build amd64 || arm64

package parallel

// pause tells the processor that this thread only spins, so that it saves power and
// leaves the core to any other thread on it.
func pause()
