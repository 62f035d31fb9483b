package special

// The modified Bessel functions (Olver and others 2010, chapter 10):
//
//	I(ν, x) = Σ (x/2)^(2k+ν) / (k!·Γ(k+ν+1))                                             10.25.2
//	I(0, x) ~ eˣ/√(2πx) · Σ ((2k-1)!!)² / (k!·(8x)ᵏ)                                     10.40.1
//	K(ν, x) = √(2π/x)·e⁻ˣ/Γ(ν+½) · ∫ exp(-t²)·t^(2ν)·(1 + t²/2x)^(ν-½) dt over t > 0     10.32.8
//	K(ν+1, x) = K(ν-1, x) + 2ν/x·K(ν, x)                                                 10.29.1

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// seriesOf returns n coefficients, from the ratio of the k-th to the one before. The first is 1.
func seriesOf(n int, ratio func(k float64) float64) []float64 {
	all := []float64{1}
	for k := 1; k < n; k++ {
		all = append(all, all[k-1]*ratio(float64(k)))
	}
	return all
}

var (
	besselNear = seriesOf(36, func(k float64) float64 { return 1 / (k * k) })
	besselFar  = seriesOf(24, func(k float64) float64 { return (2*k - 1) * (2*k - 1) / (8 * k) })
)

// LogScaledBesselI0 returns log I(0, x) - x, for an x that is not negative.
func LogScaledBesselI0(b *lanes.Builder, x lanes.Value) lanes.Value {
	const border = 20
	isNear := b.Below(x, border)
	small, large := b.Select(isNear, x, b.Const(0)), b.Select(isNear, b.Const(border), x)
	near := Polynomial(b, b.Mul(b.Mul(small, small), b.Const(0.25)), besselNear)
	far := b.Div(Polynomial(b, reciprocal(b, large), besselFar), b.Mul(b.Sqrt(large), b.Const(sqrt2Pi)))
	return b.Sub(b.Log(b.Select(isNear, near, far)), small)
}

// LogBesselI returns log I(ν, x), for ν ≥ -1 and x ≥ 0. It sums the terms round the largest. Where
// those are many they lie on a smooth curve, and every so many of them give the same sum.
func LogBesselI(b *lanes.Builder, order, x lanes.Value) lanes.Value {
	const terms, before = 160, 72
	defer b.DoubtBranches()()
	zero, one := b.Const(0), b.Const(1)
	order = b.Select(b.Equals(order, -1), one, order)
	logHalf, root := b.Log(b.Mul(x, b.Const(0.5))), Hypot(b, order, x)
	logTerm := func(k lanes.Value) lanes.Value {
		more := b.Add(k, one)
		return b.Sub(b.Mul(b.Add(b.Add(k, k), order), logHalf), b.Add(LgammaPositive(b, more), LgammaPositive(b, b.Add(more, order))))
	}
	largest := b.Floor(b.Mul(b.Sub(root, order), b.Const(0.5)))
	stride := b.Max(b.Floor(b.Div(x, b.Mul(b.Sqrt(root), b.Const(8)))), one) // a quarter of the terms' spread
	first, peak := b.Max(b.MulSub(stride, b.Const(before), largest), zero), b.Detach(logTerm(largest))
	sum := b.Rolled(terms, []lanes.Value{zero}, func(i lanes.Index, sum []lanes.Value) {
		sum[0] = b.Add(sum[0], b.Exp(b.Sub(logTerm(b.MulAdd(b.Number(i), stride, first)), peak)))
	})[0]
	atZero := b.Select(b.Equals(order, 0), zero, b.Mul(b.Detach(order), b.Const(math.Inf(-1))))
	return b.Select(b.Equals(x, 0), atZero, b.Add(peak, b.Log(b.Mul(sum, stride))))
}

// BesselK returns K(n, x), for a whole n of at most 1000 in size.
func BesselK(b *lanes.Builder, n, x lanes.Value) lanes.Value {
	const highest = 1000
	const order, this, next = 0, 1, 2
	n = b.Abs(n)
	unit := b.Mul(b.Sqrt(b.Min(b.Const(1), x)), b.Const(0.25)) // of t, below which the integrands are flat
	scale, twice := b.Mul(b.Mul(b.Sqrt(b.Div(b.Const(2), x)), unit), b.Exp(b.Neg(x))), b.Add(x, x)
	integral := func(weight func(square, root lanes.Value) lanes.Value) lanes.Value {
		return b.Mul(scale, HalfLine(b, func(t lanes.Value) lanes.Value {
			square := b.Mul(b.Mul(t, unit), b.Mul(t, unit))
			return b.Mul(b.Exp(b.Neg(square)), weight(square, b.Sqrt(b.Add(b.Div(square, twice), b.Const(1)))))
		}))
	}
	k := b.While(highest, []lanes.Value{
		b.Const(0),
		integral(func(_, root lanes.Value) lanes.Value { return reciprocal(b, root) }),
		integral(func(square, root lanes.Value) lanes.Value { return b.Mul(b.Add(square, square), root) }),
	}, func(k []lanes.Value) lanes.Test { return lanes.IsLess(k[order], n) }, func(_ lanes.Index, k []lanes.Value) {
		k[order] = b.Add(k[order], b.Const(1))
		k[this], k[next] = k[next], b.MulAdd(b.Div(b.Add(k[order], k[order]), x), k[next], k[this])
	})
	y := b.Select(lanes.IsEqual(k[order], n), b.Select(b.Equals(x, 0), b.Const(math.Inf(1)), k[this]), b.Const(math.NaN()))
	return withSlope(b, y, x, func() lanes.Value { return b.Sub(b.Mul(b.Div(n, x), y), k[next]) })
}
