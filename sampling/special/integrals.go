package special

// Functions that are integrals. The trapezoid rule converges geometrically on the whole line (Trefethen and Weideman 2014),
// to which t = exp(v - exp(-v)) maps the positive numbers.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

var halfLineNodes, halfLineWeights = func() (nodes, weights []float64) {
	const first, last, step = -3.625, 37, 0.125
	for v := first; v <= last; v += step {
		t := math.Exp(v - math.Exp(-v))
		nodes, weights = append(nodes, t), append(weights, step*t*(1+math.Exp(-v)))
	}
	return nodes, weights
}()

// HalfLine integrates over t > 0 a smooth function that starts to fall near t = 1, and at least as fast as 1/t².
func HalfLine(b *lanes.Builder, f func(t lanes.Value) lanes.Value) lanes.Value {
	nodes, weights := b.Data(halfLineNodes), b.Data(halfLineWeights)
	return b.Rolled(nodes.Cols, []lanes.Value{b.Const(0)}, func(i lanes.Index, sum []lanes.Value) {
		sum[0] = b.MulAdd(weights.Get(i), f(nodes.Get(i)), sum[0])
	})[0]
}

// FromZero integrates from 0 to end a smooth function that falls at about that rate, or not at all.
func FromZero(b *lanes.Builder, end, rate lanes.Value, f func(x lanes.Value) lanes.Value) lanes.Value {
	squeeze := b.Detach(b.MulAdd(end, rate, b.Const(1)))
	return b.Mul(b.Mul(end, squeeze), HalfLine(b, func(t lanes.Value) lanes.Value {
		over := reciprocal(b, b.Add(t, squeeze))
		return b.Mul(f(b.Mul(end, b.Mul(t, over))), b.Mul(over, over))
	}))
}

// OwensT returns 1/2π times the integral of exp(-h²·(1 + x²)/2)/(1 + x²) from 0 to a.
func OwensT(b *lanes.Builder, h, a lanes.Value) lanes.Value {
	height, one := b.Min(b.Const(40), b.Abs(h)), b.Const(1)
	integral := FromZero(b, b.Min(b.Const(1e17), b.Abs(a)), b.Add(height, one), func(x lanes.Value) lanes.Value {
		return b.Div(bell(b, b.Mul(height, x), 0.5), b.MulAdd(x, x, one))
	})
	peak := b.Mul(bell(b, h, 0.5), b.Const(0.5/math.Pi))
	return b.Primitive(flip(b, b.Mul(peak, integral), a), []lanes.Value{h, a}, func(i int) lanes.Value {
		if i == 0 {
			return b.Mul(b.Mul(peak, b.Const(-sqrt2Pi/2)), Erf(b, b.Mul(b.Mul(h, a), b.Const(1/math.Sqrt2))))
		}
		return b.Div(b.Mul(peak, bell(b, b.Mul(h, a), 0.5)), b.MulAdd(a, a, one))
	})
}

// LogOwensRest returns log 2·(T(h, ∞) - T(h, a)) of Owen's T, for h and a that are not negative. It is the light tail of a skew normal.
func LogOwensRest(b *lanes.Builder, h, a lanes.Value) lanes.Value {
	one, ha := b.Const(1), b.Mul(h, a)
	width, root := reciprocal(b, b.Add(b.MulAdd(h, ha, h), reciprocal(b, b.Add(a, one)))), Hypot(b, a, one)
	// The integrand is relative to its height at a.
	integral := b.Mul(width, HalfLine(b, func(t lanes.Value) lanes.Value {
		beyond := b.Mul(width, t)
		step, ratio := b.Mul(h, beyond), b.Div(b.Add(a, beyond), root)
		return b.Div(b.Exp(b.Mul(step, b.MulSub(step, b.Const(0.5), b.Neg(ha)))), b.MulAdd(ratio, ratio, reciprocal(b, b.Mul(root, root))))
	}))
	logScaled := b.Sub(b.Log(integral), b.MulAdd(b.Log(root), b.Const(2), b.Const(math.Log(math.Pi))))
	y := b.MulSub(b.MulAdd(ha, ha, b.Mul(h, h)), b.Const(0.5), logScaled)
	return b.Primitive(y, []lanes.Value{h, a}, func(i int) lanes.Value {
		if i == 0 {
			return b.Mul(b.Exp(b.Sub(LogScaledPhi(b, b.Neg(ha)), logScaled)), b.Const(-2/sqrt2Pi))
		}
		return b.Div(b.Const(-1), integral)
	})
}
