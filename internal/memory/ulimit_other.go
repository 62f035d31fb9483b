//go:build !linux

package memory

import "math"

// unmapped returns math.MaxInt64: mote reads the ulimits on memory only on Linux.
func unmapped() int64 { return math.MaxInt64 }
