package linalg

// Scaling and squaring (Moler and Van Loan 2003): exp(A) = exp(A/2ˢ)^(2ˢ), where the norm of A/2ˢ is at most ½.
// There the Taylor series is exact after 16 terms, which take six products (Paterson and Stockmeyer 1973).

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// mostSquarings allows a norm of 10¹². Beyond it the result is NaN.
const mostSquarings = 42

// Exp returns the exponential of a square matrix.
func Exp(b *lanes.Builder, a lanes.Array) lanes.Array {
	const run = 4 // terms, which share a product
	n, zero := a.Rows, b.Const(0)
	norm := Largest(b, b.Define(n, func(i index) value { return b.Sum(n, func(j index) value { return b.Abs(a.At(i, j)) }) }))
	_, exponent := b.Split(b.Max(b.Const(0.25), norm))
	squarings := b.Detach(b.Add(exponent, b.Const(2)))
	scale := b.Select(b.Above(squarings, mostSquarings), b.Const(math.NaN()), special.Exp2(b, b.Neg(squarings)))

	powers := []array{Identity(b, n), b.DefineMatrix(n, n, func(i, j index) value { return b.Mul(a.At(i, j), scale) })}
	for len(powers) <= run {
		powers = append(powers, Product(b, powers[len(powers)-1], powers[1]))
	}
	higher := func(_, _ index) value { return zero }
	for lowest := 3 * run; ; lowest -= run {
		sum := b.DefineMatrix(n, n, func(i, j index) value {
			v := higher(i, j)
			for k := run - 1; k >= 0; k-- {
				v = b.MulAdd(powers[k].At(i, j), b.Const(1/math.Gamma(float64(lowest+k+1))), v)
			}
			return v
		})
		if lowest == 0 {
			return squared(b, sum, squarings)
		}
		higher = Product(b, sum, powers[run]).At
	}
}

func squared(b *builder, a array, times value) array {
	x := b.Map(a.Rows, a.Cols, a.At)
	b.While(mostSquarings, []value{times}, func(left []value) lanes.Test { return b.Above(left[0], 0) }, func(_ index, left []value) {
		x.Fill(Product(b, x, x).At)
		left[0] = b.Sub(left[0], b.Const(1))
	})
	return x
}
