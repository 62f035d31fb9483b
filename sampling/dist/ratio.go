package dist

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// ratio is the distribution of t = log((A/a)/(B/b)), where A and B are gamma numbers of shapes a
// and b. The gamma (with b = ∞), inverse gamma, beta and Student t are functions of such a t, and
// the sums of Poisson, binomial and negative binomial probabilities are its tails. Its density
// is log-concave with the mode at 0, whatever the shapes, so one method inverts them all.
type ratio struct {
	calc
	a, b      value
	p, q      value // their shares of a + b
	curvature value // of the log-density at the mode
	logPeak   value
}

// newRatio returns the distribution of t, or of -t where mirror holds.
func (c calc) newRatio(a, b value, mirror lanes.Test) ratio {
	// No float64 tells the larger limit from an infinite shape.
	a, b = c.clamp(a, 1e-200, 1e100), c.clamp(b, 1e-200, 1e100)
	n := c.Add(a, b)
	rest := func(x value) value {
		return c.Select(c.Below(x, 1), c.MulAdd(x, c.complement(c.Log(x)), c.lgamma(c.plus(x, 1))), c.factorialRest(x))
	}
	smaller, larger := c.swap(lanes.IsLess(b, a), a, b)
	r := ratio{calc: c, curvature: c.Mul(smaller, c.Div(larger, n))}
	r.logPeak = c.Sub(c.Add(c.Log(r.curvature), c.Sub(rest(n), rest(larger))), rest(smaller))
	r.a, r.b = c.swap(mirror, a, b)
	r.p, r.q = c.swap(mirror, c.Div(a, n), c.Div(b, n))
	return r
}

// point is a ratio at some t.
type point struct {
	x, y                    value // A/(A + B), and 1 - x
	drop, logDensity, slope value // how far the log-density is below its peak; itself; its derivative
}

func (r ratio) point(t value) point {
	left, zero, falling := r.Below(t, 0), r.Const(0), r.Neg(r.Abs(t))
	weightA, weightB := r.swap(left, r.Const(1), r.Exp(falling))
	total := r.MulAdd(r.p, weightA, r.Mul(r.q, weightB))
	each, logTotal, change := r.inverse(total), r.Log(total), special.Expm1(r.Builder, falling)
	slope := r.Mul(r.Mul(r.curvature, each), r.Select(left, r.Neg(change), change))
	logA, logB := r.Sub(r.Min(zero, t), logTotal), r.Sub(r.Min(zero, r.Neg(t)), logTotal)
	drop := r.Add(r.deviance(r.a, r.Neg(slope), logA), r.deviance(r.b, slope, logB))
	return point{r.Mul(r.Mul(r.p, each), weightA), r.Mul(r.Mul(r.q, each), weightB), drop, r.Sub(r.logPeak, drop), slope}
}

// logBelow returns the log-probability of being below t, whose point is at.
func (r ratio) logBelow(t value, at point) value {
	// The fraction is slow near the middle of a narrow distribution, where an expansion is accurate.
	expanded := r.Select(r.Above(r.curvature, 1e5), r.Flag(r.Below(at.drop, 8)), r.Const(0))
	// It converges for one tail or the other.
	upper := lanes.IsLess(r.Add(at.slope, at.y), at.x)
	a, b := r.swap(upper, r.a, r.b)
	x, y := r.swap(upper, at.x, at.y)
	fraction := r.betaFraction(a, b, x, y, r.Select(upper, r.Neg(at.slope), at.slope), expanded)
	density := r.Exp(at.logDensity)
	// The floor is a true bound, which counts only when a tiny shape leaves the difference no digits.
	others := r.Max(r.complement(r.Div(density, fraction)), r.Div(density, r.plus(r.b, 2)))
	byFraction := r.Equals(expanded, 0)
	log := r.Log(r.Select(byFraction, r.Select(upper, others, fraction), r.nearlyNormal(t, at, density)))
	return r.Select(byFraction, r.Select(upper, log, r.Sub(at.logDensity, log)), log)
}

// nearlyNormal is the first term of Temme's (1979) uniform expansion of the probability below t.
func (r ratio) nearlyNormal(t value, at point, density value) value {
	z := r.Sqrt(r.Max(r.Const(1e-300), r.times(at.drop, 2)))
	z = r.Select(r.Below(t, 0), r.Neg(z), z)
	far := r.Add(r.inverse(at.slope), r.inverse(r.Mul(z, r.Sqrt(r.curvature))))
	twelfth := r.linear(r.Mul(r.p, r.q), -1.0/12, 1.0/12)
	near := r.MulSub(t, twelfth, r.times(r.Sub(r.q, r.p), 1.0/3))
	density = r.MulAdd(density, r.Div(twelfth, r.curvature), density) // less Stirling's correction
	return r.MulAdd(density, r.Select(r.Below(r.Abs(t), 1e-5), r.Div(near, r.curvature), far), special.Phi(r.Builder, z))
}

// betaFraction returns xᵃ·yᵇ/B(a, b) over the incomplete beta function, given excess = a - (a+b)·x.
// It is DiDonato and Morris's (1992) continued fraction, summed by Steed's method, where skip is 0.
// A whole b ends the fraction, but not its derivative by b. So the sum goes on while the changes could matter for a b nearby.
func (c calc) betaFraction(a, b, x, y, excess, skip value) value {
	const sum, bound, weight, divisor, over, reach = 0, 1, 2, 3, 4, 5
	excess = c.plus(excess, 1)
	first := c.inverse(c.plus(a, 1))
	start := []value{c.Mul(c.Mul(a, first), excess), c.unless(c.Equals(skip, 0), infinity, c.Const(0)), c.Const(1), c.Const(0), first, c.Const(1)}
	going := func(v []value) lanes.Test { return lanes.IsLess(c.times(v[sum], 1e-16), c.Abs(v[bound])) }
	return c.While(1000, start, going, func(i lanes.Index, v []value) {
		m := c.plus(c.Number(i), 1)
		before, next := c.Add(a, c.Number(i)), c.inverse(c.Add(a, c.linear(m, 2, 1)))
		shared := c.Mul(c.Mul(c.Mul(c.Sub(b, m), x), v[over]), m)
		rest := c.Mul(c.Mul(before, v[over]), c.Mul(c.Add(before, b), x))
		top, widest := c.Mul(rest, shared), c.Mul(c.Mul(c.Mul(c.Max(c.Abs(c.Sub(b, m)), c.Const(1)), x), v[over]), m)
		bottom := c.MulAdd(c.Mul(c.Add(a, m), next), c.MulAdd(m, c.plus(y, 1), excess), c.Add(m, shared))
		v[divisor] = c.inverse(c.MulAdd(top, v[divisor], bottom))
		change := c.Mul(c.Mul(top, v[divisor]), v[weight])
		v[sum], v[weight], v[over] = c.Add(v[sum], change), c.Mul(c.Neg(change), v[divisor]), next
		v[bound] = c.Mul(c.Mul(c.Mul(rest, widest), v[divisor]), v[reach])
		v[reach] = c.Mul(v[bound], v[divisor])
	})[sum]
}

// ratioTails returns the log-probabilities below and above t. The derivatives by the shapes are those of the fraction's steps.
func (c calc) ratioTails(a, b, t value) (lower, upper value) {
	mirror := c.Above(t, 0)
	outward := c.Select(mirror, c.Neg(t), t)
	r, fixed := c.newRatio(a, b, mirror), c.Detach(outward)
	at := r.point(fixed)
	log := c.Min(c.Const(0), r.logBelow(fixed, at))
	log = c.Primitive(log, []value{log, outward}, func(i int) value {
		if i == 0 {
			return c.Const(1)
		}
		return c.Exp(c.Sub(at.logDensity, log))
	})
	log = c.unless(c.Equals(outward, -infinity), -infinity, log)
	return c.swap(mirror, log, c.log1mExp(log))
}

// gammaTails returns the logarithms of the regularised incomplete gamma functions P(a, x) and Q(a, x).
func (c calc) gammaTails(a, x value) (lower, upper value) {
	return c.ratioTails(a, c.Const(infinity), c.Log(c.Div(x, a)))
}

// betaTails returns those of the regularised incomplete beta function and of its complement, given the logit of x.
func (c calc) betaTails(a, b, logit value) (lower, upper value) {
	return c.ratioTails(a, b, c.Add(logit, c.Log(c.Div(b, a))))
}

// ratioQuantile returns the t that has those probabilities below and above it, of which the smaller must be exact.
func (c calc) ratioQuantile(a, b, lower, upper value) value {
	const farthest = 4000 // beyond which any scale gives 0 or ∞
	mirror, nearer := lanes.IsLess(upper, lower), c.Min(lower, upper)
	r, u := c.newRatio(a, b, mirror), c.unless(c.Equals(nearer, 0), 0.5, nearer)
	target := c.Log(u)
	// Chernoff's bound keeps a step out of a tail that falls as exp(-exp(-t)), from which the way back is slow.
	least := c.Sub(c.inverse(c.linear(c.Div(target, r.b), -2, 1.4)), r.q)
	least = c.Max(c.Log(c.Div(least, r.p)), c.Const(-farthest))
	start := c.Max(c.Div(special.InvPhi(c.Builder, u), c.Sqrt(r.curvature)), c.Max(least, c.Const(-1)))
	going := func(v []value) lanes.Test { return c.Above(v[1], 1e-6) }
	t := c.While(100, []value{start, c.Const(1)}, going, func(_ lanes.Index, v []value) {
		at := r.point(v[0])
		log := r.logBelow(v[0], at)
		// Solve for the exponential curve that shares the log-probability's first two derivatives.
		miss, reach := c.Sub(target, log), c.Exp(c.Min(c.Sub(log, at.logDensity), c.Const(400)))
		bend := c.Max(c.Mul(miss, c.Min(c.MulAdd(at.slope, reach, c.Const(-1)), c.Const(0))), c.Const(-0.9))
		next := c.MulAdd(c.Mul(miss, reach), c.unless(c.Equals(bend, 0), 1, c.Div(c.log1p(bend), bend)), v[0])
		next = c.Max(least, c.Min(c.Const(farthest), next))
		v[0], v[1] = next, c.unless(lanes.IsEqual(next, v[0]), 0, c.Abs(miss))
	})[0]
	t = c.unless(c.Equals(nearer, 0), -infinity, t)
	return c.Select(mirror, c.Neg(t), t)
}
