// Package ndarray reads the arrays in IDX and .npy files, and writes the header of a .npy file.
package ndarray

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// ErrNotArray means that a file is in neither format.
var ErrNotArray = errors.New("not an IDX or .npy file")

// Header describes the array in an IDX or .npy file.
type Header struct {
	Dtype     Dtype
	Shape     []int
	BigEndian bool
	Fortran   bool // the first index varies fastest in the file
}

// Array holds its elements with the last index varying fastest.
type Array struct {
	Header
	Data []byte
}

// Len returns the number of elements.
func (a *Array) Len() int { return len(a.Data) / a.Dtype.Size }

// At returns element i.
func (a *Array) At(i int) float64 {
	return a.Dtype.decode(a.Data[i*a.Dtype.Size:][:a.Dtype.Size], a.BigEndian)
}

// Floats returns the elements, in the array's own memory if they have 8 bytes. The array cannot be read after that.
func (a *Array) Floats() (values []float64, err error) {
	start := unsafe.Pointer(unsafe.SliceData(a.Data))
	if a.Dtype.Size != 8 || uintptr(start)%8 != 0 {
		values, err = memory.Reuse("the array", nil, a.Len())
	} else if values = unsafe.Slice((*float64)(start), a.Len()); a.Dtype.Name == "float64" && !a.BigEndian {
		return values, nil
	}
	parallel.Spans(len(values), 2, func(from, to int) {
		switch data := a.Data[from*a.Dtype.Size:]; { // NumPy's usual types are worth a loop each.
		case a.Dtype.Name == "int64" && !a.BigEndian:
			for i := range values[from:to] {
				values[from+i] = float64(int64(binary.LittleEndian.Uint64(data[8*i:])))
			}
		case a.Dtype.Name == "float32" && !a.BigEndian:
			for i := range values[from:to] {
				values[from+i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
			}
		default:
			for i := from; i < to; i++ {
				values[i] = a.At(i)
			}
		}
	})
	return values, err
}

// Read reads an IDX or .npy file, provided that accept approves of its header.
// It returns ErrNotArray, having consumed nothing, if the file is neither.
func Read(in *input.File, accept func(Header) error) (*Array, error) {
	h, err := ReadHeader(in, accept)
	if err != nil {
		return nil, err
	}
	return h.Read(in)
}

// Take is [Read] for a reader that opens its file only once. An array that is in memory is then not copied.
func Take(in *input.File, accept func(Header) error) (*Array, error) {
	start := NPYHeaderSize(in)
	h, err := ReadHeader(in, accept)
	if err != nil {
		return nil, err
	}
	if in.Held == nil || h.Fortran || in.Size != start+h.Bytes() {
		return h.Read(in)
	}
	return &Array{h, in.Held.Take()[start:]}, nil
}

// ReadHeader reads up to the elements. It also checks that the file, if its size is known, can hold the array.
func ReadHeader(in *input.File, accept func(Header) error) (Header, error) {
	read := readIDXHeader
	if in.StartsWith(NPYMagic) {
		read = ReadNPYHeader
	} else if !in.StartsWith(IDXMagic) {
		return Header{}, ErrNotArray
	}
	h, err := read(in)
	if err != nil {
		return h, err
	}
	if err := accept(h); err != nil {
		return h, err
	}
	size := h.Bytes()
	if size == math.MaxInt64 {
		return h, fmt.Errorf("the header is corrupt: no file can hold shape %v; %s", h.Shape, input.FetchAgain)
	}
	if in.Size != input.UnknownSize && size > in.Size {
		return h, fmt.Errorf("the file is truncated or corrupt: its header promises %s (shape %v), but it holds %s; %s",
			humanize.Bytes(uint64(size)), h.Shape, humanize.Bytes(uint64(in.Size)), input.FetchAgain)
	}
	return h, nil
}

// Bytes returns the size of the elements.
func (h Header) Bytes() int64 { return Product(append([]int{h.Dtype.Size}, h.Shape...)...) }

// Read reads the elements, which must end the file.
func (h Header) Read(in *input.File) (a *Array, err error) {
	size, need := h.Bytes(), h.Bytes()
	if in.Size == input.UnknownSize || h.Fortran {
		need *= 2 // for a moment, while the pieces are joined or reordered
	}
	if err := memory.Check(fmt.Sprintf("an array of shape %v", h.Shape), need); err != nil {
		return nil, fmt.Errorf("%w; use less data or, if that shape is wrong, %s", err, input.FetchAgain)
	}
	a = &Array{Header: h}
	if in.Size != input.UnknownSize {
		a.Data = memory.Bytes(size)
		_, err = io.ReadFull(in, a.Data)
	} else if a.Data, err = io.ReadAll(io.LimitReader(in, size)); err == nil && int64(len(a.Data)) < size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	if h.Fortran {
		a.Data = fromFortran(a.Data, h.Shape, h.Dtype.Size)
	}
	return a, h.CheckEnd(in)
}

// CheckEnd refuses anything after the array. Reaching the end is also what makes gzip compare its checksum.
func (h Header) CheckEnd(in *input.File) error {
	if _, err := in.ReadByte(); err == nil {
		return fmt.Errorf("the file is corrupt: it goes on after its array of shape %v; %s", h.Shape, input.FetchAgain)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// fromFortran reorders elements of the given size so that the last index varies fastest.
func fromFortran(data []byte, shape []int, size int) []byte {
	ordered := make([]byte, 0, len(data))
	var gather func(shape []int, offset, stride int)
	gather = func(shape []int, offset, stride int) {
		if len(shape) == 0 {
			ordered = append(ordered, data[offset:offset+size]...)
			return
		}
		for i := range shape[0] {
			gather(shape[1:], offset+i*stride, stride*shape[0])
		}
	}
	if len(data) > 0 {
		gather(shape, 0, size)
	}
	return ordered
}

// Product multiplies sizes that are not negative, and stops at math.MaxInt64.
func Product(sizes ...int) int64 {
	total := int64(1)
	for _, size := range sizes {
		if size > 0 && total > math.MaxInt64/int64(size) {
			total = math.MaxInt64
		} else {
			total *= int64(size)
		}
	}
	return total
}

// BytesOf returns the memory of values, which is little-endian wherever mote runs.
func BytesOf(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
