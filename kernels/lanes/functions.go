package lanes

// These are built from exact operations, so that every device gives the same bits. Each reduces its argument to a short
// interval (Cody and Waite 1980), where a polynomial serves. All are right to about two units in the last place.

import (
	"math"
	"slices"
)

const (
	fractionBits = 52
	bias         = 1023
	twoTo52      = 1 << fractionBits
	// ln 2 in two parts, of which the first times any exponent is exact.
	ln2High = 0xB17217F7p-32
	ln2Low  = math.Ln2 - ln2High
)

// The coefficients of (eˣ - 1)/x; and by the square, of 2·atanh(x)/x, sin(2π·x)/x and cos(2π·x). Each has the
// fewest terms that leave an error below rounding on its interval.
var (
	expSeries = economise(series(func(n float64) float64 { return 1 / math.Gamma(n+2) }), -math.Ln2/2, math.Ln2/2, 11)
	logSeries = economise(series(func(n float64) float64 { return 2 / (2*n + 1) }), 0, 17-12*math.Sqrt2, 8)
	sinSeries = economise(circularSeries(2*math.Pi, 1), 0, 1.0/64, 7)
	cosSeries = economise(circularSeries(2*math.Pi, 0), 0, 1.0/64, 8)
)

// series returns more terms of a Taylor series than any of these intervals needs.
func series(coefficient func(n float64) float64) []float64 {
	all := make([]float64, 16)
	for n := range all {
		all[n] = coefficient(float64(n))
	}
	return all
}

// circularSeries is by the square of x: that of cos(scale·x) if first is 0, and of sin(scale·x)/x if it is 1.
func circularSeries(scale, first float64) []float64 {
	return series(func(n float64) float64 {
		return math.Pow(-1, n) * math.Pow(scale, 2*n+first) / math.Gamma(2*n+first+1)
	})
}

// economise shortens a series to that many terms, with nearly the least error between low and high. It cancels each
// highest term by a Chebyshev polynomial (Lanczos 1956). Every product is fused or exact, so all processors agree.
func economise(coefficients []float64, low, high float64, terms int) []float64 {
	middle, quarter := (low+high)/2, (high-low)/4
	// The monic polynomials: T[k+1] = (x - middle)·T[k] - quarter²·T[k-1], with twice the last term for k = 1.
	chebyshev := [][]float64{{2}, {-middle, 1}}
	for k := 1; k+1 < len(coefficients); k++ {
		next := append([]float64{0}, chebyshev[k]...)
		for i, c := range chebyshev[k] {
			next[i] = math.FMA(-middle, c, next[i])
		}
		for i, c := range chebyshev[k-1] {
			next[i] = math.FMA(-quarter*quarter, c, next[i])
		}
		chebyshev = append(chebyshev, next)
	}
	for k := len(coefficients) - 1; k >= terms; k-- {
		for i, c := range chebyshev[k][:k] {
			coefficients[i] = math.FMA(-coefficients[k], c, coefficients[i])
		}
	}
	return coefficients[:terms]
}

// horner returns the sum of coefficients[n]·xⁿ.
func (b *Builder) horner(x Value, coefficients []float64) Value {
	sum := b.Const(0)
	for _, c := range slices.Backward(coefficients) {
		sum = b.MulAdd(sum, x, b.Const(c))
	}
	return sum
}

// polynomial is [Builder.horner] in two chains that run side by side, for where there is no other work to fill the waits.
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
	y := b.Mul(b.MulAdd(tail, rest, b.Const(1)), b.ShiftLeft(rounded, fractionBits))
	y = b.Select(Test{x, Less, b.Const(-708)}, b.Const(0), y)
	result := b.Primitive(y, []Value{x}, func(int) Value { return y })
	if _, constant := b.Known(y); !constant {
		b.logs[result] = x
	}
	return result
}

// Split returns a positive, normal x as fraction·2^exponent, with the fraction in [1, 2).
func (b *Builder) Split(x Value) (fraction, exponent Value) {
	exponent = b.Or(b.ShiftRight(x, fractionBits), b.Const(twoTo52))
	return b.Or(b.And(x, b.Word(twoTo52-1)), b.Const(1)), b.Sub(exponent, b.Const(twoTo52+bias))
}

// Log returns the natural logarithm. That of what [Builder.Exp] returned is its argument.
func (b *Builder) Log(x Value) Value {
	if power, ok := b.logs[x]; ok {
		return power
	}
	zero, one := b.Const(0), b.Const(1)
	subnormal := Test{x, Less, b.Const(0x1p-1022)}
	scaled := b.Mul(x, b.Select(subnormal, b.Const(0x1p54), one))
	offset := b.Select(subnormal, b.Const(twoTo52+bias+54), b.Const(twoTo52+bias))
	y := b.logOfScaled(scaled, offset)
	y = b.Select(Test{x, Less, b.Const(math.Inf(1))}, y, x)
	y = b.Select(Test{x, Less, zero}, b.Const(math.NaN()), b.Select(Test{x, Equal, zero}, b.Const(minusInfinity), y))
	return b.Primitive(y, []Value{x}, func(int) Value { return b.Div(one, x) })
}

// logOfNormal returns the logarithm of a number that is positive, finite and not subnormal.
func (b *Builder) logOfNormal(x Value) Value { return b.logOfScaled(x, b.Const(twoTo52+bias)) }

// logOfScaled is that of x/2ᵏ, where the offset is 2⁵² + bias + k.
func (b *Builder) logOfScaled(x, offset Value) Value {
	// Adding this to the bits carries into the exponent where the fraction is above √2.
	above := b.AddWords(x, b.Word(math.Float64bits(2)-math.Float64bits(math.Sqrt2)-1))
	exponent := b.Sub(b.Or(b.ShiftRight(above, fractionBits), b.Const(twoTo52)), offset)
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
	return b.Primitive(sin, []Value{u}, func(int) Value { return b.Mul(cos, b.Const(2*math.Pi)) }),
		b.Primitive(cos, []Value{u}, func(int) Value { return b.Mul(sin, b.Const(-2*math.Pi)) })
}
