package datasets

import (
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

var errNotArray = errors.New("not an IDX or .npy file")

// header describes the array in an IDX or .npy file.
type header struct {
	dtype     dtype
	shape     []int
	bigEndian bool
	fortran   bool // the first index varies fastest in the file
}

// array holds its elements with the last index varying fastest.
type array struct {
	header
	data []byte
}

func (a *array) len() int { return len(a.data) / a.dtype.size }

func (a *array) at(i int) float64 {
	return a.dtype.decode(a.data[i*a.dtype.size:][:a.dtype.size], a.bigEndian)
}

// floats returns the elements, in the array's own memory if they are float64 already.
func (a *array) floats() ([]float64, error) {
	if start := unsafe.Pointer(unsafe.SliceData(a.data)); a.dtype.name == "float64" && !a.bigEndian && uintptr(start)%8 == 0 {
		return unsafe.Slice((*float64)(start), a.len()), nil
	}
	values, err := memory.Floats("the array", a.len())
	parallel.Spans(len(values), 4, func(from, to int) {
		for i := from; i < to; i++ {
			values[i] = a.at(i)
		}
	})
	return values, err
}

// readArray reads an IDX or .npy file, provided that accept approves of its header.
// It returns errNotArray, having consumed nothing, if the file is neither.
func readArray(in *input, accept func(header) error) (*array, error) {
	h, err := readHeader(in, accept)
	if err != nil {
		return nil, err
	}
	return h.read(in)
}

// readHeader also checks that the file, if its size is known, can hold the array.
func readHeader(in *input, accept func(header) error) (header, error) {
	read := readIDXHeader
	if in.startsWith(npyMagic) {
		read = readNPYHeader
	} else if !in.startsWith(idxMagic) {
		return header{}, errNotArray
	}
	h, err := read(in)
	if err != nil {
		return h, err
	}
	if err := accept(h); err != nil {
		return h, err
	}
	size := h.bytes()
	if size == math.MaxInt64 {
		return h, fmt.Errorf("the header is corrupt: no file can hold shape %v; %s", h.shape, fetchAgain)
	}
	if in.size != unknownSize && size > in.size {
		return h, fmt.Errorf("the file is truncated or corrupt: its header promises %s (shape %v), but it holds %s; %s",
			humanize.Bytes(uint64(size)), h.shape, humanize.Bytes(uint64(in.size)), fetchAgain)
	}
	return h, nil
}

func (h header) bytes() int64 { return product(append([]int{h.dtype.size}, h.shape...)...) }

func (h header) read(in *input) (*array, error) {
	data, err := readData(in, h)
	if err != nil {
		return nil, err
	}
	if h.fortran {
		data = fromFortran(data, h.shape, h.dtype.size)
	}
	return &array{h, data}, nil
}

// readData reads the rest of the file, which must be just what h promises.
func readData(in *input, h header) (data []byte, err error) {
	size := h.bytes()
	need := size
	if in.size == unknownSize || h.fortran {
		need *= 2 // for a moment, while the pieces are joined or reordered
	}
	if err := memory.Check(fmt.Sprintf("an array of shape %v", h.shape), need); err != nil {
		return nil, fmt.Errorf("%w; use less data or, if that shape is wrong, %s", err, fetchAgain)
	}

	if in.size == unknownSize {
		data, err = io.ReadAll(io.LimitReader(in, size))
	} else {
		data, err = in.readBytes("the array", int(size))
	}
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < size {
		return nil, io.ErrUnexpectedEOF
	}
	return data, h.checkEnd(in)
}

// checkEnd refuses anything after the array. Reaching the end is also what makes gzip compare its checksum.
func (h header) checkEnd(in *input) error {
	if _, err := in.ReadByte(); err == nil {
		return fmt.Errorf("the file is corrupt: it goes on after its array of shape %v; %s", h.shape, fetchAgain)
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
