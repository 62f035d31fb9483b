package special

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// bell returns exp(-scale·x²) for a scale that is a power of two. It undoes the rounding of
// x², which would cost three digits in the tail.
func bell(b *lanes.Builder, x lanes.Value, scale float64) lanes.Value {
	x = b.Min(b.Const(40), b.Abs(x))
	scaled := b.Mul(x, b.Const(-scale))
	exponent := b.Mul(scaled, x)
	e := b.Exp(exponent)
	return b.MulSub(e, b.MulSub(scaled, x, exponent), e)
}

// tail returns erfc(|x|·√scale).
func tail(b *lanes.Builder, x lanes.Value, scale float64) lanes.Value {
	return b.Mul(bell(b, x, scale), erfcFit.at(b, b.Mul(b.Min(b.Const(40), b.Abs(x)), b.Const(math.Sqrt(scale)))))
}

// Erf returns the error function.
func Erf(b *lanes.Builder, x lanes.Value) lanes.Value {
	y := b.Select(b.Below(b.Abs(x), 0.7), odd(b, x, erfFit), flip(b, b.Sub(b.Const(1), tail(b, x, 1)), x))
	return withSlope(b, y, x, func() lanes.Value { return b.Mul(bell(b, x, 1), b.Const(2/math.SqrtPi)) })
}

// Erfc returns 1 - Erf(x).
func Erfc(b *lanes.Builder, x lanes.Value) lanes.Value {
	t := tail(b, x, 1)
	y := b.Select(b.Below(x, 0), b.Sub(b.Const(2), t), t)
	return withSlope(b, y, x, func() lanes.Value { return b.Mul(bell(b, x, 1), b.Const(-2/math.SqrtPi)) })
}

const sqrt2Pi = math.Sqrt2 * math.SqrtPi

// Phi returns the probability that a standard normal number is below x.
func Phi(b *lanes.Builder, x lanes.Value) lanes.Value {
	t := b.Mul(tail(b, x, 0.5), b.Const(0.5))
	y := b.Select(b.Below(x, 0), t, b.Sub(b.Const(1), t))
	return withSlope(b, y, x, func() lanes.Value { return b.Mul(bell(b, x, 0.5), b.Const(1/sqrt2Pi)) })
}

// scaledErfc returns erfc(z)·exp(z²), for z of at least 0.
func scaledErfc(b *lanes.Builder, z lanes.Value) lanes.Value {
	// Past the fit's end, the asymptotic series (Abramowitz and Stegun 7.1.23) is exact after seven terms.
	const end = 27
	far := b.Above(z, end)
	top, bottom := erfcFit.parts(b, b.Min(b.Const(end), z))
	series := Polynomial(b, b.Div(b.Const(0.5), b.Mul(z, z)), []float64{1, -1, 3, -15, 105, -945, 10395})
	return b.Div(b.Select(far, series, top), b.Select(far, b.Mul(z, b.Const(math.SqrtPi)), bottom))
}

// LogPhi returns the logarithm of [Phi], which is finite far beyond where that is 0.
func LogPhi(b *lanes.Builder, x lanes.Value) lanes.Value {
	size, left, one := b.Min(b.Const(1e300), b.Abs(x)), b.Below(x, 0), b.Const(1)
	scaled := b.Mul(scaledErfc(b, b.Mul(size, b.Const(1/math.Sqrt2))), b.Const(0.5))
	upper := b.Mul(scaled, bell(b, x, 0.5))
	// Phi is u·exp(-x²/2) on the left, and u on the right.
	u, less1 := b.Select(left, scaled, b.Sub(one, upper)), b.Select(left, b.Sub(scaled, one), b.Neg(upper))
	y := b.MulSub(b.Select(left, b.Mul(size, b.Const(0.5)), b.Const(0)), size, logNearOne(b, u, less1))
	return withSlope(b, y, x, func() lanes.Value { return b.Div(b.Select(left, one, bell(b, x, 0.5)), b.Mul(u, b.Const(sqrt2Pi))) })
}

// LogScaledPhi returns [LogPhi] + x²/2, for an x that is not positive.
func LogScaledPhi(b *lanes.Builder, x lanes.Value) lanes.Value {
	scaled := b.Mul(scaledErfc(b, b.Mul(x, b.Const(-1/math.Sqrt2))), b.Const(0.5))
	return withSlope(b, b.Log(scaled), x, func() lanes.Value {
		// The two terms cancel in the tail, where the asymptotic series of their sum takes over.
		far := b.Neg(odd(b, reciprocal(b, x), []float64{1, -2, 10, -74, 706}))
		return b.Select(b.Below(x, -60), far, b.Add(b.Div(b.Const(1/sqrt2Pi), scaled), x))
	})
}

// InvLogPhi is the inverse of [LogPhi].
func InvLogPhi(b *lanes.Builder, log lanes.Value) lanes.Value {
	x := b.Select(b.Below(log, -math.Ln2), InvPhi(b, b.Exp(log)), b.Neg(InvPhi(b, b.Neg(Expm1(b, log)))))
	// Beyond the range of Exp, x² = -2·(log - LogScaledPhi(x)) gains three digits at each turn.
	far := b.Neg(b.Sqrt(b.Mul(log, b.Const(-2))))
	for range 4 {
		far = b.Neg(b.Sqrt(b.Mul(b.Sub(log, LogScaledPhi(b, b.Max(far, b.Const(-1e300)))), b.Const(-2))))
	}
	x = b.Select(b.Below(log, -700), far, x)
	return withSlope(b, x, log, func() lanes.Value {
		scaled := b.Select(b.Below(x, 0), LogScaledPhi(b, x), b.MulAdd(b.Mul(x, x), b.Const(0.5), log))
		return b.Mul(b.Exp(scaled), b.Const(sqrt2Pi))
	})
}

// InvPhi is the inverse of [Phi].
func InvPhi(b *lanes.Builder, p lanes.Value) lanes.Value {
	q, nearer := b.Sub(p, b.Const(0.5)), b.Min(p, b.Sub(b.Const(1), p))
	centreTop, centreBottom := probitCentreFit.parts(b, b.MulSub(q, q, b.Const(5.0/32)))
	tailTop, tailBottom := probitTailFit.parts(b, b.Sub(b.Sqrt(b.Neg(b.Log(nearer))), b.Const(1.5)))
	central := b.Above(nearer, 0.105)
	size := b.Div(b.Select(central, b.Mul(b.Abs(q), centreTop), tailTop), b.Select(central, centreBottom, tailBottom))
	y := flip(b, b.Select(b.Equals(nearer, 0), b.Const(math.Inf(1)), size), q)
	return withSlope(b, y, p, func() lanes.Value { return b.Div(b.Const(sqrt2Pi), bell(b, y, 0.5)) })
}
