package qmc

import (
	"os"
	"strings"
	"unsafe"

	"github.com/mote/mote/internal/memory"
)

// uncleared is [memory.Floats] for a caller that sets every element. Go clears memory that it
// reuses on one thread, which takes half as long as it does to fill it with points on two.
func uncleared(what string, n int) ([]float64, error) {
	if n < 1<<19 || memory.Check(what, 8*int64(n)) != nil {
		return memory.Floats(what, n)
	}
	var room strings.Builder // the standard library's one way to such memory; its string is never used as one
	room.Grow(8 * n)
	room.WriteByte(0)
	start := unsafe.StringData(room.String())
	memory.PreferHugePages(unsafe.Slice(start, 8*n)[-uintptr(unsafe.Pointer(start))%uintptr(os.Getpagesize()):])
	return unsafe.Slice((*float64)(unsafe.Pointer(start)), n), nil
}
