// Package special has the elementary and special functions of statistics, as lane programs.
//
// [lanes.Builder.Gradient] can differentiate each, and each keeps its relative accuracy in the tails. All but
// the integrals and Bessel functions are straight-line code. Like [lanes.Builder.Exp], those that decay or
// grow exponentially give 0 below about 1e-308 and +∞ above about 1.3e308.
//
// The polynomials and ratios are fitted by testdata/fit.py, which needs mpmath.
package special

import "github.com/mote/mote/kernels/lanes"

// Polynomial returns the sum of coefficients[n]·xⁿ, as two chains that run side by side.
func Polynomial(b *lanes.Builder, x lanes.Value, coefficients []float64) lanes.Value {
	square, halves := b.Mul(x, x), [2]lanes.Value{b.Const(0), b.Const(0)}
	for n := len(coefficients) - 1; n > 0; n-- {
		halves[n%2] = b.MulAdd(halves[n%2], square, b.Const(coefficients[n]))
	}
	// The constant comes last, so that it is rounded once.
	return b.MulAdd(b.MulAdd(halves[0], x, halves[1]), x, b.Const(coefficients[0]))
}

type rational struct{ top, bottom []float64 }

// parts leaves the division to the caller, so that branches can share one.
func (r rational) parts(b *lanes.Builder, x lanes.Value) (top, bottom lanes.Value) {
	return Polynomial(b, x, r.top), Polynomial(b, x, r.bottom)
}

func (r rational) at(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Div(r.parts(b, x)) }

// slope returns the derivative.
func (r rational) slope(b *lanes.Builder, x lanes.Value) lanes.Value {
	derivative := func(p []float64) (d []float64) {
		for n, c := range p[1:] {
			d = append(d, float64(n+1)*c)
		}
		return d
	}
	top, bottom := rational{derivative(r.top), derivative(r.bottom)}.parts(b, x)
	return b.Div(b.MulSub(r.at(b, x), bottom, top), Polynomial(b, x, r.bottom))
}

// odd returns x·p(x²).
func odd(b *lanes.Builder, x lanes.Value, p []float64) lanes.Value {
	return b.Mul(x, Polynomial(b, b.Mul(x, x), p))
}

// withSlope returns y, a function of x with that derivative.
func withSlope(b *lanes.Builder, y, x lanes.Value, slope func() lanes.Value) lanes.Value {
	return b.Primitive(y, []lanes.Value{x}, func(int) lanes.Value { return slope() })
}

const signBit = 1 << 63

// flip returns y, negated where the sign bit of by is set.
func flip(b *lanes.Builder, y, by lanes.Value) lanes.Value {
	return b.Xor(y, b.And(by, b.Word(signBit)))
}

func reciprocal(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Div(b.Const(1), x) }
