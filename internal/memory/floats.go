package memory

import (
	"math"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/bytedance/gopkg/lang/dirtmake"
)

// large is the length from which filling a slice would be mostly page faults.
const large = 1 << 19

// Floats returns n zeros, or [Check]'s error. A large slice is on huge pages where the system has them.
func Floats(what string, n int) ([]float64, error) {
	if err := Check(what, 8*int64(min(n, math.MaxInt/8))); err != nil {
		return nil, err
	}
	return onHugePages(make([]float64, n)), nil
}

// Reuse returns n words of a destination, or new ones if it is too small. The caller must set them all: even new ones are not
// cleared, since Go would do that on one thread, which can take longer than all the threads take to fill them.
func Reuse(what string, dst []float64, n int) ([]float64, error) {
	if n <= cap(dst) {
		return dst[:n], nil
	}
	if n < large {
		return Floats(what, n)
	}
	if err := Check(what, 8*int64(min(n, math.MaxInt/8))); err != nil {
		return nil, err
	}
	bytes := onHugePages(dirtmake.Bytes(8*n, 8*n))
	return unsafe.Slice((*float64)(unsafe.Pointer(&bytes[0])), n), nil
}

// Result is [Reuse] for an array that a call will return. A worker lends the memory, so that its caller needs no copy.
func Result(what string, dst []float64, n int) ([]float64, error) {
	if lend := lender.Load(); lend != nil && n > cap(dst) {
		if values := (*lend)(n); values != nil {
			return values, nil
		}
	}
	return Reuse(what, dst, n)
}

var lender atomic.Pointer[func(n int) []float64]

// LendResults has [Result] ask for its words first from lend, which may return nil. This acts on the whole process.
func LendResults(lend func(n int) []float64) { lender.Store(&lend) }

// Bytes returns n zeros, on huge pages if they are many. The caller must [Check] their size.
func Bytes(n int64) []byte { return onHugePages(make([]byte, n)) }

func onHugePages[T any](values []T) []T {
	if size := len(values) * int(unsafe.Sizeof(values[0])); size >= 8*large {
		start := unsafe.Pointer(&values[0])
		PreferHugePages(unsafe.Slice((*byte)(start), size)[-uintptr(start)%uintptr(os.Getpagesize()):])
	}
	return values
}
