package trace

import "math"

// Scalar is a number that is known, or else the node of a [Graph] that will compute it. The zero Scalar is 0.
// A node hides in the bits of a NaN, so that data takes no more memory than its numbers do.
type Scalar uint64

const nodeTag = 0x7FFD0000

// The constants that tests give.
const (
	Zero Scalar = 0
	One  Scalar = 0x3FF0000000000000
)

// Const returns a known number.
func Const(x float64) Scalar {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return Scalar(math.Float64bits(x))
}

// Consts returns known numbers.
func Consts(values []float64) []Scalar {
	all := make([]Scalar, len(values))
	for i, x := range values {
		all[i] = Const(x)
	}
	return all
}

// Truth returns 1 or 0.
func Truth(holds bool) Scalar {
	if holds {
		return One
	}
	return Zero
}

// Known reports whether the number is known.
func (s Scalar) Known() bool { return s>>32 != nodeTag }

// Float returns a known number, and NaN for any other.
func (s Scalar) Float() float64 { return math.Float64frombits(uint64(s)) }

// Floats is [Scalar.Float] for each.
func Floats(scalars []Scalar) []float64 {
	all := make([]float64, len(scalars))
	for i, s := range scalars {
		all[i] = s.Float()
	}
	return all
}

// AllKnown reports whether every number is known.
func AllKnown(scalars []Scalar) bool {
	for _, s := range scalars {
		if !s.Known() {
			return false
		}
	}
	return true
}

func ofNode(id int32) Scalar { return nodeTag<<32 | Scalar(id) }

func (s Scalar) node() int32 { return int32(s) }
