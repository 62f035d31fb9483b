package sobol

import (
	_ "embed"
	"math/bits"
	"math/rand/v2"
)

// joeKuo is the table new-joe-kuo-6.21201 (see NOTICE.md), as qmc/testdata/generate.py packs it. Each dimension
// after the first has the degree of its polynomial in 5 bits, the inner coefficients, and then the first
// direction numbers less their last bit, which is 1. Low bits come first.
//
//go:embed directions.bin
var joeKuo string

// Digits is how many binary digits a coordinate has: those of a float64's fraction.
const Digits = 52

// tableReader gives the direction numbers of one dimension after another.
type tableReader struct{ dims, bit int }

func (r *tableReader) field(width int) (value uint64) {
	for i := range width {
		value |= uint64(joeKuo[r.bit/8]>>(r.bit%8)&1) << i
		r.bit++
	}
	return value
}

// next returns the direction numbers as fractions of 2^Digits.
func (r *tableReader) next() (v [Digits]uint64) {
	degree, inner := Digits, uint64(0) // the first dimension is van der Corput's sequence
	first := r.dims == 0
	r.dims++
	if !first {
		degree = int(r.field(5))
		inner = r.field(degree - 1)
	}
	for k := range degree {
		m := uint64(1)
		if !first {
			m |= r.field(k) << 1
		}
		v[k] = m << (Digits - 1 - k)
	}
	for k := degree; k < Digits; k++ {
		v[k] = v[k-degree] ^ v[k-degree]>>degree
		for rest := inner; rest != 0; rest &= rest - 1 {
			v[k] ^= v[k-degree+1+bits.TrailingZeros64(rest)]
		}
	}
	return v
}

// scramble multiplies direction numbers by a random lower triangular matrix over GF(2), and returns
// a random digital shift (Matoušek, 1998). Its results do not depend on how many numbers there are.
func scramble(v []uint64, random *rand.Rand) (shift uint64) {
	shift = random.Uint64() >> (64 - Digits)
	var columns [Digits]uint64 // by the bit that each multiplies
	for k, number := range v {
		// The k-th number has no digit past the k-th, so it needs only the columns so far.
		diagonal := uint64(1) << (Digits - 1 - k)
		columns[Digits-1-k], v[k] = diagonal|random.Uint64()&(diagonal-1), 0
		for ; number != 0; number &= number - 1 {
			v[k] ^= columns[bits.TrailingZeros64(number)]
		}
	}
	return shift
}
