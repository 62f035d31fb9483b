package special

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Hypot returns √(x² + y²), even where the squares are out of range.
func Hypot(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	first := lanes.IsLess(b.Abs(x), b.Abs(y))
	smaller, larger := b.Abs(b.Select(first, x, y)), b.Abs(b.Select(first, y, x))
	ratio := b.Select(lanes.IsEqual(smaller, larger), b.Const(1), b.Div(smaller, larger))
	h := b.Mul(larger, b.Sqrt(b.MulAdd(ratio, ratio, b.Const(1))))
	legs := []lanes.Value{x, y}
	return b.Primitive(h, legs, func(i int) lanes.Value { return b.Div(legs[i], h) })
}

// Cbrt returns the cube root.
func Cbrt(b *lanes.Builder, x lanes.Value) lanes.Value {
	size, third := b.Abs(x), b.Const(1.0/3)
	guess := b.Exp(b.Mul(b.Log(size), third))
	root := b.MulSub(b.Sub(guess, b.Div(size, b.Mul(guess, guess))), third, guess) // a step of Newton's method
	root = b.Select(lanes.IsNaN(root), size, root)
	return withSlope(b, flip(b, root, x), x, func() lanes.Value { return b.Div(third, b.Mul(root, root)) })
}

// Trunc rounds toward zero.
func Trunc(b *lanes.Builder, x lanes.Value) lanes.Value {
	return b.Detach(flip(b, b.Floor(b.Abs(x)), x))
}

// Round rounds to the nearest whole number, and halves away from zero.
func Round(b *lanes.Builder, x lanes.Value) lanes.Value {
	return b.Detach(flip(b, b.Floor(b.Add(b.Abs(x), b.Const(math.Nextafter(0.5, 0)))), x))
}

// Mod returns the remainder of x/y that has the sign of x. It is exact while the quotient is below 2⁵³.
func Mod(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	size, divisor := b.Abs(x), b.Min(b.Const(math.MaxFloat64), b.Abs(y))
	times := b.Floor(b.Div(size, divisor))
	// The quotient may have been rounded up to a whole number.
	times = b.Sub(times, b.Flag(b.Below(b.MulSub(times, divisor, size), 0)))
	return b.Primitive(flip(b, b.MulSub(times, divisor, size), x), []lanes.Value{x, y}, func(i int) lanes.Value {
		if i == 0 {
			return b.Const(1)
		}
		return b.Neg(flip(b, flip(b, times, x), y))
	})
}

// ToBase converts a natural logarithm. It is exact at whole powers of the base, where floor and == would show an error.
func ToBase(b *lanes.Builder, log lanes.Value, base float64) lanes.Value {
	y := b.Div(log, b.Const(math.Log(base)))
	gap := b.Sub(b.Floor(b.Add(y, b.Const(0.5))), y)
	exact := b.Add(y, b.Select(lanes.IsLess(b.Abs(gap), b.Mul(b.Abs(y), b.Const(0x1p-51))), gap, b.Const(0)))
	return withSlope(b, exact, y, func() lanes.Value { return b.Const(1) })
}

// Exp2 returns 2ˣ, which is exact for a whole x.
func Exp2(b *lanes.Builder, x lanes.Value) lanes.Value {
	const bias, fractionBits = 1023, 52
	whole := b.Floor(b.Max(b.Const(1-bias), b.Min(b.Const(bias), x)))
	power := b.ShiftLeft(b.ToWord(b.Add(whole, b.Const(bias))), fractionBits)
	y := b.Mul(b.Exp(b.Mul(b.Sub(x, whole), b.Const(math.Ln2))), power)
	return withSlope(b, y, x, func() lanes.Value { return b.Mul(y, b.Const(math.Ln2)) })
}
