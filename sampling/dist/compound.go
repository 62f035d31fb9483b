package dist

import (
	"fmt"
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The counts here come from urns, or have a chance that is itself a beta number.

// logBetaRatio returns log(B(a + m, b + n)/B(a, b)).
func (c calc) logBetaRatio(a, m, b, n value) value {
	rising := func(x, n value) value { return special.LogRising(c.Builder, x, n) }
	return c.Sub(c.Add(rising(a, m), rising(b, n)), rising(c.Add(a, b), c.Add(m, n)))
}

// drawLogOdds returns the logit of a beta number.
func (c calc) drawLogOdds(r *lanes.Random, a, b value) value {
	return c.Sub(c.drawLogGamma(r, a), c.drawLogGamma(r, b))
}

func (c calc) drawLogGamma(r *lanes.Random, shape value) value {
	g, logFactor := c.drawGamma(r, shape)
	return c.Add(c.Log(g), logFactor)
}

// drawFailures returns how many failures come before that many successes, given the log-odds of a failure.
func (c calc) drawFailures(r *lanes.Random, successes, logOdds value) value {
	return c.drawPoisson(r, c.Exp(c.Add(c.drawLogGamma(r, successes), logOdds)))
}

var betaBinomial = &Family{
	Name: "beta_binomial", Parameters: []string{"trials", "a", "b"}, Discrete: true, domains: []domain{count, scale, scale}, support: count,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.unless(lanes.IsLess(p[0], x), -infinity, c.Add(base, c.logBetaRatio(p[1], x, p[2], c.clamp(c.Sub(p[0], x), 0, 1e300))))
	},
	counts: logOrders,
	ends:   upToTrials,
	tails: func(c calc, x value, p []value) (lower, upper value) {
		n, zero := p[0], c.Const(0)
		return c.summedTails(x, zero, n, c.logBetaRatio(p[1], zero, p[2], n), func(k value) value {
			left := c.Sub(n, k)
			return c.Mul(c.Div(left, c.plus(k, 1)), c.Div(c.Add(k, p[1]), c.Add(c.plus(left, -1), p[2])))
		})
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		return c.drawBinomial(r, p[0], c.chanceOfLogit(c.drawLogOdds(r, p[1], p[2])))
	},
}

var betaNegBinomial = &Family{
	Name: "beta_neg_binomial", Parameters: []string{"successes", "a", "b"}, Discrete: true, domains: []domain{scale, scale, scale},
	support: count,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.Add(base, c.Add(special.LogRising(c.Builder, p[0], x), c.logBetaRatio(p[1], p[0], p[2], x)))
	},
	counts: overFactorial(0),
	tails: func(c calc, x value, p []value) (lower, upper value) {
		zero, all := c.Const(0), c.Add(p[0], c.Add(p[1], p[2]))
		return c.summedTails(x, zero, c.Const(infinity), c.logBetaRatio(p[1], p[0], p[2], zero), func(k value) value {
			return c.Mul(c.Div(c.Add(k, p[0]), c.plus(k, 1)), c.Div(c.Add(k, p[2]), c.Add(k, all)))
		})
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		return c.drawFailures(r, p[0], c.drawLogOdds(r, p[2], p[1]))
	},
}

var yuleSimon = &Family{
	Name: "yule_simon", Parameters: []string{"shape"}, Discrete: true, domains: []domain{scale}, support: natural,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.Sub(c.Add(base, c.Log(p[0])), special.LogRising(c.Builder, c.plus(p[0], 1), x))
	},
	counts: func(c calc, x value, _ []value) value { return c.term(c.lgamma(x), 0) },
	exact: func(c calc, x value, p []value, _ value) value {
		return c.Add(c.Log(p[0]), special.LogBeta(c.Builder, x, c.plus(p[0], 1)))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.fromUpper(c.Min(c.Const(0), c.Add(c.Log(x), special.LogBeta(c.Builder, x, c.plus(p[0], 1)))))
	},
	// It is geometric, with the chance exp(-e/shape) for an exponential e.
	draw: func(c calc, r *lanes.Random, p []value) value {
		return c.plus(c.Floor(c.Div(r.Exponential(), c.Abs(c.log1mExp(c.Div(c.Neg(r.Exponential()), p[0]))))), 1)
	},
}

func urnEnds(c calc, p []value) (low, high value) {
	return c.Max(c.Sub(p[0], p[2]), c.Const(0)), c.Min(p[0], p[1])
}

func logUrn(c calc, x value, p []value) value {
	choose := func(n, k value) value { return special.LogChoose(c.Builder, n, k) }
	return c.Sub(c.Add(choose(p[1], x), choose(p[2], c.Sub(p[0], x))), choose(c.Add(p[1], p[2]), p[0]))
}

// within returns the kernel of a family whose log-density depends only on counts, and is finite between its ends.
func within(ends func(calc, []value) (low, high value), log func(calc, value, []value) value) func(calc, value, []value, value) value {
	return func(c calc, x value, p []value, base value) value {
		low, high := ends(c, p)
		return c.Add(base, c.unless(c.Below(c.Min(c.Sub(x, low), c.Sub(high, x)), 0), -infinity, log(c, x, p)))
	}
}

var hypergeometric = &Family{
	Name: "hypergeometric", Parameters: []string{"draws", "successes", "failures"}, Discrete: true, domains: []domain{count, count, count},
	support: count, ends: urnEnds, kernel: within(urnEnds, logUrn),
	related: func(p []float64) error {
		if p[0] > p[1]+p[2] {
			return fmt.Errorf("hypergeometric cannot make %v draws from %v successes and %v failures", p[0], p[1], p[2])
		}
		return nil
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		low, high := urnEnds(c, p)
		return c.summedTails(x, low, high, logUrn(c, low, p), func(k value) value {
			more := c.plus(k, 1)
			return c.Mul(c.Div(c.Sub(p[1], k), more), c.Div(c.Sub(p[0], k), c.Add(c.Sub(p[2], p[0]), more)))
		})
	},
}

func (c calc) rangeSize(p []value) value { return c.plus(c.Sub(p[1], p[0]), 1) }

var discreteRange = &Family{
	Name: "discrete_range", Parameters: []string{"low", "high"}, Discrete: true, domains: []domain{integer, integer}, support: integer,
	related: func(p []float64) error {
		if p[0] > p[1] {
			return fmt.Errorf("discrete_range(low, high) needs low at most high, not %v and %v", p[0], p[1])
		}
		return nil
	},
	ends:   uniform.ends,
	kernel: within(uniform.ends, func(c calc, _ value, p []value) value { return c.Neg(c.Log(c.rangeSize(p))) }),
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return uniform.tails(c, x, []value{c.plus(p[0], -1), p[1]})
	},
	quantile: func(c calc, u value, p []value) value {
		x := c.Min(c.Max(c.Sub(c.plus(p[0], -1), c.Floor(c.Mul(c.Neg(u), c.rangeSize(p)))), p[0]), p[1])
		return c.unless(lanes.IsLess(p[1], p[0]), math.NaN(), x)
	},
}
