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
		tails: func(c calc, _ value, p []value) (lower, upper value) {
			k := of(c, p[0])
			return k.logNo, k.logYes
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
		counts: logOrders,
		ends:   upToTrials,
		tails: func(c calc, x value, p []value) (lower, upper value) {
			k := of(c, p[1])
			upper, lower = c.betaTails(c.plus(x, 1), c.Sub(p[0], x), c.Sub(k.logYes, k.logNo))
			return lower, upper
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

// logOrders returns the logarithm of the ways to have x successes among the trials, which are the first parameter.
func logOrders(c calc, x value, p []value) value {
	return c.term(special.LogChoose(c.Builder, p[0], c.Min(x, p[0])), 0)
}

func upToTrials(c calc, p []value) (low, high value) { return c.Const(0), p[0] }

// overFactorial returns the counts of a family that divides by x!, in a term that Stan keeps if those arguments vary.
func overFactorial(uses Terms) func(calc, value, []value) value {
	return func(c calc, x value, _ []value) value { return c.term(c.Neg(c.lgamma(c.plus(x, 1))), uses) }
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
		counts: overFactorial(0),
		tails: func(c calc, x value, p []value) (lower, upper value) {
			rate, _ := of(c, p[0])
			upper, lower = c.gammaTails(c.plus(x, 1), rate)
			return lower, upper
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

var negBinomial = negBinomialOf("neg_binomial", []string{"shape", "rate"}, p0, func(c calc, p []value) (shape, odds value) {
	return p[0], c.inverse(p[1])
})

var negBinomial2 = negBinomialOf("neg_binomial_2", []string{"mean", "shape"}, p1, func(c calc, p []value) (shape, odds value) {
	return p[1], c.Mul(p[0], c.inverse(p[1]))
}).less(func(c calc, x value, p []value) value { return c.dropped(c.Mul(x, c.Log(p[0])), p0) })

var negBinomial2Log = func() *Family {
	f := negBinomialOf("neg_binomial_2_log", []string{"log_mean", "shape"}, p1, func(c calc, p []value) (shape, odds value) {
		return p[1], c.Exp(c.Min(c.Const(350), c.Sub(p[0], c.Log(p[1]))))
	})
	f.domains, f.exact = []domain{anyNumber, scale}, nil
	f.kernel = func(c calc, x value, p []value, base value) value {
		logShape := c.Log(p[1])
		y := c.MulAdd(x, c.Sub(c.term(p[0], p0), logShape), c.Add(base, c.term(special.LogRising(c.Builder, p[1], x), p1)))
		return c.MulSub(c.Add(x, p[1]), special.Log1pExp(c.Builder, c.Sub(p[0], logShape)), y)
	}
	return f
}()

// negBinomialOf is a Poisson whose rate is a gamma number of that shape, times the odds.
func negBinomialOf(name string, parameters []string, shapeIs Terms, of func(calc, []value) (shape, odds value)) *Family {
	return &Family{
		Name: name, Parameters: parameters, Discrete: true, domains: []domain{scale, scale}, support: count,
		kernel: func(c calc, x value, p []value, base value) value {
			shape, odds := of(c, p)
			y := c.MulAdd(x, c.Sub(c.Log(odds), c.log1p(odds)), c.MulSub(shape, c.log1p(odds), base))
			return c.Add(y, c.term(special.LogRising(c.Builder, shape, x), shapeIs))
		},
		counts: overFactorial(shapeIs),
		tails: func(c calc, x value, p []value) (lower, upper value) {
			shape, odds := of(c, p)
			upper, lower = c.betaTails(c.plus(x, 1), shape, c.Log(odds))
			return lower, upper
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
