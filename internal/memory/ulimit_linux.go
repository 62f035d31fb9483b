package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// unmapped returns how many more bytes `ulimit -v` and `ulimit -d` let this process map, or math.MaxInt64.
func unmapped() int64 {
	var space, data unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &space) != nil || unix.Getrlimit(unix.RLIMIT_DATA, &data) != nil ||
		min(space.Cur, data.Cur) >= math.MaxInt64 {
		return math.MaxInt64
	}
	var spacePages, dataPages, other int64
	statm, _ := os.ReadFile("/proc/self/statm") // without it, the limits themselves are the best guess
	_, _ = fmt.Sscan(string(statm), &spacePages, &other, &other, &other, &other, &dataPages)
	left := func(limit unix.Rlimit, pages int64) int64 {
		return int64(min(limit.Cur, math.MaxInt64)) - pages*int64(os.Getpagesize())
	}
	// Go's heap takes address space in arenas of 64 MiB, and makes it writable in chunks of 4 MiB.
	// Its records of the heap take about a part in a thousand, and small objects need room too.
	const arena, chunk, rest = 64 << 20, 4 << 20, 16 << 20
	room := min(left(space, spacePages)-arena, left(data, dataPages)-chunk) - rest
	return room - room/512
}
