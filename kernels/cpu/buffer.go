package cpu

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

const hugePage = 2 << 20

// buffer is mapped outside the Go heap: assembly may then hold its addresses, and the
// collector does not let garbage grow to its size.
type buffer struct {
	device  *Device
	mapping mmap.MMap
	start   simd.Addr
	words   int
}

// Alloc implements [kernels.Allocator].
func (d *Device) Alloc(words int) (kernels.Buffer, error) {
	b, err := d.alloc(words)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (d *Device) alloc(words int) (*buffer, error) {
	if words < 0 {
		return nil, fmt.Errorf("cannot allocate %d words", words)
	}
	if need := d.allocated.Load() + 4*int64(min(words, 1<<60)); need > memory.Limit() {
		return nil, &kernels.OutOfMemoryError{Need: need, Have: memory.Limit()}
	}
	if e, ok := errors.AsType[*memory.TooLargeError](memory.Check("a buffer", 4*int64(words))); ok { // the heap has the rest
		held := d.allocated.Load()
		return nil, &kernels.OutOfMemoryError{Need: held + e.Need, Have: held + max(e.Limit-e.InUse, 0)}
	}
	size, align := 4*(words+simd.Slack), 1
	if size >= hugePage/4 {
		size, align = numeric.RoundUp(size, hugePage)+hugePage, hugePage
	}
	access := mmap.COPY // which on Unix means private, and so allows huge pages
	if runtime.GOOS == "windows" {
		access = mmap.RDWR // or else it sets aside room for two of each page
	}
	mapping, err := mmap.MapRegion(nil, size, access, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("the system refused %.3g GB of memory: %w", float64(size)/1e9, err)
	}
	memory.PreferHugePages(mapping)
	d.allocated.Add(4 * int64(words))
	first := uintptr(unsafe.Pointer(&mapping[0]))
	return &buffer{d, mapping, simd.Addr(first + -first%uintptr(align)), words}, nil
}

func (b *buffer) Len() int { return b.words }

func (b *buffer) Write(offset int, src []float32) error {
	if offset < 0 || offset+len(src) > b.words {
		return kernels.ErrOutside
	}
	copy(b.start.Plus(offset).Floats(len(src)), src)
	return nil
}

func (b *buffer) Read(offset int, dst []float32) error {
	if offset < 0 || offset+len(dst) > b.words {
		return kernels.ErrOutside
	}
	copy(dst, b.start.Plus(offset).Floats(len(dst)))
	return nil
}

func (b *buffer) Edit(offset, n int, change func([]float32) error) error {
	if offset < 0 || n < 0 || offset+n > b.words {
		return kernels.ErrOutside
	}
	return change(b.start.Plus(offset).Floats(n))
}

func (b *buffer) Close() {
	if b.mapping != nil {
		_ = b.mapping.Unmap() // it fails only for memory that is not mapped
		b.device.allocated.Add(-4 * int64(b.words))
		*b = buffer{}
	}
}
