//go:build gpu

package cuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/driver"
)

// stagingWords is the size of the pinned memory that every copy goes through.
var stagingWords = 2 << 20

type buffer struct {
	device *device
	start  cu.DevicePtr // 0 once freed
	words  int
}

func (d *device) Alloc(words int) (kernels.Buffer, error) {
	b, err := d.alloc(words)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (d *device) alloc(words int) (*buffer, error) {
	b, err := d.allocUncleared(words)
	if err != nil {
		return nil, err
	}
	return b, d.do(func() error { return cu.MemsetD32Async(b.start, 0, int64(max(words, 1)), d.stream) })
}

// allocUncleared gives up the idle arena of lane programs before it reports that the card is full.
func (d *device) allocUncleared(words int) (*buffer, error) {
	if words < 0 {
		return nil, fmt.Errorf("cannot allocate %d words", words)
	}
	b, bytes := &buffer{device: d, words: words}, 4*int64(min(words, 1<<60))
	err := d.do(func() (err error) {
		b.start, err = cu.MemAlloc(max(bytes, 4))
		if !errors.Is(driver.Explain(err), driver.ErrOutOfMemory) {
			return err
		}
		free, _, err := cu.MemInfo()
		if err != nil {
			return err
		}
		return &kernels.OutOfMemoryError{Need: d.allocated + bytes, Have: d.allocated + free}
	})
	if _, full := errors.AsType[*kernels.OutOfMemoryError](err); full && d.arena != nil {
		d.dropArena()
		return d.allocUncleared(words)
	}
	if err != nil {
		return nil, err
	}
	d.allocated += bytes
	return b, nil
}

func (b *buffer) Len() int { return b.words }

func (b *buffer) at(offset int) cu.DevicePtr { return b.start + cu.DevicePtr(4*offset) }

// copy moves a range a piece at a time, each through a free part of the staging memory.
func (b *buffer) copy(offset int, host []byte, move func(at cu.DevicePtr, piece []byte, staged []float32) error) error {
	if offset < 0 || offset+numeric.CeilDiv(len(host), 4) > b.words {
		return kernels.ErrOutside
	}
	d := b.device
	return d.do(func() error {
		for piece := range slices.Chunk(host, 4*len(d.staging)) {
			words := numeric.CeilDiv(len(piece), 4)
			if d.staged+words > len(d.staging) {
				if err := d.wait(); err != nil {
					return err
				}
			}
			d.staged += words
			if err := move(b.at(offset), piece, d.staging[d.staged-words:d.staged]); err != nil {
				return err
			}
			offset += words
		}
		return nil
	})
}

func bytesOf(words []float32) []byte { return kernels.StoredFloats(words).Bytes }

func (b *buffer) Write(offset int, src []float32) error { return b.writeBytes(offset, bytesOf(src)) }

func (b *buffer) writeBytes(offset int, src []byte) error {
	return b.copy(offset, src, func(at cu.DevicePtr, piece []byte, staged []float32) error {
		copy(bytesOf(staged), piece)
		return cu.MemcpyHtoDAsync(at, unsafe.Pointer(&staged[0]), int64(len(piece)), b.device.stream)
	})
}

func (b *buffer) Read(offset int, dst []float32) error {
	return b.copy(offset, bytesOf(dst), func(at cu.DevicePtr, piece []byte, staged []float32) error {
		err := b.device.fetch(staged, at)
		copy(piece, bytesOf(staged))
		return err
	})
}

// fetch copies to pinned memory, and waits for that.
func (d *device) fetch(pinned []float32, from cu.DevicePtr) error {
	if err := cu.MemcpyDtoHAsync(unsafe.Pointer(unsafe.SliceData(pinned)), from, 4*int64(len(pinned)), d.stream); err != nil {
		return err
	}
	return d.wait()
}

// Edit works in pinned memory of its own, so that only the card copies.
func (b *buffer) Edit(offset, n int, change func([]float32) error) error {
	if offset < 0 || n < 0 || offset+n > b.words {
		return kernels.ErrOutside
	}
	d := b.device
	if err := d.do(func() error {
		if err := d.growEdited(n); err != nil {
			return err
		}
		return d.fetch(d.edited[:n], b.at(offset))
	}); err != nil {
		return err
	}
	if err := change(d.edited[:n]); err != nil {
		return err
	}
	return d.do(func() error {
		return cu.MemcpyHtoDAsync(b.at(offset), unsafe.Pointer(&d.edited[0]), 4*int64(n), d.stream)
	})
}

func (d *device) growEdited(words int) (err error) {
	if d.edited != nil && len(d.edited) >= words {
		return nil
	}
	if err := d.wait(); err != nil {
		return err
	}
	if err := freePinned(&d.edited); err != nil {
		return err
	}
	d.edited, err = driver.Pinned(max(words, 1))
	return err
}

func freePinned(memory *[]float32) (err error) {
	if *memory != nil {
		err, *memory = cu.MemFreeHost(unsafe.Pointer(&(*memory)[0])), nil
	}
	return err
}

func (b *buffer) Close() {
	if b.start != 0 {
		b.device.release(func() error { return cu.MemFree(b.start) })
		b.device.allocated -= 4 * int64(b.words)
		b.start, b.words = 0, 0
	}
}
