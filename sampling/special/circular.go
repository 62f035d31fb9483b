package special

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// π/2 as the sum of two float64.
const (
	halfPiHigh = 0x1.921fb54442d18p0
	halfPiLow  = math.Pi/2 - halfPiHigh
)

// sinCos is accurate up to |x| of about 1e14. Beyond, the results stay in range but mean nothing.
func sinCos(b *lanes.Builder, x lanes.Value) (sin, cos lanes.Value) {
	// Adding this rounds to a whole number, and leaves that in the low bits.
	rounder := b.Const(3 << 51)
	quarters := b.MulAdd(x, b.Const(2/math.Pi), rounder)
	whole := b.Sub(quarters, rounder)
	rest := b.MulSub(whole, b.Const(halfPiLow), b.MulSub(whole, b.Const(halfPiHigh), x))
	rest = b.Max(b.Const(-0.8), b.Min(b.Const(0.8), rest))
	s, c := odd(b, rest, sinFit), Polynomial(b, b.Mul(rest, rest), cosFit)
	turn := b.ShiftLeft(quarters, 62) // 0, 2, -0 or -2
	even := b.Equals(turn, 0)
	return flip(b, b.Select(even, s, c), turn), flip(b, b.Select(even, c, s), b.Xor(turn, b.ShiftLeft(quarters, 63)))
}

// Sin returns the sine of x radians, for |x| up to about 1e14.
func Sin(b *lanes.Builder, x lanes.Value) lanes.Value {
	sin, cos := sinCos(b, x)
	return withSlope(b, sin, x, func() lanes.Value { return cos })
}

// Cos is like [Sin].
func Cos(b *lanes.Builder, x lanes.Value) lanes.Value {
	sin, cos := sinCos(b, x)
	return withSlope(b, cos, x, func() lanes.Value { return b.Neg(sin) })
}

// Tan is like [Sin].
func Tan(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := b.Div(sinCos(b, x))
	return withSlope(b, y, x, func() lanes.Value { return b.MulAdd(y, y, b.Const(1)) })
}

// angle returns atan(rise/run), for two values that are not negative.
func angle(b *lanes.Builder, rise, run lanes.Value) lanes.Value {
	tanEighth := b.Const(math.Sqrt2 - 1)
	flat := lanes.IsLess(rise, b.Mul(run, tanEighth))
	steep := lanes.IsLess(run, b.Mul(rise, tanEighth))
	pick := func(ifFlat, between, ifSteep lanes.Value) lanes.Value {
		return b.Select(flat, ifFlat, b.Select(steep, ifSteep, between))
	}
	tan := b.Div(pick(rise, b.Sub(rise, run), b.Neg(run)), pick(run, b.Add(rise, run), rise))
	return b.Add(pick(b.Const(0), b.Const(math.Pi/4), b.Const(math.Pi/2)), odd(b, tan, atanFit))
}

// Atan returns the inverse tangent.
func Atan(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := flip(b, angle(b, b.Abs(x), b.Const(1)), x)
	return withSlope(b, y, x, func() lanes.Value { return reciprocal(b, b.MulAdd(x, x, b.Const(1))) })
}

// otherLeg returns √(1 - x²).
func otherLeg(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Sqrt(b.MulSub(x, x, b.Const(1))) }

// Asin returns the inverse sine.
func Asin(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := flip(b, angle(b, b.Abs(x), otherLeg(b, x)), x)
	return withSlope(b, y, x, func() lanes.Value { return reciprocal(b, otherLeg(b, x)) })
}

// Acos returns the inverse cosine.
func Acos(b *lanes.Builder, x lanes.Value) lanes.Value {
	acute := angle(b, otherLeg(b, x), b.Abs(x))
	y := b.Select(b.Below(x, 0), b.Sub(b.Const(math.Pi), acute), acute)
	return withSlope(b, y, x, func() lanes.Value { return b.Div(b.Const(-1), otherLeg(b, x)) })
}

// Atan2 returns the angle of the point (x, y), from -π to π.
func Atan2(b *lanes.Builder, y, x lanes.Value) lanes.Value {
	rise, run := b.Abs(y), b.Abs(x)
	acute := b.Select(lanes.IsEqual(rise, run), b.Select(b.Equals(rise, 0), rise, b.Const(math.Pi/4)), angle(b, rise, run))
	turned := b.Select(b.Below(x, 0), b.Sub(b.Const(math.Pi), acute), acute)
	return b.Primitive(flip(b, turned, y), []lanes.Value{y, x}, func(i int) lanes.Value {
		h := Hypot(b, x, y)
		return b.Div(b.Div([]lanes.Value{x, b.Neg(y)}[i], h), h)
	})
}

// Wrap returns x less the nearest multiple of a period. A period of 0 leaves x as it is.
func Wrap(b *lanes.Builder, x lanes.Value, period float64) lanes.Value {
	if period == 0 {
		return x
	}
	return b.MulSub(Round(b, b.Mul(x, b.Const(1/period))), b.Const(period), x)
}
