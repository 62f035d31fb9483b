package lanes

import "math"

// Exp and Log are built from exact operations, so that every device gives the same bits.
// Both are right to about two units in the last place.

const (
	fractionBits = 52
	bias         = 1023
	// ln 2 in two parts, of which the first times any exponent is exact.
	ln2High = 0xB17217F7p-32
	ln2Low  = math.Ln2 - ln2High
)

// polynomial evaluates the sum of coefficient(n)·xⁿ, as two chains that run side by side.
func (b *Builder) polynomial(x Value, degree int, coefficient func(n int) float64) Value {
	square, halves := b.Mul(x, x), [2]Value{b.Const(0), b.Const(0)}
	for n := degree; n >= 0; n-- {
		halves[n%2] = b.MulAdd(halves[n%2], square, b.Const(coefficient(n)))
	}
	return b.MulAdd(halves[1], x, halves[0])
}

// Exp returns eˣ. It is 0 below x = -708, where the result would be subnormal, and +∞ above 709.43.
func (b *Builder) Exp(x Value) Value {
	// Adding this rounds to a whole number, and leaves that plus the bias in the low bits.
	rounder := b.Const(3<<(fractionBits-1) + bias)
	limited := b.Min(b.Const(710), x)
	rounded := b.MulAdd(limited, b.Const(math.Log2E), rounder)
	whole := b.Sub(rounded, rounder)
	rest := b.MulSub(whole, b.Const(ln2Low), b.MulSub(whole, b.Const(ln2High), limited))
	tail := b.polynomial(rest, 12, func(n int) float64 { return 1 / math.Gamma(float64(n+2)) })
	y := b.Mul(b.MulAdd(tail, rest, b.Const(1)), b.op(OpShiftLeft, fractionBits, rounded))
	return b.Select(Test{x, Less, b.Const(-708)}, b.Const(0), y)
}

// Split returns a positive, normal x as fraction·2^exponent, with the fraction in [1, 2).
func (b *Builder) Split(x Value) (fraction, exponent Value) {
	const twoTo52 = 1 << fractionBits
	exponent = b.op(OpOr, 0, b.op(OpShiftRight, fractionBits, x), b.Const(twoTo52))
	return b.op(OpOr, 0, b.op(OpAnd, 0, x, b.bits(twoTo52-1)), b.Const(1)), b.Sub(exponent, b.Const(twoTo52+bias))
}

// Log returns the natural logarithm.
func (b *Builder) Log(x Value) Value {
	zero, one := b.Const(0), b.Const(1)
	subnormal := Test{x, Less, b.Const(0x1p-1022)}
	fraction, exponent := b.Split(b.Mul(x, b.Select(subnormal, b.Const(0x1p54), one)))
	large := Test{b.Const(math.Sqrt2), Less, fraction}
	exponent = b.Add(exponent, b.Add(b.Select(subnormal, b.Const(-54), zero), b.Select(large, one, zero)))
	fraction = b.Mul(fraction, b.Select(large, b.Const(0.5), one))
	// log f = 2·atanh(s)
	s := b.Div(b.Sub(fraction, one), b.Add(fraction, one))
	series := b.Mul(s, b.polynomial(b.Mul(s, s), 10, func(n int) float64 { return 2 / float64(2*n+1) }))
	y := b.MulAdd(exponent, b.Const(ln2High), b.MulAdd(exponent, b.Const(ln2Low), series))
	y = b.Select(Test{x, Less, b.Const(math.Inf(1))}, y, x)
	return b.Select(Test{x, Less, zero}, b.Const(math.NaN()), b.Select(Test{x, Equal, zero}, b.Const(minusInfinity), y))
}
