package special

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Log1p returns log(1 + x).
func Log1p(b *lanes.Builder, x lanes.Value) lanes.Value {
	u := b.Add(x, b.Const(1))
	return withSlope(b, logNearOne(b, u, x), x, func() lanes.Value { return reciprocal(b, u) })
}

// logNearOne returns log u, given u - 1 with the digits that u has lost. They are worth
// 1/u each, which is 2 - u closely enough wherever they matter.
func logNearOne(b *lanes.Builder, u, less1 lanes.Value) lanes.Value {
	one, two := b.Const(1), b.Const(2)
	limited := b.Min(two, u)
	return b.MulAdd(b.Sub(b.Min(one, less1), b.Sub(limited, one)), b.Sub(two, limited), b.Log(u))
}

// Expm1 returns eˣ - 1.
func Expm1(b *lanes.Builder, x lanes.Value) lanes.Value {
	e := b.Exp(x)
	y := b.Select(b.Below(b.Abs(x), 0.5), b.Mul(x, Polynomial(b, x, expm1Fit)), b.Sub(e, b.Const(1)))
	return withSlope(b, y, x, func() lanes.Value { return e })
}

// decay returns exp(-|x|), which is not to be differentiated.
func decay(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Exp(b.Or(x, b.Word(signBit))) }

// log1pDecay returns log(1 + exp(-|x|)).
func log1pDecay(b *lanes.Builder, x lanes.Value) lanes.Value {
	e := decay(b, x)
	return odd(b, b.Div(e, b.Add(e, b.Const(2))), atanhFit)
}

// Log1pExp returns log(1 + eˣ).
func Log1pExp(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := b.Add(b.Max(b.Const(0), x), log1pDecay(b, x))
	return withSlope(b, y, x, func() lanes.Value { return InvLogit(b, x) })
}

// shares returns InvLogit(x) and InvLogit(-x).
func shares(b *lanes.Builder, x lanes.Value) [2]lanes.Value {
	e, negative := decay(b, x), b.Below(x, 0)
	larger := reciprocal(b, b.Add(e, b.Const(1)))
	smaller := b.Mul(e, larger)
	return [2]lanes.Value{b.Select(negative, smaller, larger), b.Select(negative, larger, smaller)}
}

// InvLogit returns 1/(1 + e⁻ˣ).
func InvLogit(b *lanes.Builder, x lanes.Value) lanes.Value {
	s := shares(b, x)
	return withSlope(b, s[0], x, func() lanes.Value { return b.Mul(s[0], s[1]) })
}

// Logit returns log(p/(1 - p)).
func Logit(b *lanes.Builder, p lanes.Value) lanes.Value {
	r := reciprocal(b, b.Sub(b.Const(1), p))
	y := logNearOne(b, b.Mul(p, r), b.Mul(b.MulAdd(p, b.Const(2), b.Const(-1)), r))
	return withSlope(b, y, p, func() lanes.Value { return b.Div(r, p) })
}

// gap returns x - y, which is 0 for equal infinities.
func gap(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	return b.Select(lanes.IsEqual(x, y), b.Const(0), b.Sub(x, y))
}

// LogSumExp returns log(eˣ + eʸ).
func LogSumExp(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	d := gap(b, x, y)
	return b.Primitive(b.Add(b.Max(x, y), log1pDecay(b, d)), []lanes.Value{x, y}, func(i int) lanes.Value { return shares(b, d)[i] })
}

// LogDiffExp returns log(eˣ - eʸ), which is NaN if y is the larger.
func LogDiffExp(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	d := gap(b, y, x)
	rest, lost := b.Sub(b.Const(0), Expm1(b, d)), b.Neg(b.Exp(d))
	return b.Primitive(b.Add(x, logNearOne(b, rest, lost)), []lanes.Value{x, y}, func(i int) lanes.Value {
		return b.Div([]lanes.Value{b.Const(1), lost}[i], rest)
	})
}

// LogMix returns log(θ·eˣ + (1 - θ)·eʸ), which is NaN unless θ is from 0 to 1.
func LogMix(b *lanes.Builder, theta, x, y lanes.Value) lanes.Value {
	// With the larger term taken out, the derivative by θ needs no second exponential, and is finite at 0 and 1.
	rest, d := b.Sub(b.Const(1), theta), gap(b, x, y)
	e, one, second := decay(b, d), b.Const(1), b.Below(d, 0)
	ex, ey := b.Select(second, e, one), b.Select(second, one, e)
	parts := [2]lanes.Value{b.Mul(theta, ex), b.Mul(rest, ey)}
	sum := b.Add(parts[0], parts[1])
	mixed := b.Add(b.Max(x, y), b.Log(sum))
	// The sum vanishes only if the larger term has no weight.
	lone := b.Equals(sum, 0)
	mixed = b.Select(lone, b.Min(x, y), mixed)
	mixed = b.Add(mixed, b.Select(b.Below(b.Min(theta, rest), 0), b.Const(math.NaN()), b.Const(0)))
	return b.Primitive(mixed, []lanes.Value{theta, x, y}, func(i int) lanes.Value {
		r := reciprocal(b, sum)
		if i == 0 {
			return b.Mul(b.Sub(ex, ey), r)
		}
		return b.Select(lone, []lanes.Value{theta, rest}[i-1], b.Mul(parts[i-1], r))
	})
}

// Pow returns xʸ, whose relative error grows as |y·log x|·2⁻⁵². A negative x needs a whole y.
// Small whole and half powers that are constants cost only a few products.
func Pow(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	power, known := b.Known(y)
	if base, ok := b.Known(x); ok && known {
		return b.Const(math.Pow(base, power))
	}
	if known && math.Abs(power) <= 64 && math.Mod(power, 0.5) == 0 {
		return withSlope(b, smallPower(b, x, power), x, func() lanes.Value { return b.Mul(y, smallPower(b, x, power-1)) })
	}
	return b.Primitive(anyPower(b, x, y), []lanes.Value{x, y}, func(i int) lanes.Value {
		zero := b.Const(0)
		if i == 0 {
			return b.Select(b.Equals(y, 0), zero, b.Mul(y, anyPower(b, x, b.Sub(y, b.Const(1)))))
		}
		return b.Select(b.Equals(anyPower(b, x, y), 0), zero, b.Mul(anyPower(b, x, y), b.Log(b.Abs(x))))
	})
}

func smallPower(b *lanes.Builder, x lanes.Value, power float64) lanes.Value {
	switch {
	case power < 0:
		return reciprocal(b, smallPower(b, x, -power))
	case power == 0:
		return b.Const(1)
	case power == 0.5:
		return b.Sqrt(x)
	case math.Mod(power, 2) == 0:
		half := smallPower(b, x, power/2)
		return b.Mul(half, half)
	}
	return b.Mul(smallPower(b, x, power-1), x)
}

func anyPower(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	one, log := b.Const(1), b.Log(b.Abs(x))
	parity := b.MulSub(b.Floor(b.Mul(y, b.Const(0.5))), b.Const(2), y)
	sign := b.Select(b.Equals(parity, 0), one, b.Select(b.Equals(parity, 1), b.Const(-1), b.Const(math.NaN())))
	size := b.Select(b.Equals(x, 1), one, b.Exp(b.Mul(y, log)))
	return b.Select(b.Equals(y, 0), one, b.Mul(size, b.Select(b.Below(x, 0), sign, one)))
}

// halves returns exp(|x|)/2 and exp(-|x|)/2.
func halves(b *lanes.Builder, x lanes.Value) (large, small lanes.Value) {
	large = b.Mul(b.Exp(b.Abs(x)), b.Const(0.5))
	return large, b.Div(b.Const(0.25), large)
}

// Sinh returns the hyperbolic sine.
func Sinh(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := b.Select(b.Below(b.Abs(x), 1), odd(b, x, sinhFit), flip(b, b.Sub(halves(b, x)), x))
	return withSlope(b, y, x, func() lanes.Value { return Cosh(b, x) })
}

// Cosh returns the hyperbolic cosine.
func Cosh(b *lanes.Builder, x lanes.Value) lanes.Value {
	return withSlope(b, b.Add(halves(b, x)), x, func() lanes.Value { return Sinh(b, x) })
}

// Tanh returns the hyperbolic tangent.
func Tanh(b *lanes.Builder, x lanes.Value) lanes.Value {
	twice := b.Mul(b.Abs(x), b.Const(-2))
	less1 := Expm1(b, twice)
	r := reciprocal(b, b.Add(less1, b.Const(2)))
	return withSlope(b, flip(b, b.Abs(b.Mul(less1, r)), x), x, func() lanes.Value {
		return b.Mul(b.Mul(b.Exp(twice), b.Const(4)), b.Mul(r, r))
	})
}

// Log1mExp returns log(1 - eˣ).
func Log1mExp(b *lanes.Builder, x lanes.Value) lanes.Value { return LogDiffExp(b, b.Const(0), x) }

// LogInvLogit returns the logarithm of [InvLogit].
func LogInvLogit(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Neg(Log1pExp(b, b.Neg(x))) }

// Asinh is the inverse of [Sinh].
func Asinh(b *lanes.Builder, x lanes.Value) lanes.Value {
	size, root := b.Abs(x), Hypot(b, x, b.Const(1))
	near := Log1p(b, b.MulAdd(size, b.Div(size, b.Add(root, b.Const(1))), size))
	y := b.Select(b.Above(size, 1e8), b.Add(b.Log(size), b.Const(math.Ln2)), near)
	return withSlope(b, flip(b, y, x), x, func() lanes.Value { return reciprocal(b, root) })
}

// Acosh is the inverse of [Cosh].
func Acosh(b *lanes.Builder, x lanes.Value) lanes.Value {
	less1 := b.Sub(x, b.Const(1))
	root := b.Mul(b.Sqrt(less1), b.Sqrt(b.Add(x, b.Const(1))))
	y := b.Select(b.Above(x, 1e8), b.Add(b.Log(x), b.Const(math.Ln2)), Log1p(b, b.Add(less1, root)))
	return withSlope(b, y, x, func() lanes.Value { return reciprocal(b, root) })
}

// Atanh is the inverse of [Tanh].
func Atanh(b *lanes.Builder, x lanes.Value) lanes.Value {
	size := b.Abs(x)
	rest := b.Sub(b.Const(1), size)
	y := b.Mul(Log1p(b, b.Div(b.Add(size, size), rest)), b.Const(0.5))
	return withSlope(b, flip(b, y, x), x, func() lanes.Value { return reciprocal(b, b.MulAdd(rest, size, rest)) })
}
