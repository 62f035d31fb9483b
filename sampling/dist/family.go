package dist

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels/lanes"
)

// Family is a kind of distribution of one number. Its methods take a value for each of its
// Parameters, and panic otherwise. What depends only on those is hoisted out of a loop over x.
type Family struct {
	Name       string
	Parameters []string
	Discrete   bool

	domains []domain // by parameter
	support domain
	// related, if set, checks what the parameters must meet together.
	related func(p []float64) error

	// These see only parameters in their domains, and x in the support.
	kernel   func(c calc, x value, p []value, base value) value    // adds to base, with the terms that lack x
	counts   func(c calc, x value, p []value) value                // if set, the terms that the kernel lacks
	draw     func(c calc, r *lanes.Random, p []value) value        // nil to invert a uniform number
	quantile func(c calc, u value, p []value) value                // nil to search the tails
	tails    func(c calc, x value, p []value) (lower, upper value) // the log-probabilities of at most x, and of more
	ends     func(c calc, p []value) (low, high value)             // of the support, if the parameters move them
	// exact, if set, is the whole log-density, in a form that large parameters do not spoil.
	// It may fall back on the kernel, which is passed to it.
	exact func(c calc, x value, p []value, kernel value) value
}

var families = []*Family{
	uniform, normal, stdNormal, lognormal, studentT, cauchy, doubleExponential, logistic,
	exponential, gamma, invGamma, chiSquare, invChiSquare, scaledInvChiSquare, beta, betaProportion,
	gumbel, weibull, frechet, rayleigh, pareto, paretoType2, loglogistic,
	skewNormal, expModNormal, skewDoubleExponential, vonMises,
	bernoulli, bernoulliLogit, binomial, binomialLogit, poisson, poissonLog, negBinomial, negBinomial2, negBinomial2Log,
	betaBinomial, betaNegBinomial, hypergeometric, discreteRange, yuleSimon,
}

// Named returns a family. "laplace" is another name for "double_exponential".
func Named(name string) (*Family, bool) {
	if name == "laplace" {
		return doubleExponential, true
	}
	if i := slices.IndexFunc(families, func(f *Family) bool { return f.Name == name }); i >= 0 {
		return families[i], true
	}
	return nil, false
}

// Names lists what [Named] knows.
func Names() []string {
	names := []string{"laplace"}
	for _, f := range families {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names
}

// Signature returns the family as it is written, such as "normal(mean, sd)".
func (f *Family) Signature() string { return f.Name + "(" + strings.Join(f.Parameters, ", ") + ")" }

// LogDensity returns the logarithm of the density, or of the probability if the family is
// discrete. It is -∞ outside the support or for invalid parameters, and NaN for a NaN. It can be
// differentiated by everything but counts.
func (f *Family) LogDensity(b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value {
	if f.exact == nil {
		return f.logDensity(calc{Builder: b}, x, p, plainForm)
	}
	return f.logDensity(calc{Builder: b}, x, p, exactForm)
}

// LogKernel is a cheaper [Family.LogDensity], for samplers. It lacks the terms that only
// counts decide, such as log x!, and its error is about 1e-15 times the largest shape or count.
func (f *Family) LogKernel(b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value {
	return f.logDensity(calc{Builder: b}, x, p, kernelForm)
}

// LogTerms is [Family.LogKernel] with the terms that Stan keeps: all of them for an _lpdf, and for ~ those that depend
// on what varies. It is NaN for invalid parameters, so that a mixture cannot hide them.
func (f *Family) LogTerms(b *lanes.Builder, keep Terms, x lanes.Value, p ...lanes.Value) lanes.Value {
	if keep == 0 {
		return b.Const(0)
	}
	return f.logDensity(calc{b, ^keep}, x, p, strictForm)
}

// form is a way to compute a log-density.
type form int

const (
	kernelForm form = iota
	plainForm       // the kernel and the counts
	strictForm      // the same, but NaN for invalid parameters
	exactForm
)

func (f *Family) logDensity(c calc, x value, p []value, how form) value {
	defer c.PromiseFiniteBranches()() // The guards replace whatever could give a NaN.
	p, penalty := f.guard(c, p)
	if how == strictForm {
		penalty = c.nanUnless(penalty)
	}
	safe := f.support.safe(c, x)
	y := f.kernel(c, safe, p, penalty)
	if f.counts != nil && (how == plainForm || how == strictForm) {
		y = c.Add(y, f.counts(c, safe, p))
	}
	if how == exactForm {
		precise := f.exact(c, safe, p, y)
		if precise != y { // the kernel's derivatives are the same, and cost less
			y = c.Primitive(c.Add(precise, penalty), []value{y}, func(int) value { return c.Const(1) })
		}
	}
	return f.support.keep(c, x, y)
}

// Draw returns a random number, or NaN for invalid parameters. It may nest loops two deep.
func (f *Family) Draw(b *lanes.Builder, r *lanes.Random, p ...lanes.Value) lanes.Value {
	if f.draw == nil {
		return f.ifValid(calc{Builder: b}, p, func(c calc, p []value) value { return f.invert(c, r.Uniform(), p) })
	}
	return f.ifValid(calc{Builder: b}, p, func(c calc, p []value) value { return f.draw(c, r, p) })
}

// Quantile returns the least x at which the distribution function reaches u, and the ends of the
// support for 0 and 1. It is NaN for any other u outside (0, 1), or invalid parameters. It may
// nest loops two deep, and cannot always be differentiated.
func (f *Family) Quantile(b *lanes.Builder, u lanes.Value, p ...lanes.Value) lanes.Value {
	return f.ifValid(calc{Builder: b}, p, func(c calc, p []value) value {
		return c.Select(probability.holds(c, u), f.invert(c, u, p), c.Const(math.NaN()))
	})
}

func (f *Family) ifValid(c calc, p []value, result func(c calc, p []value) value) value {
	p, penalty := f.guard(c, p)
	return c.Select(c.Equals(penalty, 0), result(c, p), c.Const(math.NaN()))
}

// nanUnless turns a penalty of -∞ into NaN.
func (c calc) nanUnless(penalty value) value {
	return c.Select(c.Equals(penalty, 0), c.Const(0), c.Const(math.NaN()))
}

// guard replaces invalid parameters by harmless ones. The penalty is then -∞ or NaN, and else 0.
func (f *Family) guard(c calc, p []value) (safe []value, penalty value) {
	if len(p) != len(f.domains) {
		panic("dist: wrong number of parameters for " + f.Signature())
	}
	penalty = c.Const(0)
	for i, d := range f.domains {
		safe, penalty = append(safe, d.safe(c, p[i])), c.Add(penalty, d.keep(c, p[i], c.Const(0)))
	}
	return safe, penalty
}

// Support returns the ends of the values that a member of the family can give. They may be infinite.
func (f *Family) Support() (low, high float64) { return f.support.ends() }

// Domain is [Family.Support] for the i-th parameter, counted from 0.
func (f *Family) Domain(i int) (low, high float64) { return f.domains[i].ends() }

// ExactDomain returns the least and the greatest float64 that the i-th parameter may be, and says in words what it must be.
func (f *Family) ExactDomain(i int) (low, high float64, words string) {
	return f.domains[i].low, f.domains[i].high, f.domains[i].words
}

// SupportWords says what a value must be, as in "from 0 to 1".
func (f *Family) SupportWords() string { return f.support.words }

// IsCount reports whether the i-th parameter, counted from 0, is a whole number.
func (f *Family) IsCount(i int) bool { return f.domains[i].whole }

// CheckParameter says why v cannot be the i-th parameter, counted from 0.
func (f *Family) CheckParameter(i int, v float64) error {
	if d := f.domains[i]; !d.contains(v) {
		return fmt.Errorf("the %s of %s must be %s, not %v", f.Parameters[i], f.Signature(), d.words, v)
	}
	return nil
}

// CheckParameters is [Family.CheckParameter] for all of them together.
func (f *Family) CheckParameters(p ...float64) error {
	if len(p) != len(f.domains) {
		return fmt.Errorf("%s takes %d, not %d, parameters", f.Signature(), len(f.domains), len(p))
	}
	for i, v := range p {
		if err := f.CheckParameter(i, v); err != nil {
			return err
		}
	}
	if f.related != nil {
		return f.related(p)
	}
	return nil
}

// CheckValue says why no member of the family can give x.
func (f *Family) CheckValue(x float64) error {
	if !f.support.contains(x) {
		return fmt.Errorf("a value of %s must be %s, not %v", f.Name, f.support.words, x)
	}
	return nil
}
