package heap

import (
	"math"
	"runtime"
	"syscall"
	"unsafe"
)

// takeHugePages asks for them for the start of the heap. It is only advice, so a refusal does not matter.
func takeHugePages() {
	const chunk, more = 4 << 20, 56 << 20 // Go maps a chunk at a time.
	for _, resource := range []int{syscall.RLIMIT_AS, syscall.RLIMIT_DATA} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) != nil || limit.Cur < math.MaxInt64 {
			return // A ulimit counts pages that are never touched.
		}
	}
	// Mapping undoes any advice, so the heap grows first, by pages that are then freed untouched.
	start := uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, more))))
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start/chunk*chunk, more+chunk, syscall.MADV_HUGEPAGE)
	runtime.GC()
}
