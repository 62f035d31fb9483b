package solve

// Double exponential quadrature (Takahasi and Mori 1974) is the trapezoid rule in u, where s = π/2·sinh u, and
//
//	x = (a + b)/2 + (b - a)/2·tanh s        x = a + exp s        x = b - exp s        x = sinh s
//
// by which ends are finite. The spacing is halved until the sums agree, those of the derivatives by the parameters too.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// Integral is one over an interval, whose ends may be infinite or singular.
type Integral struct {
	// Integrand takes x, the nearer end less x, and the parameters. The second has the digits that x loses
	// near an end, and is NaN unless both ends are finite.
	Integrand  Function
	Low, High  lanes.Value
	Parameters lanes.Array
	// Tolerance is relative to the integral of the integrand's size.
	Tolerance float64
}

// Solve returns the integral.
func (q Integral) Solve(b *lanes.Builder) lanes.Value {
	const spacing, excess = 0, 1
	const reach, fewestLevels, mostLevels = 5, 4, 11 // At that reach in u, an end is nearer than 1e-100.
	defer b.DoubtBranches()()
	parameters, low, high := join(b, q.Parameters), b.Detach(q.Low), b.Detach(q.High)
	zeros := func() array { return b.Vector(1+parameters.Cols, func(index) value { return b.Const(0) }) }
	sums, sizes := zeros(), zeros()
	at := func(x, gap value) array {
		y, slopes := b.Jacobian(join(b, b.List(x, gap), parameters), 1, q.Integrand)
		return join(b, y, columns(slopes, 2, parameters.Cols))
	}
	add := func(u value) {
		x, gap, weight := node(b, low, high, u)
		terms := at(x, gap)
		// Far out, x may round to a singular end, or overflow the integrand.
		far := b.Above(b.Abs(u), 2.5)
		b.For(terms.Cols, func(j index) {
			term := b.Mul(weight, terms.Get(j))
			term = b.Select(b.NotFinite(term), b.Select(far, b.Const(0), term), term)
			sums.Put(j, b.Add(sums.Get(j), term))
			sizes.Put(j, b.Add(sizes.Get(j), b.Abs(term)))
		})
	}

	last := b.While(mostLevels, []value{b.Const(2), b.Const(1)}, func(v []value) lanes.Test { return b.Above(v[excess], 0) }, func(level index, v []value) {
		// The first level has all its nodes, and each later one those between the earlier.
		h, isFirst := b.Mul(v[spacing], b.Const(0.5)), b.Equals(b.Number(level), 0)
		start, stride := b.Sub(b.Select(isFirst, b.Const(0), h), b.Const(reach)), b.Select(isFirst, h, v[spacing])
		before := b.Map(1, sums.Cols, sums.At)
		b.While(reach<<mostLevels, []value{start}, func(u []value) lanes.Test { return b.Below(u[0], reach+0x1p-20) }, func(_ index, u []value) {
			add(u[0])
			u[0] = b.Add(u[0], stride)
		})
		change := largest(b, 1, sums.Cols, func(_, j index) value {
			return b.Div(b.MulSub(before.Get(j), b.Const(2), sums.Get(j)), b.Max(sizes.Get(j), b.Const(1e-300)))
		})
		v[spacing], v[excess] = h, b.Select(b.Below(b.Number(level), fewestLevels-1), b.Const(1), b.Sub(change, b.Const(q.Tolerance)))
	})

	integrals := b.Vector(sums.Cols, func(j index) value { return b.Mul(sums.Get(j), last[spacing]) })
	y := withSlopes(b, nanUnless(b, b.Below(last[excess], 1e-300), integrals.Get(first)), columns(integrals, 1, parameters.Cols), q.Parameters)
	height := func(end value) value { return b.Select(isInfinite(b, end), b.Const(0), at(end, b.Const(0)).Get(first)) }
	slopes := []value{b.Const(1), b.Neg(height(low)), height(high)}
	return b.Primitive(y, []value{y, q.Low, q.High}, func(k int) value { return slopes[k] })
}

// node returns x, the nearer end less x, and dx/du.
func node(b *builder, low, high, u value) (x, gap, weight value) {
	s, slope := b.Mul(special.Sinh(b, u), b.Const(math.Pi/2)), b.Mul(special.Cosh(b, u), b.Const(math.Pi/2))
	width, left, grown := b.Sub(high, low), b.Below(u, 0), b.Exp(s)
	share := special.InvLogit(b, b.Mul(b.Abs(s), b.Const(-2)))
	inset := b.Mul(width, share)
	gap = b.Select(left, b.Neg(inset), inset)
	pick := func(between, fromLow, fromHigh, neither value) value {
		return b.Select(isInfinite(b, low), b.Select(isInfinite(b, high), neither, fromHigh), b.Select(isInfinite(b, high), fromLow, between))
	}
	nan := b.Const(math.NaN())
	x = pick(b.Sub(b.Select(left, low, high), gap), b.Add(low, grown), b.Sub(high, grown), special.Sinh(b, s))
	weight = pick(b.Mul(b.Add(inset, inset), b.Sub(b.Const(1), share)), grown, grown, special.Cosh(b, s))
	return x, pick(gap, nan, nan, nan), b.Mul(weight, slope)
}

func isInfinite(b *builder, x value) lanes.Test { return b.Equals(b.Abs(x), math.Inf(1)) }
