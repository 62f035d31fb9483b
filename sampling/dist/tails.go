package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// LogCDF returns the log-probability of a value of at most x, or NaN for invalid parameters. It keeps its relative accuracy
// in both tails, and can be differentiated by everything but counts. It may have a loop.
func (f *Family) LogCDF(b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value {
	lower, _ := f.checkedTails(calc{Builder: b}, x, p)
	return lower
}

// LogCCDF is [Family.LogCDF] for a value above x.
func (f *Family) LogCCDF(b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value {
	_, upper := f.checkedTails(calc{Builder: b}, x, p)
	return upper
}

// CDF is the exponential of [Family.LogCDF].
func (f *Family) CDF(b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value {
	return b.Exp(f.LogCDF(b, x, p...))
}

func (f *Family) checkedTails(c calc, x value, p []value) (lower, upper value) {
	defer c.DoubtBranches()()
	p, penalty := f.guard(c, p)
	lower, upper = f.logTails(c, x, p)
	invalid := c.keepNaN(x, c.nanUnless(penalty))
	return c.keepNaN(invalid, lower), c.keepNaN(invalid, upper)
}

// logTails takes any x, and valid parameters.
func (f *Family) logTails(c calc, x value, p []value) (lower, upper value) {
	low, high := f.endsOf(c, p)
	if f.Discrete {
		x, low = c.Floor(x), c.plus(low, -1)
	}
	lower, upper = f.tails(c, x, p)
	pastLow, shortOfHigh, zero, never := lanes.IsLess(low, x), lanes.IsLess(x, high), c.Const(0), c.Const(-infinity)
	return c.Select(pastLow, c.Select(shortOfHigh, lower, zero), never), c.Select(pastLow, c.Select(shortOfHigh, upper, never), zero)
}

func (f *Family) endsOf(c calc, p []value) (low, high value) {
	if f.ends != nil {
		return f.ends(c, p)
	}
	least, most := f.Support()
	return c.Const(least), c.Const(most)
}

// fromUpper returns both tails, given the upper.
func (c calc) fromUpper(log value) (lower, upper value) { return c.log1mExp(log), log }

// complete replaces the larger tail by the complement of the smaller, which has all its digits.
func (c calc) complete(lower, upper value) (value, value) {
	mirror := lanes.IsLess(upper, lower)
	smaller := c.Select(mirror, upper, lower)
	return c.swap(mirror, smaller, c.log1mExp(smaller))
}

// symmetric returns the tails at z of a distribution that is symmetric about 0, from the log-probability beyond a size.
func (c calc) symmetric(z value, beyond func(size value) value) (lower, upper value) {
	left := c.Below(z, 0)
	lower, upper = c.fromUpper(beyond(c.Select(left, c.Neg(z), z)))
	return c.swap(left, lower, upper)
}

// ofHazard returns the tails where the upper is exp(-exp(log)).
func (c calc) ofHazard(log value) (lower, upper value) {
	lower, upper = c.fromUpper(c.Neg(c.Exp(log)))
	return c.Select(c.Below(log, -40), log, lower), upper
}

func (c calc) logisticTails(z value) (lower, upper value) {
	return special.LogInvLogit(c.Builder, z), special.LogInvLogit(c.Builder, c.Neg(z))
}

// mostSummed is how many probabilities a distribution function may add up. Beyond them it is NaN.
const mostSummed = 1 << 16

// summedTails adds up the probabilities of the counts from low to high, given the log of the first, and
// the ratio of the next to each. It goes past x only if the lower tail leaves the upper too few digits.
func (c calc) summedTails(x, low, high, logFirst value, growth func(k value) value) (lower, upper value) {
	const mass, below, above, going = 0, 1, 2, 3
	const nearlyAll, negligible = -1e-3, -45
	none := c.Const(-math.MaxFloat64)
	v := c.While(mostSummed, []value{logFirst, none, none, c.Const(1)}, func(v []value) lanes.Test { return c.Above(v[going], 0) },
		func(i lanes.Index, v []value) {
			k := c.Add(low, c.Number(i))
			past := lanes.IsLess(x, k)
			total := special.LogSumExp(c.Builder, c.Select(past, v[above], v[below]), v[mass])
			v[below], v[above] = c.Select(past, v[below], total), c.Select(past, total, v[above])
			v[mass] = c.Add(v[mass], c.Log(growth(k)))
			// A finite support may have a second mode at its end.
			matters := c.Select(c.Below(high, infinity), c.Const(1), c.Flag(c.Above(c.Sub(v[mass], v[above]), negligible)))
			wanted := c.Select(lanes.IsLess(k, x), c.Const(1), c.Select(c.Above(v[below], nearlyAll), matters, c.Const(0)))
			v[going] = c.Select(lanes.IsLess(k, high), wanted, c.Const(0))
		})
	lower = c.Select(c.Below(c.Sub(x, low), mostSummed), c.Min(c.Const(0), v[below]), c.Const(math.NaN()))
	summed := c.Above(c.Select(c.Equals(v[going], 0), lower, none), nearlyAll)
	exact := c.Select(summed, v[above], lower)
	return c.swap(summed, exact, c.log1mExp(exact))
}

// invert returns a quantile. For a family that has no formula it bisects: by the sign, by the exponent, and then by the digits.
func (f *Family) invert(c calc, u value, p []value) value {
	if f.quantile != nil {
		return f.quantile(c, u, p)
	}
	const short, enough, probe = 0, 1, 2
	const tie = 1e-13 // as in countQuantile
	least, most := f.endsOf(c, p)
	start, smallest := least, c.Const(0x1p-1022)
	if f.Discrete {
		start, smallest = c.plus(least, -1), c.Const(1)
	}
	middle := func(low, high value) value {
		low, high = c.Max(low, c.Const(-math.MaxFloat64)), c.Min(high, c.Const(math.MaxFloat64))
		left := c.Below(low, 0)
		inner, outer := c.Max(c.Abs(c.Select(left, high, low)), smallest), c.Abs(c.Select(left, low, high))
		size := c.Mul(c.Sqrt(inner), c.Sqrt(outer))
		if f.Discrete { // Sums are cheaper at small counts.
			size = c.Min(size, c.times(inner, 2))
		}
		m := c.Select(lanes.IsLess(c.times(inner, 4), outer), c.Select(left, c.Neg(size), size), c.MulAdd(low, c.Const(0.5), c.times(high, 0.5)))
		if f.Discrete {
			m = c.Floor(m)
		}
		return c.Select(c.Above(c.Min(c.Neg(low), high), 0), c.Const(0), m)
	}
	fromBelow, target := c.Below(u, 0.5), c.Log(c.Min(u, c.complement(u)))
	going := func(v []value) lanes.Test {
		return lanes.IsLess(c.Select(lanes.IsLess(v[short], v[probe]), v[probe], v[enough]), v[enough])
	}
	first := c.Select(c.Above(target, -infinity), middle(start, most), most)
	x := c.While(2200, []value{start, most, first}, going, func(_ lanes.Index, v []value) {
		lower, upper := f.logTails(c, v[probe], p)
		excess := c.Select(fromBelow, c.Sub(lower, target), c.Sub(target, upper))
		if f.Discrete {
			excess = c.plus(excess, tie)
		}
		falls := c.Below(excess, 0)
		v[short], v[enough] = c.Select(falls, v[probe], v[short]), c.keepNaN(excess, c.Select(falls, v[enough], v[probe]))
		v[probe] = middle(v[short], v[enough])
	})[enough]
	x = c.Select(c.Equals(u, 0), least, x)
	for _, v := range p {
		x = c.keepNaN(v, x)
	}
	return x
}
