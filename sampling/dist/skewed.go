package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The families here have a location, a scale, and then a parameter that skews them.

var skewNormal = &Family{
	Name: "skew_normal", Parameters: []string{"location", "scale", "shape"}, domains: []domain{anyNumber, scale, anyNumber}, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		z := c.standard(x, p[:2])
		y := c.MulSub(c.times(z, 0.5), c.term(z, outcome|p0|p1), c.unscaled(c.plus(base, math.Ln2), -special.LogSqrt2Pi, p[:2]))
		return c.Add(y, c.logPhi(c.Mul(p[2], c.clamp(z, -math.MaxFloat64, math.MaxFloat64))))
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		z := c.MulAdd(p[2], c.Abs(r.Normal()), r.Normal())
		return c.placed(c.Div(z, special.Hypot(c.Builder, p[2], c.Const(1))), p[:2])
	},
	// With a positive shape, let R be the probability below -|z|. That below |z| is then R + erf(|z|/√2), and that above it 2·Φ(-|z|) - R.
	tails: func(c calc, x value, p []value) (lower, upper value) {
		mirror, z := c.Below(p[2], 0), c.clamp(c.standard(x, p[:2]), -1e150, 1e150)
		z = c.Select(mirror, c.Neg(z), z)
		left := c.Below(z, 0)
		size := c.Select(left, c.Neg(z), z)
		rest := special.LogOwensRest(c.Builder, size, c.Select(mirror, c.Neg(p[2]), p[2]))
		within := c.Log(c.Add(special.Erf(c.Builder, c.times(size, 1/math.Sqrt2)), c.Exp(rest)))
		either := c.plus(c.logPhi(c.Neg(size)), math.Ln2)
		beyond := special.LogDiffExp(c.Builder, either, c.Min(rest, either))
		lower, upper = c.complete(c.Select(left, rest, within), c.unless(left, 0, beyond))
		return c.swap(mirror, lower, upper)
	},
}

// logSpill returns the log-probability that a standard normal is below z, and its sum with an exponential of rate k is above.
// That is k²/2 - k·z + log Φ(z - k), whose terms cancel unless the last is scaled.
func (c calc) logSpill(z, k value) value {
	gap := c.Sub(z, k)
	left := c.Below(gap, 0)
	scaled := c.MulSub(c.times(z, 0.5), z, special.LogScaledPhi(c.Builder, c.Select(left, gap, c.Const(0))))
	return c.Select(left, scaled, c.MulAdd(k, c.Sub(c.times(k, 0.5), z), c.logPhi(gap)))
}

var expModNormal = &Family{
	Name: "exp_mod_normal", Parameters: []string{"mean", "sd", "rate"}, domains: paretoType2.domains, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(base, c.Add(c.term(c.Log(p[2]), p2), c.dropped(c.Const(math.Ln2), 0)))
		return c.Add(base, c.logSpill(c.standard(x, p[:2]), c.Mul(p[1], p[2])))
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		return c.Add(c.placed(r.Normal(), p[:2]), c.Div(r.Exponential(), p[2]))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		z := c.standard(x, p[:2])
		spill, below := c.logSpill(z, c.Mul(p[1], p[2])), c.logPhi(z)
		return c.complete(special.LogDiffExp(c.Builder, below, c.Min(spill, below)), special.LogSumExp(c.Builder, c.logPhi(c.Neg(z)), spill))
	},
}

// checkLoss returns twice the loss of quantile regression.
func (c calc) checkLoss(z, skew value) value {
	return c.Mul(z, c.Select(c.Below(z, 0), c.linear(skew, 2, -2), c.times(skew, 2)))
}

var skewDoubleExponential = &Family{
	Name: "skew_double_exponential", Parameters: []string{"location", "scale", "skew"}, domains: []domain{anyNumber, scale, proportion},
	support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(c.unscaled(base, math.Ln2, p[:2]), c.term(c.Log(c.Mul(p[2], c.complement(p[2]))), p2))
		return c.Sub(base, c.checkLoss(c.standard(x, p[:2]), p[2]))
	},
	quantile: func(c calc, u value, p []value) value {
		left, k := lanes.IsLess(u, p[2]), c.chanceOf(p[2])
		fall := c.Select(left, c.Sub(c.Log(u), k.logYes), c.Sub(k.logNo, c.log1p(c.Neg(u))))
		return c.placed(c.Div(c.times(fall, 0.5), c.Select(left, k.no, k.yes)), p[:2])
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		z, k := c.standard(x, p[:2]), c.chanceOf(p[2])
		left := c.Below(z, 0)
		lower, upper = c.fromUpper(c.Sub(c.Select(left, k.logYes, k.logNo), c.checkLoss(z, p[2])))
		return c.swap(left, lower, upper)
	},
}
