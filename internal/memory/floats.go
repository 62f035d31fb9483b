package memory

import (
	"math"
	"os"
	"strings"
	"unsafe"
)

// large is the length from which filling a slice would be mostly page faults.
const large = 1 << 19

// Floats returns n zeros, or [Check]'s error. A large slice is on huge pages where the system has them.
func Floats(what string, n int) ([]float64, error) {
	return floats(what, n, func() []float64 { return make([]float64, n) })
}

// Uncleared is [Floats] for a caller that sets every element. Go clears the memory that it
// reuses on one thread, which can take longer than all the threads take to fill it.
func Uncleared(what string, n int) ([]float64, error) {
	if n < large {
		return Floats(what, n)
	}
	return floats(what, n, func() []float64 {
		var room strings.Builder // the standard library's one way to such memory; its string is never used as one
		room.Grow(8 * n)
		room.WriteByte(0)
		return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.StringData(room.String()))), n)
	})
}

func floats(what string, n int, allocate func() []float64) ([]float64, error) {
	if err := Check(what, 8*int64(min(n, math.MaxInt/8))); err != nil {
		return nil, err
	}
	return onHugePages(allocate()), nil
}

// Bytes returns n zeros, on huge pages if they are many. The caller must [Check] their size.
func Bytes(n int64) []byte { return onHugePages(make([]byte, n)) }

func onHugePages[T any](values []T) []T {
	if size := len(values) * int(unsafe.Sizeof(values[0])); size >= 8*large {
		start := unsafe.Pointer(&values[0])
		PreferHugePages(unsafe.Slice((*byte)(start), size)[-uintptr(start)%uintptr(os.Getpagesize()):])
	}
	return values
}
