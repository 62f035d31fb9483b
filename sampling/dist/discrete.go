package dist

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

var bernoulli = bernoulliOf("bernoulli", "chance", probability, calc.chanceOf, func(c calc, x value, p []value, base value) value {
	return c.Add(base, c.chanceOf(p[0]).logOf(c, x, c.complement(x)))
})

var bernoulliLogit = bernoulliOf("bernoulli_logit", "logit", anyNumber, calc.chanceOfLogit,
	func(c calc, x value, p []value, base value) value {
		return c.Sub(base, special.Log1pExp(c.Builder, c.Mul(c.linear(x, -2, 1), p[0])))
	})

func bernoulliOf(name, parameter string, d domain, of func(calc, value) chance, kernel func(calc, value, []value, value) value) *Family {
	return &Family{
		Name: name, Parameters: []string{parameter}, Discrete: true, domains: []domain{d}, support: binary, kernel: kernel,
		draw: func(c calc, r *lanes.Random, p []value) value {
			k := of(c, p[0])
			return c.keepNaN(k.yes, c.Flag(lanes.IsLess(r.Uniform(), k.yes)))
		},
		quantile: func(c calc, u value, p []value) value {
			k := of(c, p[0])
			return c.keepNaN(k.yes, c.Select(c.Below(u, 0.5), c.Flag(lanes.IsLess(k.no, u)), c.Flag(lanes.IsLess(c.complement(u), k.yes))))
		},
	}
}

// keepNaN returns y, or NaN if x is.
func (c calc) keepNaN(x, y value) value { return c.Select(lanes.IsNaN(x), x, y) }

var binomial = binomialOf("binomial", "chance", probability, calc.chanceOf, func(c calc, yes, no, p value) value {
	return c.chanceOf(p).logOf(c, yes, no)
})

var binomialLogit = binomialOf("binomial_logit", "logit", anyNumber, calc.chanceOfLogit, func(c calc, yes, no, logit value) value {
	negative := c.Below(logit, 0)
	falling, unlikely := c.Select(negative, logit, c.Neg(logit)), c.Select(negative, yes, no)
	return c.MulSub(c.Add(yes, no), special.Log1pExp(c.Builder, falling), c.Mul(unlikely, c.unless(c.Equals(unlikely, 0), 0, falling)))
})

func binomialOf(name, parameter string, d domain, of func(calc, value) chance, kernel func(c calc, yes, no, p value) value) *Family {
	return &Family{
		Name: name, Parameters: []string{"trials", parameter}, Discrete: true, domains: []domain{count, d}, support: count,
		kernel: func(c calc, x value, p []value, base value) value {
			return c.unless(lanes.IsLess(p[0], x), -infinity, c.Add(base, kernel(c, x, c.Sub(p[0], x), p[1])))
		},
		exact: func(c calc, x value, p []value, _ value) value {
			return c.unless(lanes.IsLess(p[0], x), -infinity, c.logBinomial(x, c.Sub(p[0], x), of(c, p[1])))
		},
		draw: func(c calc, r *lanes.Random, p []value) value { return c.drawBinomial(r, p[0], of(c, p[1])) },
		quantile: func(c calc, u value, p []value) value {
			k := of(c, p[1])
			mean := c.Mul(p[0], k.yes)
			return c.countQuantile(u, moments{mean, c.Mul(mean, k.no), c.Sub(k.no, k.yes)}, p[0], func(x value) (b, ratio value) {
				return c.Sub(p[0], x), c.Mul(c.Div(k.yes, k.no), c.Sub(p[0], x))
			})
		},
	}
}

var poisson = poissonOf("poisson", "rate", nonNegative, func(c calc, rate value) (value, value) { return rate, c.Log(rate) },
	func(c calc, x, rate value) value { return c.weightedLog(x, rate, c.Log(rate)) })

var poissonLog = poissonOf("poisson_log", "log_rate", anyNumber, func(c calc, log value) (value, value) { return c.Exp(log), log },
	func(c calc, x, log value) value { return c.Mul(x, c.unless(c.Equals(x, 0), 0, log)) })

// poissonOf needs the rate and its logarithm from the parameter, and x times that logarithm.
func poissonOf(name, parameter string, d domain, of func(calc, value) (rate, log value),
	weighted func(c calc, x, p value) value) *Family {
	return &Family{
		Name: name, Parameters: []string{parameter}, Discrete: true, domains: []domain{d}, support: count,
		kernel: func(c calc, x value, p []value, base value) value {
			rate, _ := of(c, p[0])
			return c.Add(c.Sub(base, rate), weighted(c, x, p[0]))
		},
		exact: func(c calc, x value, p []value, _ value) value {
			rate, log := of(c, p[0])
			return c.logPoisson(x, rate, log)
		},
		draw: func(c calc, r *lanes.Random, p []value) value {
			rate, _ := of(c, p[0])
			return c.drawPoisson(r, rate)
		},
		quantile: func(c calc, u value, p []value) value {
			rate, _ := of(c, p[0])
			top := c.Const(infinity)
			return c.countQuantile(u, moments{rate, rate, c.Const(1)}, top, func(value) (b, ratio value) { return top, rate })
		},
	}
}

var negBinomial = negBinomialOf("neg_binomial", []string{"shape", "rate"}, func(c calc, p []value) (shape, odds value) {
	return p[0], c.inverse(p[1])
})

var negBinomial2 = negBinomialOf("neg_binomial_2", []string{"mean", "shape"}, func(c calc, p []value) (shape, odds value) {
	return p[1], c.Mul(p[0], c.inverse(p[1]))
})

// negBinomialOf is a Poisson whose rate is a gamma number of that shape, times the odds.
func negBinomialOf(name string, parameters []string, of func(calc, []value) (shape, odds value)) *Family {
	return &Family{
		Name: name, Parameters: parameters, Discrete: true, domains: []domain{scale, scale}, support: count,
		kernel: func(c calc, x value, p []value, base value) value {
			shape, odds := of(c, p)
			y := c.MulAdd(x, c.Sub(c.Log(odds), c.log1p(odds)), c.MulSub(shape, c.log1p(odds), base))
			return c.Add(y, special.LogRising(c.Builder, shape, x))
		},
		exact: func(c calc, x value, p []value, _ value) value {
			shape, odds := of(c, p)
			k := chance{c.share(odds), c.inverse(c.plus(odds, 1)), c.Neg(c.log1p(c.inverse(odds))), c.Neg(c.log1p(odds))}
			// The binomial has one more failure than the shape, which may be below 1.
			more := c.plus(shape, 1)
			correction := c.Add(c.Add(c.Log(c.Div(shape, c.Add(shape, x))), c.Log(c.Div(more, c.Add(more, x)))), c.Neg(k.logNo))
			return c.Select(c.Equals(x, 0), c.Mul(shape, k.logNo), c.Add(c.logBinomial(x, more, k), correction))
		},
		draw: func(c calc, r *lanes.Random, p []value) value {
			shape, odds := of(c, p)
			g, logFactor := c.drawGamma(r, shape)
			return c.drawPoisson(r, c.scaledExp(c.Mul(g, odds), logFactor))
		},
		quantile: func(c calc, u value, p []value) value {
			shape, odds := of(c, p)
			mean := c.Mul(shape, odds)
			m := moments{mean, c.MulAdd(mean, odds, mean), c.linear(odds, 2, 1)}
			return c.countQuantile(u, m, c.Const(infinity), func(value) (b, ratio value) { return shape, mean })
		},
	}
}
