package dist

import "github.com/mote/mote/sampling/special"

// These are Loader's (2000) forms of the Poisson and binomial probabilities, by a saddle point:
//
//	log p(x; mean) = -log √(2π·x) - StirlingError(x) - (x·log(x/mean) + mean - x)
//
// The plain ones are differences of terms as large as x·log x, of which nothing is left at x = 1e15.

// atanhTail is the series of 2·(atanh(s) - s)/s³ in s².
var atanhTail = []float64{2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21}

// deviance returns excess - x·log(1 + excess/x), given that logarithm, for a positive x.
func (c calc) deviance(x, excess, log value) value {
	s := c.Div(c.times(excess, 0.5), c.MulAdd(excess, c.Const(0.5), x))
	square := c.Mul(s, s)
	near := c.Mul(s, c.MulSub(c.Mul(x, square), special.Polynomial(c.Builder, square, atanhTail), excess))
	return c.Select(c.Below(square, 1.0/36), near, c.MulSub(x, log, excess))
}

// factorialRest returns log x! - x·log x + x, for an x of 0 or at least 1.
func (c calc) factorialRest(x value) value {
	return c.unless(c.Equals(x, 0), 0, c.Add(c.linear(c.Log(x), 0.5, special.LogSqrt2Pi), special.StirlingError(c.Builder, x)))
}

// logPoisson returns log(meanˣ·exp(-mean)/x!), for an x of 0 or at least 1.
func (c calc) logPoisson(x, mean, logMean value) value {
	deviance := c.Select(c.Equals(x, 0), mean, c.deviance(x, c.Sub(mean, x), c.Sub(logMean, c.Log(x))))
	return c.Sub(c.Neg(c.factorialRest(x)), deviance)
}

// logBinomial returns the log-probability of so many successes and failures, each 0 or at least 1.
func (c calc) logBinomial(yes, no value, k chance) value {
	n := c.Add(yes, no)
	ofYes := c.logPoisson(yes, c.Mul(n, k.yes), c.Add(c.Log(n), k.logYes))
	ofNo := c.logPoisson(no, c.Mul(n, k.no), c.Add(c.Log(n), k.logNo))
	// Where all turn out alike, the result may be tiny, and the plain form keeps its digits.
	return c.Select(c.Equals(c.Min(yes, no), 0), k.logOf(c, yes, no), c.Add(c.Add(ofYes, ofNo), c.factorialRest(n)))
}

// chance is the probabilities of success and of failure, and their logarithms, each with all its digits.
type chance struct{ yes, no, logYes, logNo value }

func (c calc) chanceOf(p value) chance {
	return chance{p, c.complement(p), c.Log(p), c.log1p(c.Neg(p))}
}

func (c calc) chanceOfLogit(logit value) chance {
	b, against := c.Builder, c.Neg(logit)
	logYes, logNo := c.Neg(special.Log1pExp(b, against)), c.Neg(special.Log1pExp(b, logit))
	return chance{special.InvLogit(b, logit), special.InvLogit(b, against), logYes, logNo}
}

// logOf returns the log-probability of one order of so many successes and failures.
func (k chance) logOf(c calc, yes, no value) value {
	return c.Add(c.weightedLog(yes, k.yes, k.logYes), c.weightedLog(no, k.no, k.logNo))
}
