//go:build linux || darwin

package imageset

import (
	"math"

	"golang.org/x/sys/unix"
)

// freeSpace returns the bytes that a folder's disk has left, or math.MaxInt64 if it does not say.
func freeSpace(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(min(float64(disk.Bavail)*float64(disk.Bsize), 1<<62))
}
