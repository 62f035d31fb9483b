package formula

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/dist"
)

// family is a distribution that can follow ~, or be called for its log-density.
type family struct {
	name       string
	parameters []string
	discrete   bool
	takesText  bool // as its outcome
	// logDensity takes the outcome and then the parameters.
	logDensity func(c *binder, call *node, args []argument, how use) *term
}

// use is what a log-density is for.
type use struct {
	normalised bool // or else it may lack the terms that only counts decide
	stated     bool // it goes straight into the target, so an impossible outcome is a mistake
}

func familyNamed(name string) (family, bool) {
	f, ok := dist.Named(name)
	if !ok {
		vector, ok := vectorFamilies[name]
		vector.name = name
		return vector, ok
	}
	return family{name, f.Parameters, f.Discrete, false, func(c *binder, call *node, args []argument, how use) *term {
		return c.logDensity(f, call, args, how)
	}}, true
}

func familyNames() []string { return append(dist.Names(), keys(vectorFamilies)...) }

func (f family) densityName() string {
	if f.discrete {
		return f.name + "_lpmf"
	}
	return f.name + "_lpdf"
}

// familyOfDensity returns the family of a name such as normal_lpdf.
func familyOfDensity(name string) (family, bool) {
	f, ok := familyNamed(name[:max(strings.LastIndex(name, "_"), 0)])
	return f, ok && f.densityName() == name
}

func densityNamed(name string) (function, bool) {
	f, ok := familyOfDensity(name)
	return function{"x | " + strings.Join(f.parameters, ", "), func(c *binder, call *node, args []argument) *term {
		return f.logDensity(c, call, args, use{normalised: true})
	}, f.takesText}, ok
}

// otherFamilyNames are those of R, BUGS, NumPy and textbooks.
var otherFamilyNames = map[string]string{
	"n": "normal", "norm": "normal", "gaussian": "normal", "lnorm": "lognormal", "u": "uniform", "unif": "uniform", "exp": "exponential",
	"t": "student_t", "bern": "bernoulli", "binom": "binomial", "pois": "poisson", "nbinom": "neg_binomial", "negative_binomial": "neg_binomial",
	"inverse_gamma": "inv_gamma", "cat": "categorical", "mvn": "multi_normal", "mvnormal": "multi_normal", "multivariate_normal": "multi_normal",
}

func adviceOnFamily(name string) string {
	name = name[strings.LastIndex(name, ".")+1:] // as in pm.Normal
	lower := strings.ToLower(name)
	if advice := lookUp(foreignFamilies, lower); advice != "" {
		return advice
	}
	for _, other := range []string{lower, strings.TrimPrefix(lower, "d")} {
		if f, ok := familyNamed(otherFamilyNames[other]); ok {
			return "write " + f.name + "(" + strings.Join(f.parameters, ", ") + ")"
		}
	}
	if f, ok := familyOfDensity(name); ok {
		return "after ~, write " + f.name
	}
	switch {
	case lower == "std_normal":
		return "write normal(0, 1)"
	case strings.HasPrefix(lower, "half"):
		return "declare param x > 0, and give it the whole distribution"
	}
	return suggest(name, familyNames(), "choose from "+strings.Join(familyNames(), ", ")+", or write target += its log-density")
}

func (c *binder) logDensity(f *dist.Family, call *node, args []argument, how use) *term {
	if !c.fit(call, args...) {
		return unknown()
	}
	if c.branches == 0 {
		c.checkParameters(f, args[1:])
	}
	if how.stated {
		c.checkOutcome(f, args)
	}
	c.at = call.at
	if t := c.uncounted(func() *term { return c.densityInTails(f, terms(args), how) }); t != nil {
		return t
	}
	return c.density(f, terms(args), how)
}

func (c *binder) density(f *dist.Family, args []*term, how use) *term {
	if c.stepping {
		return c.stepDensity(f, args)
	} else if how.normalised {
		return c.apply("", withOutcome(f.LogDensity), args...)
	}
	return c.apply("", withOutcome(f.LogKernel), args...)
}

func withOutcome(f func(b *builder, x value, p ...value) value) laneFunction {
	return func(b *builder, x ...value) value { return f(b, x[0], x[1:]...) }
}

// check tries each element of data. Of a bare parameter, it warns if that may not be negative.
func (c *binder) check(a argument, check func(float64) error) {
	for i, x := range a.values {
		if err := check(x); err != nil {
			c.refuse(a, "%s; %v", a.describe(i), err)
			return
		}
	}
	free := a.kind == variableTerm || a.kind == pickTerm && a.args[0].kind == variableTerm
	if err := check(-1); free && err != nil {
		c.warn(a.from.at, "%s has no bounds, so samplers will try values that are impossible here; declare it as in param x > 0 or param 0 < x < 1", a.from.label())
	}
}

func (c *binder) checkParameters(f *dist.Family, args []argument) {
	for k, a := range args {
		c.check(a, func(x float64) error { return f.CheckParameter(k, x) })
	}
	if !allData(terms(args)) {
		return
	}
	s, _ := common(terms(args))
	row := make([]float64, len(args))
	for i := 0; i < s.size() && c.err == nil; i++ {
		for k, a := range args {
			row[k] = a.value(i)
		}
		if err := f.CheckParameters(row...); err != nil {
			c.refuse(args[0], "%v%s", err, atElement(s, i))
		}
	}
}

func (c *binder) checkOutcome(f *dist.Family, args []argument) {
	known := terms(args)
	for k, a := range args {
		if isCount(f, k) && !a.isData() {
			c.refuseCount(a)
		} else if f.Discrete && !a.isData() {
			known[k] = number(0.5) // which rules out no count
		}
	}
	c.check(args[0], f.CheckValue)
	if last := len(known) - 1; known[last].tail == exponentialTail && f.Discrete {
		known[last] = number(0.5) // It may have been rounded to 0 or 1.
	}
	if allData(known) {
		densities := c.apply("", withOutcome(f.LogKernel), known...)
		if i := slices.Index(densities.values, math.Inf(-1)); i >= 0 {
			c.refuse(args[0], "%s, which %s cannot give with these parameters; check the data", args[0].describe(i), f.Signature())
		}
	}
}

// isCount reports whether an argument of a log-density, of which the outcome is the first, is a whole number.
func isCount(f *dist.Family, k int) bool {
	return k == 0 && f.Discrete || k > 0 && f.CheckParameter(k-1, 1.5) != nil && f.CheckParameter(k-1, 2) == nil
}

func (c *binder) refuseCount(a argument) *term {
	return c.refuse(a, "%s is a count, so it cannot depend on parameters; sum over its values, as with log_mix", a.from.label())
}
