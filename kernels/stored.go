package kernels

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/x448/float16"
)

// Element is the type of a stored number.
type Element int

// The types in which weights are stored.
const (
	ElementFloat32 Element = iota
	ElementFloat16
	ElementBF16
)

func (e Element) String() string { return [...]string{"float32", "float16", "bfloat16"}[e] }

// Size is the number of bytes in an element.
func (e Element) Size() int { return [...]int{4, 2, 2}[e] }

// Stored is a tensor as a file holds it: in PyTorch's layout, little-endian, and perhaps not aligned.
// Its bytes must last unchanged for as long as a program uses them.
type Stored struct {
	Type  Element
	Shape []int
	Bytes []byte
}

// StoredFloats returns a tensor that shares the memory of the values.
func StoredFloats(values []float32, shape ...int) Stored {
	return Stored{ElementFloat32, shape, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))}
}

// Len is the number of elements.
func (s Stored) Len() int { return len(s.Bytes) / s.Type.Size() }

// Check says why the bytes are not a tensor of this type and shape, if they are not.
func (s Stored) Check() error {
	if s.Type < ElementFloat32 || s.Type > ElementBF16 {
		return fmt.Errorf("unknown type of element %d", s.Type)
	}
	if err := CheckShape(s.Shape...); err != nil {
		return err
	}
	size := s.Type.Size()
	for _, d := range s.Shape {
		size *= d
	}
	if size != len(s.Bytes) {
		return fmt.Errorf("%d bytes do not hold %v of the shape %v", len(s.Bytes), s.Type, s.Shape)
	}
	return nil
}

// Widen fills dst with the elements from first on.
func (s Stored) Widen(dst []float32, first int) {
	raw := s.Bytes[first*s.Type.Size():][:len(dst)*s.Type.Size()]
	switch s.Type {
	case ElementFloat32:
		copy(StoredFloats(dst).Bytes, raw) // mote runs on little-endian machines.
	case ElementFloat16:
		table := float16Values()
		for i := range dst {
			dst[i] = table[binary.LittleEndian.Uint16(raw[2*i:])]
		}
	case ElementBF16:
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
		}
	}
}

// float16Values is several times as fast as converting, which branches on the many subnormal weights.
var float16Values = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for bits := range table {
		table[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return table
})

// Floats returns a copy of all the elements.
func (s Stored) Floats() []float32 {
	values := make([]float32, s.Len())
	s.Widen(values, 0)
	return values
}

// StoredInput describes the input of a kernel that [Call.Weights] may replace.
// It is stored as [Out][In][Taps], and the kernel's own layout is [Taps][In][Out].
type StoredInput struct{ Input, Out, In, Taps int }

// StoredInputOf returns the input of k that can be read as it is stored, if there is one.
func StoredInputOf(k Kernel) (StoredInput, bool) {
	switch k := k.(type) {
	case Conv:
		return StoredInput{Input: 1, Out: k.Out, In: k.In, Taps: 9}, true
	case Linear:
		return StoredInput{Input: 2, Out: k.Out, In: k.In.Total(), Taps: 1}, true
	case Embedding: // A table has one layout.
		return StoredInput{Input: 1, Out: 1, In: k.Entries * k.Size, Taps: 1}, true
	}
	return StoredInput{}, false
}

// Held returns the stored weights in the kernel's own layout, which defines what [Call.Weights] means.
func (w StoredInput) Held(s Stored) []float32 {
	held, row := make([]float32, s.Len()), make([]float32, w.In*w.Taps)
	for out := range w.Out {
		s.Widen(row, out*len(row))
		for i, v := range row {
			held[(i%w.Taps*w.In+i/w.Taps)*w.Out+out] = v
		}
	}
	return held
}
