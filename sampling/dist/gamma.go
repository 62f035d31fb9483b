package dist

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The families here are made of gamma variables.

// largeShape is where the plain log-densities have lost three digits.
const largeShape = 500

var exponential = &Family{
	Name: "exponential", Parameters: []string{"rate"}, domains: []domain{scale}, support: nonNegative,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.MulSub(x, p[0], c.Add(base, c.term(c.Log(p[0]), p0)))
	},
	draw: func(c calc, r *lanes.Random, p []value) value { return c.Mul(r.Exponential(), c.inverse(p[0])) },
	quantile: func(c calc, u value, p []value) value {
		return c.Mul(c.Abs(c.log1p(c.Neg(u))), c.inverse(p[0]))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) { return c.fromUpper(c.Neg(c.Mul(x, p[0]))) },
}

// gammaBase adds the normalising term that the gamma and its inverse share.
func (c calc) gammaBase(base value, p []value) value {
	return c.Add(base, c.Sub(c.term(c.Mul(p[0], c.Log(p[1])), p0|p1), c.term(c.lgamma(p[0]), p0)))
}

var gamma = &Family{
	Name: "gamma", Parameters: []string{"shape", "rate"}, domains: []domain{scale, scale}, support: nonNegative,
	kernel: func(c calc, x value, p []value, base value) value {
		power := c.term(c.weightedLog(c.plus(p[0], -1), x, c.Log(x)), outcome|p0)
		return c.Add(c.MulSub(c.term(x, outcome|p1), p[1], c.gammaBase(base, p)), power)
	},
	exact: func(c calc, x value, p []value, kernel value) value {
		y := c.logPoisson(c.plus(p[0], -1), c.Mul(p[1], x), c.Add(c.Log(p[1]), c.Log(x)))
		return c.Select(c.Above(p[0], largeShape), c.Add(y, c.Log(p[1])), kernel)
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		g, logFactor := c.drawGamma(r, p[0])
		return c.scaledExp(c.Mul(g, c.inverse(p[1])), logFactor)
	},
	quantile: func(c calc, u value, p []value) value {
		return c.scaledExp(c.Div(p[0], p[1]), c.ratioQuantile(p[0], c.Const(infinity), u, c.complement(u)))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) { return c.gammaTails(p[0], c.Mul(x, p[1])) },
}

var chiSquare = gamma.with("chi_square", []string{"degrees"}, []domain{scale}, [2]Terms{p0}, halfDegrees)

func halfDegrees(c calc, p []value) []value { return []value{c.times(p[0], 0.5), c.Const(0.5)} }

var invGamma = &Family{
	Name: "inv_gamma", Parameters: []string{"shape", "scale"}, domains: gamma.domains, support: positive,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.MulSub(c.plus(p[0], 1), c.term(c.Log(x), outcome|p0), c.MulSub(p[1], c.term(c.inverse(x), outcome|p1), c.gammaBase(base, p)))
	},
	exact: func(c calc, x value, p []value, kernel value) value {
		y := c.logPoisson(p[0], c.Div(p[1], x), c.Sub(c.Log(p[1]), c.Log(x)))
		return c.Select(c.Above(p[0], largeShape), c.Add(y, c.Sub(c.Log(p[0]), c.Log(x))), kernel)
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		g, logFactor := c.drawGamma(r, p[0])
		return c.scaledExp(c.Div(p[1], g), c.Neg(logFactor))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.scaledExp(c.Div(p[1], p[0]), c.ratioQuantile(c.Const(infinity), p[0], u, c.complement(u)))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		upper, lower = c.gammaTails(p[0], c.Div(p[1], x))
		return lower, upper
	},
}

var invChiSquare = invGamma.with("inv_chi_square", chiSquare.Parameters, chiSquare.domains, [2]Terms{p0}, halfDegrees)

var scaledInvChiSquare = invGamma.with("scaled_inv_chi_square", []string{"degrees", "scale"}, gamma.domains, [2]Terms{p0, p0 | p1},
	func(c calc, p []value) []value {
		half := c.times(p[0], 0.5)
		return []value{half, scale.nearest(c, c.Mul(half, c.Mul(p[1], p[1])))}
	}).less(func(c calc, _ value, p []value) value {
	half := c.times(p[0], 0.5)
	return c.term(c.dropped(c.Mul(half, c.Log(half)), p0), p1)
})

var beta = &Family{
	Name: "beta", Parameters: []string{"a", "b"}, domains: gamma.domains, support: probability,
	kernel: func(c calc, x value, p []value, base value) value {
		lone := c.Add(c.dropped(c.lgamma(p[0]), p0), c.dropped(c.lgamma(p[1]), p1))
		base = c.Sub(base, c.term(c.Sub(special.LogBeta(c.Builder, p[0], p[1]), lone), p0|p1))
		return c.Add(base, c.chanceOf(x).logOf(c, c.term(c.plus(p[0], -1), outcome|p0), c.term(c.plus(p[1], -1), outcome|p1)))
	},
	exact: func(c calc, x value, p []value, kernel value) value {
		y := c.Add(c.logBinomial(c.plus(p[0], -1), c.plus(p[1], -1), c.chanceOf(x)), c.Log(c.plus(c.Add(p[0], p[1]), -1)))
		return c.Select(c.Above(c.Min(p[0], p[1]), largeShape), y, kernel)
	},
	draw: func(c calc, r *lanes.Random, p []value) value {
		x, logX := c.drawGamma(r, p[0])
		y, logY := c.drawGamma(r, p[1])
		return c.share(c.scaledExp(c.Div(x, y), c.Sub(logX, logY)))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.share(c.scaledExp(c.Div(p[0], p[1]), c.ratioQuantile(p[0], p[1], u, c.complement(u))))
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.betaTails(p[0], p[1], special.Logit(c.Builder, x))
	},
}

var betaProportion = beta.with("beta_proportion", []string{"mean", "precision"}, []domain{proportion, scale}, [2]Terms{p0 | p1, p0 | p1},
	func(c calc, p []value) []value {
		return []value{scale.nearest(c, c.Mul(p[0], p[1])), c.Mul(c.complement(p[0]), p[1])}
	}).less(func(c calc, _ value, p []value) value { return c.term(c.dropped(c.lgamma(p[1]), p1), p0) })

// share returns odds/(1 + odds), rounded once where that is near 1.
func (c calc) share(odds value) value {
	rest := c.inverse(c.plus(odds, 1))
	return c.Select(c.Above(odds, 1), c.complement(rest), c.Mul(odds, rest))
}

// mostTries bounds a loop of rejections. Each accepts more than two tries in three.
const mostTries = 100

// drawGamma returns a gamma number of rate 1 as g·exp(logFactor), since for a tiny shape it is mostly below any float64.
// The method is Marsaglia and Tsang's (2000). With d = shape - 1/3 and a normal z, it proposes d·v and accepts if
//
//	log u < z²/2 + d·(1 - v + log v), where v = (1 + z/√(9d))³
//
// A shape below 1 is raised by 1, and the draw multiplied by u^(1/shape).
func (c calc) drawGamma(r *lanes.Random, shape value) (g, logFactor value) {
	small, zero := c.Below(shape, 1), c.Const(0)
	d := c.Add(shape, c.unless(small, 2.0/3, c.Const(-1.0/3)))
	spread := c.inverse(c.times(c.Sqrt(d), 3))
	v := r.Retry(mostTries, func() value {
		w := c.Mul(r.Normal(), spread)
		allowance := r.Exponential()
		// This is minus the right side, less the terms that cancel. It is NaN for a negative v.
		series := c.Mul(w, c.MulAdd(w, c.linear(w, 1.0/3, -0.5), c.Const(1)))
		deficit := c.Mul(c.times(d, 3), c.Sub(series, c.log1p(w)))
		root := c.plus(w, 1)
		return c.Select(lanes.IsLess(deficit, allowance), c.Mul(root, c.Mul(root, root)), zero)
	}, func(v value) lanes.Test { return c.Equals(v, 0) })
	logFactor = c.either(small, func() value { return c.Mul(r.Exponential(), c.Div(c.Const(-1), shape)) }, func() value { return zero })
	return c.Mul(d, v), logFactor
}
