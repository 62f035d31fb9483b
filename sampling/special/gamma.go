package special

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// LogSqrt2Pi is log √(2π).
const LogSqrt2Pi = 0.918938533204672741780329736405617639861397473637783412817

// StirlingError returns lgamma(x) - (x - ½)·log x + x - log √(2π), for x of at least 1.
func StirlingError(b *lanes.Builder, x lanes.Value) lanes.Value {
	r := reciprocal(b, x)
	return b.Mul(r, stirlingFit.at(b, r))
}

// LgammaPositive is [Lgamma] for an x that is not negative, at half the cost.
func LgammaPositive(b *lanes.Builder, x lanes.Value) lanes.Value {
	one, log, small := b.Const(1), b.Log(x), b.Below(x, 1)
	// Γ(x) is Γ(1+t)/x or Γ(1+t), and the fit keeps the roots at 1 and 2.
	t, less1 := b.Select(small, x, b.Sub(x, one)), b.Sub(x, b.Select(small, one, b.Const(2)))
	near := b.MulSub(log, b.Select(small, one, b.Const(0)), b.Mul(b.Mul(t, less1), lgammaFit.at(b, t)))
	far := b.MulAdd(b.Sub(x, b.Const(0.5)), b.Sub(log, one), b.Add(StirlingError(b, x), b.Const(LogSqrt2Pi-0.5)))
	return withSlope(b, b.Select(b.Below(x, 3), near, far), x, func() lanes.Value { return digammaPositive(b, x) })
}

// reflected returns 1 - x for a negative x and else x, and the sine and cosine of π·|x|, both up to one sign.
func reflected(b *lanes.Builder, x lanes.Value) (positive, sin, cos lanes.Value) {
	fraction := b.Sub(b.Abs(x), b.Floor(b.Abs(x)))
	sin, cos = sinCos(b, b.Mul(b.Select(b.Above(fraction, 0.5), b.Sub(fraction, b.Const(1)), fraction), b.Const(math.Pi)))
	return b.Select(b.Below(x, 0), b.Sub(b.Const(1), x), x), sin, cos
}

// Lgamma returns log |Γ(x)|.
func Lgamma(b *lanes.Builder, x lanes.Value) lanes.Value {
	positive, sin, _ := reflected(b, x)
	y := LgammaPositive(b, positive)
	y = b.Select(b.Below(x, 0), b.Sub(b.Sub(b.Const(math.Log(math.Pi)), b.Log(b.Abs(sin))), y), y)
	return withSlope(b, y, x, func() lanes.Value { return Digamma(b, x) })
}

// raised returns x + 1 for an x below 1 and else x, and then 1/x or 0.
func raised(b *lanes.Builder, x lanes.Value) (z, pole lanes.Value) {
	step := b.Select(b.Below(x, 1), b.Const(1), b.Const(0))
	return b.Add(x, step), b.Div(step, x)
}

// logLessDigamma returns log x - ψ(x), for x of at least 1.
func logLessDigamma(b *lanes.Builder, x lanes.Value) lanes.Value {
	r := reciprocal(b, x)
	return b.Mul(r, digammaFit.at(b, r))
}

func digammaPositive(b *lanes.Builder, x lanes.Value) lanes.Value {
	z, pole := raised(b, x)
	return b.Sub(b.Sub(b.Log(z), logLessDigamma(b, z)), pole)
}

// Digamma returns ψ(x), the derivative of [Lgamma]. Near its roots the error is absolute.
func Digamma(b *lanes.Builder, x lanes.Value) lanes.Value {
	positive, sin, cos := reflected(b, x)
	negative, y := b.Below(x, 0), digammaPositive(b, positive)
	y = b.Select(negative, b.MulAdd(b.Div(cos, sin), b.Const(math.Pi), y), y)
	return withSlope(b, y, x, func() lanes.Value { return Trigamma(b, x) })
}

// Trigamma returns the derivative of [Digamma].
func Trigamma(b *lanes.Builder, x lanes.Value) lanes.Value {
	positive, sin, cos := reflected(b, x)
	z, pole := raised(b, positive)
	r, negative := reciprocal(b, z), b.Below(x, 0)
	fit, mirror := trigammaFit.at(b, r), b.Div(b.Const(math.Pi*math.Pi), b.Mul(sin, sin))
	y := b.MulAdd(pole, pole, b.Mul(r, fit))
	return withSlope(b, b.Select(negative, b.Sub(mirror, y), y), x, func() lanes.Value {
		fall := b.MulAdd(b.Mul(r, r), b.MulAdd(r, trigammaFit.slope(b, r), fit), b.Mul(b.Mul(pole, pole), b.Add(pole, pole)))
		return b.Sub(b.Select(negative, b.Mul(b.Mul(mirror, b.Const(2*math.Pi)), b.Div(cos, sin)), b.Const(0)), fall)
	})
}

// Gamma returns Γ(x), whose relative error grows as its logarithm does. Factorials up to 16! are exact.
func Gamma(b *lanes.Builder, x lanes.Value) lanes.Value {
	y, whole := b.Exp(Lgamma(b, x)), b.Floor(x)
	odd := b.MulSub(b.Floor(b.Mul(x, b.Const(0.5))), b.Const(2), whole)
	y = b.Select(b.Below(b.Mul(odd, whole), 0), b.Neg(y), y)
	y = b.Select(lanes.IsEqual(whole, x), b.Select(b.Below(x, 0), b.Const(math.NaN()), Round(b, y)), y)
	return withSlope(b, y, x, func() lanes.Value { return b.Mul(y, Digamma(b, x)) })
}

// LogChoose returns the logarithm of the binomial coefficient, for any n and k with k and n - k above -1.
func LogChoose(b *lanes.Builder, n, k lanes.Value) lanes.Value {
	one := b.Const(1)
	y := b.Neg(b.Add(LogBeta(b, b.Add(k, one), b.Add(b.Sub(n, k), one)), Log1p(b, n)))
	exact := b.Select(b.Equals(k, 0), k, b.Select(lanes.IsEqual(k, n), b.Const(0), y))
	return withSlope(b, exact, y, func() lanes.Value { return one })
}

// LogMultiGamma returns the logarithm of the gamma function of n dimensions.
func LogMultiGamma(b *lanes.Builder, n int, x lanes.Value) lanes.Value {
	sum := b.Sum(n, func(j lanes.Index) lanes.Value { return Lgamma(b, b.MulSub(b.Number(j), b.Const(0.5), x)) })
	return b.Add(sum, b.Const(float64(n*(n-1))/4*math.Log(math.Pi)))
}

// LogRising returns lgamma(x + n) - lgamma(x), for x > 0 and n ≥ 0, without their cancellation at a large x.
func LogRising(b *lanes.Builder, x, n lanes.Value) lanes.Value {
	z, pole := raised(b, x)
	small, end, sum := b.Below(x, 1), b.Add(z, n), b.Add(x, n)
	growth := Log1p(b, b.Mul(n, reciprocal(b, z)))
	logEnd := b.Add(b.Log(z), growth)
	y := b.MulAdd(b.Sub(z, b.Const(0.5)), growth, b.MulAdd(n, b.Sub(logEnd, b.Const(1)), b.Sub(StirlingError(b, end), StirlingError(b, z))))
	y = b.Add(y, b.Select(small, b.Sub(b.Log(x), b.Log(sum)), b.Const(0)))
	return b.Primitive(y, []lanes.Value{x, n}, func(i int) lanes.Value {
		rest := b.Add(logLessDigamma(b, end), b.Select(small, reciprocal(b, sum), b.Const(0)))
		if i == 0 {
			return b.Add(growth, b.Sub(b.Add(logLessDigamma(b, z), pole), rest))
		}
		return b.Sub(logEnd, rest)
	})
}

// LogBeta returns lgamma(x) + lgamma(y) - lgamma(x + y), which is NaN for a negative x or y.
func LogBeta(b *lanes.Builder, x, y lanes.Value) lanes.Value {
	first := lanes.IsLess(x, y)
	smaller, larger := b.Select(first, x, y), b.Select(first, y, x)
	rising := b.Select(b.Equals(larger, 0), b.Const(0), LogRising(b, larger, smaller))
	return b.Sub(LgammaPositive(b, smaller), b.Select(b.Equals(larger, math.Inf(1)), larger, rising))
}
