package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The families of extremes and lifetimes, whose tails have a closed form.

// logExponential returns the logarithm of the standard exponential's quantile.
func (c calc) logExponential(u value) value { return c.Log(c.Abs(c.log1p(c.Neg(u)))) }

var gumbel = &Family{
	Name: "gumbel", Parameters: []string{"location", "scale"}, domains: normal.domains, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		z := c.Max(c.Const(-math.MaxFloat64), c.standard(x, p))
		return c.Sub(c.unscaled(base, 0, p), c.Add(z, c.Exp(c.Neg(z))))
	},
	quantile: func(c calc, u value, p []value) value { return c.placed(c.Neg(c.Log(c.Abs(c.Log(u)))), p) },
	tails: func(c calc, x value, p []value) (lower, upper value) {
		upper, lower = c.ofHazard(c.Neg(c.standard(x, p)))
		return lower, upper
	},
}

// logPower returns the logarithm of (x/scale)^shape.
func (c calc) logPower(x, shape, scale value) value {
	return c.Mul(shape, c.Sub(c.Log(x), c.Log(scale)))
}

var weibull = &Family{
	Name: "weibull", Parameters: []string{"shape", "scale"}, domains: gamma.domains, support: nonNegative,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.MulSub(p[0], c.term(c.Log(p[1]), p0|p1), c.Add(base, c.term(c.Log(p[0]), p0)))
		power := c.term(c.weightedLog(c.plus(p[0], -1), x, c.Log(x)), outcome|p0)
		hazard := c.Exp(c.logPower(positive.safe(c, x), p[0], p[1]))
		return c.Sub(c.Add(base, power), c.unless(c.Equals(x, 0), 0, hazard))
	},
	quantile: func(c calc, u value, p []value) value { return c.scaledExp(p[1], c.Div(c.logExponential(u), p[0])) },
	tails:    func(c calc, x value, p []value) (lower, upper value) { return c.ofHazard(c.logPower(x, p[0], p[1])) },
}

var frechet = &Family{
	Name: "frechet", Parameters: []string{"shape", "scale"}, domains: gamma.domains, support: positive,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.MulAdd(p[0], c.term(c.Log(p[1]), p0|p1), c.Add(base, c.term(c.Log(p[0]), p0)))
		return c.Sub(c.MulSub(c.plus(p[0], 1), c.term(c.Log(x), outcome|p0), base), c.Exp(c.Neg(c.logPower(x, p[0], p[1]))))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.scaledExp(p[1], c.Neg(c.Div(c.Log(c.Abs(c.Log(u))), p[0])))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		upper, lower = c.ofHazard(c.Neg(c.logPower(x, p[0], p[1])))
		return lower, upper
	},
}

var rayleigh = &Family{
	Name: "rayleigh", Parameters: []string{"scale"}, domains: []domain{scale}, support: positive,
	kernel: func(c calc, x value, p []value, base value) value {
		z := c.Mul(x, c.Div(c.Const(math.Sqrt2/2), p[0]))
		return c.MulSub(z, z, c.Add(c.MulSub(c.term(c.Log(p[0]), p0), c.Const(2), base), c.term(c.Log(x), outcome)))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.Mul(p[0], c.Sqrt(c.times(c.Abs(c.log1p(c.Neg(u))), 2)))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.ofHazard(c.plus(c.logPower(x, c.Const(2), p[0]), -math.Ln2))
	},
}

// from returns the log-density of an x that must be at least low.
func (c calc) from(low, x value, logDensity func(x value) value) value {
	short := lanes.IsLess(x, low)
	return c.unless(short, -infinity, logDensity(c.Select(short, low, x)))
}

func fromFirst(c calc, p []value) (low, high value) { return p[0], c.Const(infinity) }

var pareto = &Family{
	Name: "pareto", Parameters: []string{"minimum", "shape"}, domains: gamma.domains, support: positive, ends: fromFirst,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.MulAdd(p[1], c.term(c.Log(p[0]), p0|p1), c.Add(base, c.term(c.Log(p[1]), p1)))
		return c.unless(lanes.IsLess(x, p[0]), -infinity, c.MulSub(c.plus(p[1], 1), c.term(c.Log(x), outcome|p1), base))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.scaledExp(p[0], c.Div(c.Abs(c.log1p(c.Neg(u))), p[1]))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return paretoType2.tails(c, x, []value{p[0], p[0], p[1]})
	},
}

var paretoType2 = &Family{
	Name: "pareto_type_2", Parameters: []string{"minimum", "scale", "shape"}, domains: []domain{anyNumber, scale, scale},
	support: anyNumber, ends: fromFirst,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(c.unscaled(base, 0, p[:2]), c.term(c.Log(p[2]), p2))
		return c.from(p[0], x, func(x value) value { return c.MulSub(c.plus(p[2], 1), c.log1p(c.standard(x, p[:2])), base) })
	},
	quantile: func(c calc, u value, p []value) value {
		return c.placed(special.Expm1(c.Builder, c.Div(c.Abs(c.log1p(c.Neg(u))), p[2])), p[:2])
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.fromUpper(c.Mul(c.Neg(p[2]), c.log1p(c.standard(x, p[:2]))))
	},
}

var loglogistic = &Family{
	Name: "loglogistic", Parameters: []string{"scale", "shape"}, domains: gamma.domains, support: positive,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(base, c.term(c.MulSub(p[1], c.Log(p[0]), c.Log(p[1])), p0|p1))
		return c.MulSub(special.Log1pExp(c.Builder, c.logPower(x, p[1], p[0])), c.Const(2), c.MulAdd(c.plus(p[1], -1), c.Log(x), base))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.scaledExp(p[0], c.Div(special.Logit(c.Builder, u), p[1]))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.logisticTails(c.logPower(x, p[1], p[0]))
	},
}
