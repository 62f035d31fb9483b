//go:build !linux && !darwin

package imageset

import "math"

// freeSpace is not known on this system, so a full disk shows only when it is written to.
func freeSpace(string) int64 { return math.MaxInt64 }
