package lanes

import "math"

// These are built from exact operations, so that every device gives the same bits.
// All are right to about two units in the last place.

const (
	fractionBits = 52
	bias         = 1023
	twoTo52      = 1 << fractionBits
	// ln 2 in two parts, of which the first times any exponent is exact.
	ln2High = 0xB17217F7p-32
	ln2Low  = math.Ln2 - ln2High
)

// The coefficients of (eˣ - 1)/x; and by the square, of 2·atanh(x)/x, sin(2π·x)/x and cos(2π·x).
var (
	expSeries            = series(12, func(n float64) float64 { return 1 / math.Gamma(n+2) })
	logSeries            = series(10, func(n float64) float64 { return 2 / (2*n + 1) })
	sinSeries, cosSeries = circularSeries(1, 7), circularSeries(0, 8)
)

func series(degree int, coefficient func(n float64) float64) (all []float64) {
	for n := range degree + 1 {
		all = append(all, coefficient(float64(n)))
	}
	return all
}

func circularSeries(first float64, degree int) []float64 {
	return series(degree, func(n float64) float64 {
		return math.Pow(-1, n) * math.Pow(2*math.Pi, 2*n+first) / math.Gamma(2*n+first+1)
	})
}

// polynomial evaluates the sum of coefficients[n]·xⁿ, as two chains that run side by side.
func (b *Builder) polynomial(x Value, coefficients []float64) Value {
	square, halves := b.Mul(x, x), [2]Value{b.Const(0), b.Const(0)}
	for n := len(coefficients) - 1; n >= 0; n-- {
		halves[n%2] = b.MulAdd(halves[n%2], square, b.Const(coefficients[n]))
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
	tail := b.polynomial(rest, expSeries)
	y := b.Mul(b.MulAdd(tail, rest, b.Const(1)), b.op(OpShiftLeft, fractionBits, rounded))
	y = b.Select(Test{x, Less, b.Const(-708)}, b.Const(0), y)
	if _, constant := b.Known(y); !constant {
		b.logs[y] = x
	}
	return b.Primitive(y, []Value{x}, func(int) Value { return y })
}

// Split returns a positive, normal x as fraction·2^exponent, with the fraction in [1, 2).
func (b *Builder) Split(x Value) (fraction, exponent Value) {
	exponent = b.op(OpOr, 0, b.op(OpShiftRight, fractionBits, x), b.Const(twoTo52))
	return b.op(OpOr, 0, b.op(OpAnd, 0, x, b.Word(twoTo52-1)), b.Const(1)), b.Sub(exponent, b.Const(twoTo52+bias))
}

// Log returns the natural logarithm. That of what [Builder.Exp] returned is its argument.
func (b *Builder) Log(x Value) Value {
	if power, ok := b.logs[x]; ok {
		return power
	}
	zero, one := b.Const(0), b.Const(1)
	subnormal := Test{x, Less, b.Const(0x1p-1022)}
	y := b.logOfNormal(b.Mul(x, b.Select(subnormal, b.Const(0x1p54), one)), b.Select(subnormal, b.Const(-54), zero))
	y = b.Select(Test{x, Less, b.Const(math.Inf(1))}, y, x)
	y = b.Select(Test{x, Less, zero}, b.Const(math.NaN()), b.Select(Test{x, Equal, zero}, b.Const(minusInfinity), y))
	return b.Primitive(y, []Value{x}, func(int) Value { return b.Div(one, x) })
}

// logOfNormal returns the logarithm of x·2^shift, for a positive, normal x.
func (b *Builder) logOfNormal(x, shift Value) Value {
	// Adding this to the bits carries into the exponent where the fraction is above √2.
	above := b.AddWords(x, b.Word(math.Float64bits(2)-math.Float64bits(math.Sqrt2)-1))
	exponent := b.Add(b.Sub(b.Or(b.ShiftRight(above, fractionBits), b.Const(twoTo52)), b.Const(twoTo52+bias)), shift)
	fraction := b.AddWords(b.And(above, b.Word(twoTo52-1)), b.Word(math.Float64bits(math.Sqrt2/2)+1))
	// log f = 2·atanh(s)
	s := b.Div(b.Sub(fraction, b.Const(1)), b.Add(fraction, b.Const(1)))
	log := b.Mul(s, b.polynomial(b.Mul(s, s), logSeries))
	return b.MulAdd(exponent, b.Const(ln2High), b.MulAdd(exponent, b.Const(ln2Low), log))
}

// SinCosTurns returns the sine and cosine of 2π·u, for |u| below 2⁴⁹.
func (b *Builder) SinCosTurns(u Value) (sin, cos Value) {
	rounder := b.Const(3 << (fractionBits - 1))
	quarters := b.MulAdd(u, b.Const(4), rounder) // in its low bits
	rest := b.MulSub(b.Sub(quarters, rounder), b.Const(0.25), u)
	s, c := b.Mul(rest, b.polynomial(b.Mul(rest, rest), sinSeries)), b.polynomial(b.Mul(rest, rest), cosSeries)
	odd, secondHalf := b.ShiftLeft(quarters, 63), b.And(b.ShiftLeft(quarters, 62), b.Word(1<<63)) // as signs
	swap := Test{b.Or(odd, b.Const(1)), Less, b.Const(0)}
	sin, cos = b.Xor(b.Select(swap, c, s), secondHalf), b.Xor(b.Select(swap, s, c), b.Xor(odd, secondHalf))
	b.Primitive(sin, []Value{u}, func(int) Value { return b.Mul(cos, b.Const(2*math.Pi)) })
	return sin, b.Primitive(cos, []Value{u}, func(int) Value { return b.Mul(sin, b.Const(-2*math.Pi)) })
}
