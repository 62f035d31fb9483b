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
