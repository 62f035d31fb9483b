package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// vonMises has a density that repeats round the circle. Its draws, tails and quantiles are of angles within π of the mean.
var vonMises = &Family{
	Name: "von_mises", Parameters: []string{"mean", "concentration"}, domains: []domain{anyNumber, nonNegative}, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(base, c.Sub(c.constant(-2*special.LogSqrt2Pi), c.term(special.LogScaledBesselI0(c.Builder, p[1]), p1)))
		return c.Sub(c.Add(base, c.dropped(p[1], p1)), c.versed(c.Sub(x, p[0]), p[1]))
	},
	ends: func(c calc, p []value) (low, high value) { return c.plus(p[0], -math.Pi), c.plus(p[0], math.Pi) },
	tails: func(c calc, x value, p []value) (lower, upper value) {
		b, k := c.Builder, p[1]
		return c.symmetric(c.Sub(x, p[0]), func(size value) value {
			size = c.Min(c.Const(math.Pi), size)
			rest := special.FromZero(b, c.linear(size, -1, math.Pi), c.MulAdd(k, special.Sin(b, size), c.Sqrt(k)), func(d value) value {
				half := c.times(d, 0.5)
				return c.Exp(c.Mul(c.times(k, -2), c.Mul(special.Sin(b, c.Add(size, half)), special.Sin(b, half))))
			})
			return c.Sub(c.Log(c.times(rest, 0.5/math.Pi)), c.Add(c.versed(size, k), special.LogScaledBesselI0(b, k)))
		})
	},
	// Best and Fisher's (1979) rejection from a wrapped Cauchy, in a form that no concentration spoils.
	draw: func(c calc, r *lanes.Random, p []value) value {
		twice := c.times(p[1], 2)
		root := special.Hypot(c.Builder, twice, c.Const(1))
		width, least := c.inverse(c.Sqrt(c.Add(twice, root))), c.inverse(c.plus(c.Div(twice, c.plus(root, 1)), 1))
		return c.Add(p[0], r.Retry(mostTries, func() value {
			tan := c.Mul(width, c.Div(c.SinCosTurns(c.linear(r.Uniform(), 0.5, -0.25))))
			angle := c.times(special.Atan(c.Builder, tan), 2)
			height := c.Add(least, c.versed(angle, p[1]))
			return c.unless(lanes.IsLess(r.Exponential(), c.Sub(c.plus(height, -1), c.Log(height))), infinity, angle)
		}, func(angle value) lanes.Test { return c.Equals(angle, infinity) }))
	},
}

// versed returns k·(1 - cos angle).
func (c calc) versed(angle, k value) value {
	sin := special.Sin(c.Builder, c.times(angle, 0.5))
	return c.Mul(c.times(k, 2), c.Mul(sin, sin))
}

// VonMisesLogArc returns the log-probability of an angle from low to high, which are from -π to π whatever the mean is.
// Stan's distribution function is that of the arc from -π.
func VonMisesLogArc(b *lanes.Builder, low, high, mean, concentration lanes.Value) lanes.Value {
	defer b.DoubtBranches()()
	c := calc{Builder: b}
	centred := func(angle value) value {
		gap := c.Sub(angle, mean)
		return c.MulSub(c.Floor(c.linear(gap, 0.5/math.Pi, 0.5)), c.Const(2*math.Pi), gap)
	}
	from, to, p := centred(low), centred(high), []value{c.Const(0), concentration}
	belowFrom, aboveFrom := vonMises.checkedTails(c, from, p)
	belowTo, aboveTo := vonMises.checkedTails(c, to, p)
	left := c.Below(c.Add(from, to), 0)
	within := special.LogDiffExp(b, c.Select(left, belowTo, aboveFrom), c.Select(left, belowFrom, aboveTo))
	log := c.Select(lanes.IsLess(to, from), special.LogSumExp(b, belowTo, aboveFrom), within)
	width := c.Sub(high, low)
	return c.unless(c.Below(width, 0), math.NaN(), c.unless(c.Equals(width, 2*math.Pi), 0, c.unless(c.Above(width, 2*math.Pi), math.NaN(), log)))
}
