package arrays

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/edsrzf/mmap-go"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
)

// mostInMemory is the size in bytes above which an array is mapped.
var mostInMemory int64 = 256 << 20

func (r request) array(path string, in *input.File) (*File, error) {
	if !in.StartsWith(ndarray.NPYMagic) {
		return nil, errNotArray
	}
	start := ndarray.NPYHeaderSize(in)
	h, err := ndarray.ReadHeader(in, func(ndarray.Header) error { return nil })
	if err != nil {
		return nil, err
	}
	if r.like != nil && r.like.Shape[0] == 1 && slices.Equal(h.Shape, r.like.Shape[1:]) { // A lone channel needs no axis.
		if channel := strings.IndexByte(r.Layout, 'C'); channel > 0 {
			h.Shape = slices.Insert(h.Shape, channel-1, 1)
		}
	}
	if r.like != nil && len(h.Shape) == len(r.Layout)-1 {
		h.Shape = append([]int{1}, h.Shape...)
	}
	layout, err := chooseLayout(r.Layout, h.Shape)
	if err != nil {
		return nil, err
	}
	if err := memory.Check("one example", ndarray.Product(append([]int{32}, h.Shape[1:]...)...)); err != nil {
		return nil, err
	}
	f, s := new(File), &store{path: path, Array: &ndarray.Array{Header: h}}
	if h.Bytes() > mostInMemory && in.Size == start+h.Bytes() && in.Held == nil {
		if f.mapped, err = mapFile(path, in.Size); err != nil {
			return nil, err
		}
		s.Data = f.mapped[start:]
		f.Notes = []string{fmt.Sprintf("The array, of %s, stays on disk", humanize.Bytes(uint64(h.Bytes())))}
	} else if s.Array, err = h.Read(in); err != nil {
		return nil, err
	}
	s.arrangement = arrange(layout, h.Shape, h.Fortran && f.mapped != nil)
	f.Examples = &datasets.Examples{Count: h.Shape[0], Shape: s.shape, Store: s, Form: datasets.Form{Layout: layout}}
	return f, nil
}

func mapFile(path string, size int64) (mmap.MMap, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return mmap.MapRegion(file, int(size), mmap.RDONLY, 0, 0)
}

// store reads examples from the bytes of an array, which keep their own type and order.
type store struct {
	*ndarray.Array
	arrangement
	path string
}

// Read implements [datasets.Reader].
func (s *store) Read(dst []float32, i int) (err error) {
	// Saving over a mapped file takes its pages away.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		fault := recover()
		if _, unmapped := fault.(interface{ Addr() uintptr }); unmapped {
			err = fmt.Errorf("%s was cut short or lost while it was being read: restore it", s.path)
		} else if fault != nil {
			panic(fault)
		}
	}()
	first := i * s.stride
	if s.Dtype.Name == "float32" && !s.BigEndian {
		for j, offset := range s.offsets {
			dst[j] = math.Float32frombits(binary.LittleEndian.Uint32(s.Data[4*(first+offset):]))
		}
		return nil
	}
	for j, offset := range s.offsets {
		dst[j] = float32(s.At(first + offset))
	}
	return nil
}

// checkFinite names the first value that is not, before any work is spent on the examples.
func (f *File) checkFinite(ctx context.Context, path string) error {
	s, example := f.Store.(*store), make([]float32, f.Size())
	for i := range f.Count {
		if err := cmp.Or(ctx.Err(), s.Read(example, i)); err != nil {
			return err
		}
		at := slices.IndexFunc(example, numeric.NotFinite)
		if at < 0 {
			continue
		}
		index := make([]int, len(s.Shape))
		for axis, rest := len(index)-1, arrange(f.Form.Layout, s.Shape, false).offsets[at]; axis > 0; axis-- {
			index[axis] = rest % s.Shape[axis]
			rest /= s.Shape[axis]
		}
		index[0] = i
		return fmt.Errorf("%s: element %v %w", path, index, unusable(s.At(i*s.stride+s.offsets[at])))
	}
	return nil
}

// unusable says what is wrong with a value that is no finite float32.
func unusable(value float64) error {
	switch {
	case math.IsNaN(value):
		return errors.New("is missing or NaN; drop such examples, or fill in their values")
	case math.IsInf(value, 0):
		return errors.New("is infinite; drop such examples, or fill in their values")
	}
	return fmt.Errorf("is %g, which float32 cannot hold; use larger units", value)
}
