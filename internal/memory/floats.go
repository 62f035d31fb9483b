package memory

import (
	"math"
	"os"
	"unsafe"
)

// Floats returns n zeros, or [Check]'s error. A large slice is on huge pages where the
// system has them, since filling it would otherwise be mostly page faults.
func Floats(what string, n int) ([]float64, error) {
	if err := Check(what, 8*int64(min(n, math.MaxInt/8))); err != nil {
		return nil, err
	}
	values := make([]float64, n)
	if n >= 1<<19 {
		start := unsafe.Pointer(&values[0])
		PreferHugePages(unsafe.Slice((*byte)(start), 8*n)[-uintptr(start)%uintptr(os.Getpagesize()):])
	}
	return values, nil
}
