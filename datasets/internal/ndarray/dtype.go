package ndarray

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// Dtype is a type of array element.
type Dtype struct {
	Name  string // as NumPy calls it
	Size  int
	value func(bits uint64) float64
}

// dtypes is keyed by NumPy's codes.
var dtypes = map[string]Dtype{
	"b1": {"bool", 1, integer[uint8]},
	"u1": {"uint8", 1, integer[uint8]},
	"u2": {"uint16", 2, integer[uint16]},
	"u4": {"uint32", 4, integer[uint32]},
	"u8": {"uint64", 8, integer[uint64]},
	"i1": {"int8", 1, integer[int8]},
	"i2": {"int16", 2, integer[int16]},
	"i4": {"int32", 4, integer[int32]},
	"i8": {"int64", 8, integer[int64]},
	"f2": {"float16", 2, func(bits uint64) float64 { return float64(float16.Frombits(uint16(bits)).Float32()) }},
	"f4": {"float32", 4, func(bits uint64) float64 { return float64(math.Float32frombits(uint32(bits))) }},
	"f8": {"float64", 8, math.Float64frombits},
}

func integer[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](bits uint64) float64 {
	return float64(T(bits))
}

// IsFloat tells floats from integers.
func (d Dtype) IsFloat() bool { return d.Name[0] == 'f' }

// decode returns the value of the element whose bytes are b.
func (d Dtype) decode(b []byte, bigEndian bool) float64 {
	var word [8]byte
	if bigEndian {
		copy(word[8-d.Size:], b)
		return d.value(binary.BigEndian.Uint64(word[:]))
	}
	copy(word[:], b)
	return d.value(binary.LittleEndian.Uint64(word[:]))
}
