package library

// Stan rejects a point at which a function gets an argument outside its domain, whatever becomes of the result.
// testdata/edges.py, in package stan, has asked CmdStan where those domains end.

import (
	"math"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
)

// domain is the values that an argument may have.
type domain struct {
	trace.Interval
	words string
	orNaN bool
}

func between(low, high float64, words string) domain {
	return domain{Interval: trace.Interval{Low: low, High: high}, words: words}
}

func (d domain) withNaN() domain {
	d.orNaN = true
	return d
}

var (
	infinity    = math.Inf(1)
	notNaN      = domain{Interval: trace.NotNaN, words: "a number"}
	anything    = notNaN.withNaN()
	finite      = domain{Interval: trace.Finite, words: "finite"}
	fromZero    = between(0, infinity, "at least 0")
	aboveZero   = between(math.SmallestNonzeroFloat64, infinity, "positive")
	fromMinus1  = between(-1, infinity, "at least -1")
	probability = between(0, 1, "from 0 to 1")
	positive    = between(math.SmallestNonzeroFloat64, math.MaxFloat64, "positive and finite")
	nonNegative = between(0, math.MaxFloat64, "at least 0 and finite")
)

// inDomain returns 1 if a number is, and else 0. It is known wherever the number's range decides it.
func (c *Context) inDomain(x Scalar, d domain) Scalar {
	r, ok := c.Range(x), trace.One
	low, high := trace.Const(d.Low), trace.Const(d.High)
	checksLow, checksHigh := !(d.Low <= r.Low) && d.Low > -infinity, !(r.High <= d.High) && d.High < infinity
	switch {
	case r.Within(d.Interval):
	case d.orNaN:
		if checksLow {
			ok = c.Not(c.Less(x, low))
		}
		if checksHigh {
			ok = c.And(ok, c.Not(c.Less(high, x)))
		}
	case !checksLow && !checksHigh:
		ok = c.Equal(x, x)
	default:
		if checksLow {
			ok = c.AtMost(low, x)
		}
		if checksHigh {
			ok = c.And(ok, c.AtMost(x, high))
		}
	}
	return ok
}

// requireIn rejects unless some numbers lie in a domain. One that many rows share is checked once.
func (c *Context) requireIn(d domain, what string, all ...Scalar) {
	for _, x := range all {
		if c.Range(x).Within(d.Interval) {
			continue
		}
		c.Once("domain", []Scalar{x, c.Active, trace.Const(d.Low), trace.Const(d.High), trace.Truth(d.orNaN)}, func() Scalar {
			c.Require(c.inDomain(x, d), "%s must be %s, not %v", what, d.words, x)
			return trace.One
		})
	}
}

// requireArgument is [Context.requireIn] for an argument that spoils the result if it is invalid.
func (c *Context) requireArgument(d domain, what string, all ...Scalar) {
	for _, x := range all {
		if x.Known() || !c.Summed {
			c.requireIn(d, what, x)
		}
	}
}

// requireAtMost is [Context.requireArgument] for the order of two.
func (c *Context) requireAtMost(x, y Scalar, format string, args ...any) {
	if x.Known() && y.Known() || !c.Summed && !(c.Range(x).High <= c.Range(y).Low) {
		c.Require(c.AtMost(x, y), format, args...)
	}
}

// requireBelow is [Context.requireAtMost] for two that must not be equal.
func (c *Context) requireBelow(x, y Scalar, format string, args ...any) {
	if x.Known() && y.Known() || !c.Summed && !(c.Range(x).High < c.Range(y).Low) {
		c.Require(c.Less(x, y), format, args...)
	}
}

// domains has those of the arguments of the functions of scalars. Any other function takes all numbers and NaN.
var domains = map[string][]domain{
	"log1p": {fromMinus1.withNaN()}, "log1m": {between(-infinity, 1, "at most 1").withNaN()},
	"acosh": {between(1, infinity, "at least 1").withNaN()}, "atanh": {between(-1, 1, "from -1 to 1").withNaN()},
	"Phi": {notNaN}, "inv_Phi": {probability}, "std_normal_qf": {probability},
	"std_normal_log_qf": {between(-infinity, 0, "at most 0")}, "inv_erfc": {between(0, 2, "from 0 to 2").withNaN()},
	"lambert_w0": {between(-1/math.E, infinity, "at least -1/e")}, "lambert_wm1": {between(-1/math.E, 0, "from -1/e to 0")},

	"lbeta": {fromZero.withNaN(), fromZero.withNaN()}, "lchoose": {fromMinus1.withNaN(), fromMinus1.withNaN()}, "choose": {fromZero, fromZero},
	"log_rising_factorial": {aboveZero.withNaN()}, "log_falling_factorial": {aboveZero.withNaN()},
	"gamma_p": {aboveZero.withNaN(), fromZero.withNaN()}, "gamma_q": {aboveZero, fromZero.withNaN()},
	"inc_beta": {nonNegative, nonNegative, probability}, "inv_inc_beta": {positive, positive, probability},

	"log_modified_bessel_first_kind": {fromMinus1, fromZero}, "modified_bessel_first_kind": {anything, notNaN},
	"modified_bessel_second_kind": {anything, aboveZero.withNaN()},
	"hypergeometric_1F0":          {anything, between(-trace.InsideUnit.High, trace.InsideUnit.High, "strictly between -1 and 1")},
	"log_mix":                     {probability, notNaN, notNaN},
}

var ordinals = [...]string{"first", "second", "third"}

// argumentCheck returns what rejects the arguments that a function of scalars does not take.
func argumentCheck(name string) func(c *Context, x []Scalar) {
	var names []string
	all := domains[name]
	for k := range all {
		names = append(names, "the "+ordinals[k]+" argument of "+name)
	}
	return func(c *Context, x []Scalar) {
		for k, d := range all {
			c.requireArgument(d, names[k], x[k])
		}
		switch name {
		case "lchoose":
			c.requireArgument(fromMinus1.withNaN(), "the first argument of lchoose, less the second,", c.Sub(x[0], x[1]))
		case "tgamma":
			if !(c.Range(x[0]).Low > 0) {
				pole := c.And(c.Equal(c.truncated(x[0]), x[0]), c.AtMost(x[0], trace.Zero))
				c.Require(c.Not(pole), "tgamma has a pole at %v", x[0])
			}
		}
	}
}

// ranges has what is known of the results of the functions that arguments are usually made with.
var ranges = map[string]func(x []trace.Interval) trace.Interval{
	"lgamma": trace.Maps(trace.Finite, trace.Positive), "log1p": trace.Maps(trace.NonNegative, trace.NonNegative),
	"log1p_exp": trace.Maps(trace.Positive, trace.Finite), "inv": trace.Maps(trace.Positive, trace.Positive),
	"log1m": trace.Maps(trace.Logarithms, trace.Unit), "logit": trace.Maps(trace.Finite, trace.InsideUnit),
	"pow": trace.Maps(trace.Positive, trace.Positive, trace.Finite), "abs": trace.Maps(trace.NonNegative, trace.Finite),
	"log_sum_exp": trace.Maps(trace.Logarithms, trace.Logarithms), "log_mix": trace.Maps(trace.Logarithms, trace.Unit, trace.Logarithms),
	"inv_logit": link, "inv_cloglog": link, "Phi": link, "Phi_approx": link,
	"log_inv_logit": bounded, "log1m_inv_logit": bounded, "sin": bounded, "cos": bounded, "tanh": bounded, "atan": bounded,
	"inv_sqrt": trace.Maps(trace.Positive, trace.Positive), "inv_square": trace.Maps(trace.Positive, trace.Positive),
}

var link, bounded = trace.Maps(trace.InsideUnit, trace.Finite), trace.Maps(trace.Finite, trace.Finite)

// ranged gives an op its range.
func ranged(op *trace.Op) *trace.Op {
	op.Range = ranges[op.Name]
	return op
}

// outcomeDomain returns where Stan's density of a family is defined. Elsewhere outside its support it is 0.
func (u *univariate) outcomeDomain() domain {
	switch u.Name {
	case "gamma", "loglogistic":
		return positive
	case "frechet", "rayleigh":
		return aboveZero
	case "double_exponential", "logistic", "von_mises", "weibull":
		return finite
	case "pareto", "beta_binomial":
		return notNaN
	}
	if strings.Contains(u.Name, "inv_") {
		return notNaN
	}
	low, high := u.Support()
	return between(low, high, u.SupportWords())
}

// tailDomain is [univariate.outcomeDomain] for its distribution function.
func (u *univariate) tailDomain() domain {
	switch low, high := u.Support(); {
	case u.Name == "frechet":
		return aboveZero
	case u.Name == "von_mises":
		return between(-math.Pi, math.Pi, "from -π to π")
	case u.Discrete || low < 0:
		return notNaN
	case high == 1:
		return probability
	}
	return fromZero
}

// parameterDomains returns those of a family's parameters.
func (u *univariate) parameterDomains() (all []domain) {
	for k := range u.Parameters {
		low, high, words := u.ExactDomain(k)
		all = append(all, between(low, high, words))
	}
	if u.Name == "bernoulli_logit" || u.Name == "poisson_log" { // as with the logarithm of an exposure of 0
		all[0] = notNaN
	}
	return all
}

// checkParameters rejects those that are invalid.
func (u *univariate) checkParameters(c *Context, p []Scalar) {
	for k, x := range p {
		c.requireArgument(u.domains[k], u.names[k+1], x)
	}
	switch u.Name {
	case "uniform":
		c.requireBelow(p[0], p[1], "uniform(low, high) needs low below high, not %v and %v", p[0], p[1])
	case "discrete_range":
		c.requireAtMost(p[0], p[1], "discrete_range(low, high) needs low at most high, not %v and %v", p[0], p[1])
	case "hypergeometric":
		all := c.Add(p[1], p[2])
		c.requireAtMost(p[0], all, "hypergeometric cannot make %v draws from %v", p[0], all)
	}
}

// checkOutcome rejects one that its density, or else its distribution function, does not take. The parameters follow it.
func (u *univariate) checkOutcome(c *Context, x []Scalar, ofDensity bool) {
	u.checkParameters(c, x[1:])
	if ofDensity {
		c.requireArgument(u.outcomes, u.names[0], x[0])
	} else {
		c.requireArgument(u.tails, u.names[0], x[0])
	}
	switch {
	case u.Name == "pareto_type_2":
		c.requireAtMost(x[1], x[0], "pareto_type_2 cannot give %v, which is below its minimum %v", x[0], x[1])
	case ofDensity && (u.Name == "binomial" || u.Name == "binomial_logit"):
		c.requireAtMost(x[0], x[1], "%s cannot give %v successes in %v trials", u.Name, x[0], x[1])
	case ofDensity && u.Name == "hypergeometric":
		c.requireAtMost(x[0], c.Min(x[1], x[2]), "hypergeometric cannot give %v successes in %v draws from %v", x[0], x[1], x[2])
		failures := c.Sub(x[1], x[0])
		c.requireAtMost(failures, x[3], "hypergeometric cannot give %v failures from %v", failures, x[3])
	}
}
