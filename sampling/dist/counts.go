package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// Draws and quantiles of counts. A draw inverts the distribution function if the mean is small, and otherwise
// uses Hörmann's (1993) transformed rejection: PTRS for the Poisson, and BTRS for the binomial.

// fewEvents is the mean below which a count is drawn by adding up probabilities. Hörmann's hats hold from there on.
const fewEvents = 10

// drawByInversion inverts a uniform number, given the probability of 0, and of each count over that of the one before.
func (c calc) drawByInversion(r *lanes.Random, first value, growth func(x value) value) value {
	const x, mass, left = 0, 1, 2
	// Rounding may leave the masses just short of 1.
	going := func(v []value) lanes.Test {
		return lanes.IsLess(c.unless(c.Below(v[mass], 1e-18), 1, v[mass]), v[left])
	}
	return c.While(100, []value{c.Const(0), first, r.Uniform()}, going, func(_ lanes.Index, v []value) {
		v[x] = c.plus(v[x], 1)
		v[left], v[mass] = c.Sub(v[left], v[mass]), c.Mul(v[mass], growth(v[x]))
	})[x]
}

// hat is the envelope of Hörmann's (1993) transformed rejection: for u uniform on (-½, ½) and
// s = ½ - |u|, it proposes ⌊(2a/s + b)·u + centre⌋, and has the height exp(logHeight)/(a/s² + b).
type hat struct{ a, b, centre, logHeight value }

// margin raises the published heights, of which the Poisson's is up to 0.6% too low at small rates.
const margin = 0.01

func (c calc) poissonHat(rate value) hat {
	b := c.linear(c.Sqrt(rate), 2.53, 0.931)
	logHeight := c.Log(c.linear(c.inverse(c.plus(b, -3.4)), 1.1328, 1.1239))
	return hat{c.linear(b, 0.02483, -0.059), b, c.plus(rate, 0.43), c.plus(logHeight, margin)}
}

// binomialHat needs a chance of at most ½.
func (c calc) binomialHat(n value, k chance) hat {
	mean := c.Mul(n, k.yes)
	sd, mode := c.Sqrt(c.Mul(mean, k.no)), c.Floor(c.Add(mean, k.yes))
	b := c.linear(sd, 2.53, 1.15)
	logHeight := c.Add(c.Log(c.Mul(c.linear(c.inverse(b), 5.1, 2.83), sd)), c.logBinomial(mode, c.Sub(n, mode), k))
	return hat{c.MulAdd(k.yes, c.Const(0.01), c.linear(b, 0.0248, -0.0873)), b, c.plus(mean, 0.5), c.plus(logHeight, margin)}
}

// propose returns the count for a uniform number, and a/s² + b, the slope of the transformation there.
func (h hat) propose(c calc, uniform value) (x, slope value) {
	u := c.plus(uniform, -0.5)
	over := c.inverse(c.Sub(c.Const(0.5), c.Abs(u)))
	pull := c.Mul(h.a, over)
	return c.Floor(c.MulAdd(c.MulAdd(pull, c.Const(2), h.b), u, h.centre)), c.MulAdd(pull, over, h.b)
}

// draw needs logMass to be NaN or -∞ outside the support.
func (h hat) draw(c calc, r *lanes.Random, logMass func(x value) value) value {
	rejected := func(v []value) lanes.Test { return c.Below(v[0], 0) }
	return c.While(mostTries, []value{c.Const(-1)}, rejected, func(_ lanes.Index, v []value) {
		x, slope := h.propose(c, r.Uniform())
		v[0] = c.Select(lanes.IsLess(c.Add(c.Log(c.Div(r.Uniform(), slope)), h.logHeight), logMass(x)), x, c.Const(-1))
	})[0]
}

// asMean is where a count's spread is lost in rounding.
const asMean = 1e34

func (c calc) drawPoisson(r *lanes.Random, rate value) value {
	usual := c.Below(rate, asMean)
	limited := c.Select(usual, rate, c.Const(0))
	x := c.either(c.Below(limited, fewEvents), func() value {
		return c.drawByInversion(r, c.Exp(c.Neg(limited)), func(x value) value { return c.Div(limited, x) })
	}, func() value {
		return c.poissonHat(rate).draw(c, r, func(x value) value { return c.logPoisson(x, rate, c.Log(rate)) })
	})
	return c.Select(usual, x, rate)
}

func (c calc) drawBinomial(r *lanes.Random, n value, k chance) value {
	likely := lanes.IsLess(k.no, k.yes)
	k.yes, k.no = c.swap(likely, k.yes, k.no)
	k.logYes, k.logNo = c.swap(likely, k.logYes, k.logNo)
	mean := c.Mul(n, k.yes)
	usual := c.Below(mean, asMean)
	x := c.either(c.Below(c.Select(usual, mean, c.Const(0)), fewEvents), func() value {
		odds := c.Div(k.yes, k.no)
		return c.Min(n, c.drawByInversion(r, c.Exp(c.Mul(n, k.logNo)), func(x value) value {
			return c.Div(c.Mul(c.Sub(c.plus(n, 1), x), odds), x)
		}))
	}, func() value {
		return c.binomialHat(n, k).draw(c, r, func(x value) value { return c.logBinomial(x, c.Sub(n, x), k) })
	})
	x = c.Select(usual, x, mean)
	return c.Select(likely, c.Sub(n, x), x)
}

// moments has the third central moment over the variance as its skew.
type moments struct{ mean, variance, skew value }

// countQuantile returns the least count, of at most top, at which the distribution function
// reaches u. The probability above x must be that of a [ratio] of shapes x + 1 and b being below
// log(scaled/(x + 1)). The search gallops from a Cornish-Fisher guess, and then bisects.
func (c calc) countQuantile(u value, m moments, top value, tail func(x value) (b, scaled value)) value {
	const short, enough, probe, stride = 0, 1, 2, 3
	const tie = 1e-13 // a probability this near u counts as reaching it, as 1/2 must for binomial(5, 0.5) at 2
	lower, nearer := lanes.IsLess(u, c.complement(u)), c.Min(u, c.complement(u))
	target, z := c.Log(nearer), special.InvPhi(c.Builder, u)
	guess := c.MulAdd(m.skew, c.linear(c.Mul(z, z), 1.0/6, -1.0/6), c.MulAdd(c.Sqrt(m.variance), z, c.plus(m.mean, 0.5)))
	guess = c.Min(c.Min(c.Max(c.Floor(guess), c.Const(0)), c.Const(math.MaxFloat64/2)), c.plus(top, -1))
	guess = c.Select(c.Above(nearer, 0), guess, c.Const(-1)) // no search
	start := []value{c.Const(-1), top, guess, c.Max(c.times(guess, 0x1p-52), c.Const(1))}
	going := func(v []value) lanes.Test {
		return lanes.IsLess(c.Select(lanes.IsLess(v[short], v[probe]), v[probe], v[enough]), v[enough])
	}
	x := c.While(2200, start, going, func(_ lanes.Index, v []value) {
		a := c.plus(v[probe], 1)
		b, scaled := tail(v[probe])
		r, t := c.newRatio(a, b, lower), c.Log(c.Div(scaled, a))
		t = c.Select(lower, c.Neg(t), t)
		excess := c.Sub(r.logBelow(t, r.point(t)), target)
		reached := c.Above(c.Select(lower, excess, c.Neg(excess)), -tie)
		v[short], v[enough] = c.Select(reached, v[short], v[probe]), c.Select(reached, v[probe], v[enough])
		middle := c.Floor(c.MulAdd(v[short], c.Const(0.5), c.times(v[enough], 0.5)))
		v[probe] = c.Select(reached, c.Max(c.Sub(v[probe], v[stride]), middle), c.Min(c.Add(v[probe], v[stride]), middle))
		v[stride] = c.times(v[stride], 2)
	})[enough]
	return c.Select(c.Above(m.variance, 0), c.unless(c.Equals(u, 0), 0, x), m.mean)
}
