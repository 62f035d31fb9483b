package library

// The distributions of one number are the families of package dist. Each argument is a scalar or a sequence, and the
// sequences must be equally long.

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/trace"
)

// termOps is a log-density with each choice of its terms.
type termOps map[dist.Terms]*trace.Op

func newTermOps(name string, args int, f func(b *builder, keep dist.Terms, x []number) number) termOps {
	ops := termOps{}
	for keep := range dist.Terms(1<<args + 1) {
		if keep == 1<<args {
			keep = dist.AllTerms
		}
		ops[keep] = &trace.Op{Name: name, Lanes: func(b *builder, x ...number) number { return f(b, keep, x) }}
		ops[keep].Range = trace.Maps(trace.Logarithms) // The point is rejected if the arguments are invalid.
	}
	return ops
}

// kept returns the terms that a log-density of some arguments keeps.
func kept(normalised bool, args ...Value) dist.Terms {
	if normalised {
		return dist.AllTerms
	}
	varies := make([]bool, len(args))
	for k, arg := range args {
		varies[k] = !trace.AllKnown(arg.X)
	}
	return dist.Varying(varies...)
}

// density registers a distribution's _lpdf and _lupdf, or its _lpmf and _lupmf.
func density(name string, discrete bool, parameters string, f func(c *Context, x []Value, normalised bool) Scalar) (whole, part *Function) {
	suffix := map[bool]string{false: "pdf", true: "pmf"}[discrete]
	with := func(suffix string, normalised bool) *Function {
		return define("real "+name+suffix+"("+parameters+")", func(c *Context, x []Value) Value {
			log := f(c, x, normalised)
			if !c.Summed && !c.Range(log).Within(trace.NotNaN) {
				c.Require(c.Equal(log, log), "an argument of %s is NaN or invalid", name)
			}
			return Number(log)
		})
	}
	return with("_l"+suffix, true), with("_lu"+suffix, false)
}

type univariate struct {
	*dist.Family
	ops  termOps
	draw *trace.Op
	// The domains are those of its parameters, and of the outcome of its density and of its distribution function.
	domains         []domain
	outcomes, tails domain
	names           []string // of the outcome and the parameters
}

var univariates = func() map[string]*univariate {
	all := map[string]*univariate{}
	for _, name := range dist.Names() {
		f := family(name)
		if f.Name != name {
			continue
		}
		u := &univariate{
			Family: f, names: []string{"a value of " + name},
			ops: newTermOps(name, 1+len(f.Parameters), func(b *builder, keep dist.Terms, x []number) number {
				return f.LogTerms(b, keep, x[0], x[1:]...)
			}),
			draw: &trace.Op{Name: name + "_rng", Draw: func(b *builder, r *lanes.Random, p ...number) number { return f.Draw(b, r, p...) }},
		}
		u.domains, u.outcomes, u.tails = u.parameterDomains(), u.outcomeDomain(), u.tailDomain()
		for _, parameter := range f.Parameters {
			u.names = append(u.names, "the "+parameter+" of "+f.Signature())
		}
		all[name] = u
	}
	for name, arguments := range map[string]int{"normal": 2, "std_normal": 1} {
		for _, op := range all[name].ops {
			op.Quadratic = arguments
		}
	}
	for _, name := range []string{"poisson", "poisson_log", "binomial", "binomial_logit"} {
		for keep, op := range all[name].ops {
			op.Linear = keep&0b11 == 0 || keep&1 == 0 && strings.HasPrefix(name, "poisson") // The factorials are left out.
		}
	}
	return all
}()

func init() {
	for _, u := range univariates {
		u.register()
	}
	defineGLMs()
	wiener := newWiener()
	density("wiener", false, "reals, reals, reals, reals, reals", wiener)
	density("wiener", false, "real, real, real, real, real, real", wiener)
}

func (u *univariate) register() {
	class := map[bool]string{false: "reals", true: "ints"}
	classes := []string{class[u.Discrete]}
	for k := range u.Parameters {
		classes = append(classes, class[u.IsCount(k)])
	}
	all := strings.Join(classes, ", ")

	whole, part := density(u.Name, u.Discrete, all, func(c *Context, x []Value, normalised bool) Scalar {
		return u.total(c, kept(normalised, x...), x...)
	})
	whole.Scalar = func(c *Context, x []Scalar) Scalar { return u.logDensity(c, dist.AllTerms, x) }
	part.Scalar = func(c *Context, x []Scalar) Scalar {
		var varies [4]bool
		for k, s := range x {
			varies[k] = !s.Known()
		}
		return u.logDensity(c, dist.Varying(varies[:]...), x)
	}

	tail := func(suffix string, f func(b *builder, x number, p ...number) number) *Function {
		op := &trace.Op{Name: u.Name + suffix, Lanes: func(b *builder, x ...number) number { return f(b, x[0], x[1:]...) }}
		op.Range = trace.Maps(trace.Logarithms)
		one := func(c *Context, x []Scalar) Scalar {
			u.checkOutcome(c, x, false)
			return c.Apply(op, x...)
		}
		defined := define("real "+op.Name+"("+all+")", func(c *Context, x []Value) Value {
			return Number(c.Sum(c.Each(x, func(x []Scalar) Scalar { return one(c, x) }).X))
		})
		defined.Scalar = one
		return defined
	}
	lower, upper := u.LogCDF, u.LogCCDF
	if u.Name == "von_mises" {
		lower = func(b *builder, x number, p ...number) number {
			return dist.VonMisesLogArc(b, b.Const(-math.Pi), x, p[0], p[1])
		}
		upper = func(b *builder, x number, p ...number) number {
			return dist.VonMisesLogArc(b, x, b.Const(math.Pi), p[0], p[1])
		}
	}
	tail("_lccdf", upper)
	lcdf := tail("_lcdf", lower)
	define("real "+u.Name+"_cdf("+all+")", func(c *Context, x []Value) Value { return Number(c.Exp(lcdf.Call(c, x).X[0])) })

	define(classes[0]+" "+u.Name+"_rng("+strings.Join(classes[1:], ", ")+")", func(c *Context, p []Value) Value {
		if len(p) == 0 {
			return Number(u.random(c, nil))
		}
		return c.Each(p, func(p []Scalar) Scalar { return u.random(c, p) })
	}).Scalar = u.random
}

func (u *univariate) random(c *Context, p []Scalar) Scalar {
	u.checkParameters(c, p)
	return c.Apply(u.draw, p...)
}

func (u *univariate) logDensity(c *Context, keep dist.Terms, x []Scalar) Scalar {
	u.checkOutcome(c, x, true)
	if keep == 0 {
		return trace.Zero
	}
	return c.Apply(u.ops[keep], x...)
}

func (u *univariate) total(c *Context, keep dist.Terms, x ...Value) Scalar {
	return c.Sum(c.Each(x, func(x []Scalar) Scalar { return u.logDensity(c, keep, x) }).X)
}

// predictor returns α + x·β. A row vector x, with a scalar α, gives a scalar.
func (c *Context) predictor(x, alpha, beta Value) Value {
	eta := Sequence(Vector, c.product(x.Matrix(), beta.Matrix()).X)
	if x.Base == RowVector {
		eta = Number(eta.X[0])
	}
	return c.Each([]Value{eta, alpha}, func(x []Scalar) Scalar { return c.Add(x[0], x[1]) })
}

// defineGLMs has the forms whose location is a linear predictor.
func defineGLMs() {
	const linear = "matrix|row_vector, real|vector, vector"
	glm := func(name, of, before, after string) {
		u, at := univariates[of], strings.Count(before, ",")
		density(name, u.Discrete, before+linear+after, func(c *Context, x []Value, normalised bool) Scalar {
			x = slices.Concat(x[:at], []Value{c.predictor(x[at], x[at+1], x[at+2])}, x[at+3:])
			keep := kept(normalised, x...)
			total := u.total(c, keep, x...)
			if of == "neg_binomial_2_log" && !normalised && keep != 0 {
				return c.Add(total, c.negBinomialGLMConstant(x, keep))
			}
			return total
		})
	}
	glm("bernoulli_logit_glm", "bernoulli_logit", "ints, ", "")
	glm("binomial_logit_glm", "binomial_logit", "ints, ints, ", "")
	glm("poisson_log_glm", "poisson_log", "ints, ", "")
	glm("normal_id_glm", "normal", "real|vector, ", ", real|vector")
	glm("neg_binomial_2_log_glm", "neg_binomial_2_log", "ints, ", ", real")
	define("int[] bernoulli_logit_glm_rng(matrix|row_vector, vector, vector)", func(c *Context, x []Value) Value {
		return c.predictor(x[0], x[1], x[2]).Map(func(eta Scalar) Scalar { return univariates["bernoulli_logit"].random(c, []Scalar{eta}) })
	})
}

// negBinomialGLMConstant is what Stan's GLM drops beyond what its neg_binomial_2_log does, with the sign reversed.
func (c *Context) negBinomialGLMConstant(x []Value, keep dist.Terms) Scalar {
	return c.Sum(c.Each(x, func(x []Scalar) Scalar {
		if keep.Keeps(2) {
			return c.Apply(lgammaOp, c.Add(x[0], trace.One))
		}
		return c.Neg(c.Mul(x[2], c.Log(x[2])))
	}).X)
}

func newWiener() func(c *Context, x []Value, normalised bool) Scalar {
	op := &trace.Op{Name: "wiener", Lanes: func(b *builder, x ...number) number {
		return dist.WienerLogDensity(b, x[0], x[1], x[2], x[3], x[4], append(x[:len(x):len(x)], b.Const(0))[5])
	}}
	return func(c *Context, x []Value, normalised bool) Scalar {
		return ifKept(kept(normalised, x...), c.Sum(c.Each(x, func(x []Scalar) Scalar {
			c.requireIn(positive, "the boundary of wiener", x[1])
			c.requireIn(map[int]domain{5: positive, 6: nonNegative}[len(x)], "the nondecision time of wiener", x[2])
			c.requireIn(probability, "the bias of wiener", x[3])
			c.requireIn(finite, "the drift of wiener", x[4])
			c.requireBelow(x[2], x[0], "the time %v of wiener must be above its nondecision time %v", x[0], x[2])
			return c.Apply(op, x...)
		}).X))
	}
}
