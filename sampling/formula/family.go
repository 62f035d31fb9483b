package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/graph"
)

// family is a distribution that can follow ~, or be called for its log-density.
type family struct {
	name       string
	parameters []string
	discrete   bool
	takesText  bool         // as its outcome
	scalar     *dist.Family // unless a parameter is a whole vector or matrix
	// logDensity takes the outcome and then the parameters.
	logDensity func(c *binder, call *node, args []argument, how use) *term
	// draw gives n numbers in a step, from the elements of each parameter. drawnFrom, if set, prepares the first of those.
	draw      sampler
	drawnFrom func(c *binder, first *term) *term
	// like, if set, takes the place of inRows for a replica that needs the outcome, which comes before the parameters.
	like func(c *binder, args []argument) (draw, shape)
	// inRows prepares a random value from the parameters, and returns its shape too.
	inRows func(c *binder, call *node, args []argument) (draw, shape)
}

type sampler func(b *lanes.Builder, r *lanes.Random, n int, p [][]lanes.Value) []lanes.Value

// use is what a log-density is for.
type use struct {
	normalised bool // or else it may lack the terms that only counts decide
	stated     bool // it goes straight into the target, so an impossible outcome is a mistake
}

// vectorFamilies are the families that package dist does not name.
var vectorFamilies = map[string]family{
	"categorical": {
		parameters: []string{"chances"}, discrete: true, takesText: true,
		logDensity: (*binder).categorical, draw: drawCategories, drawnFrom: (*binder).Normalised, inRows: (*binder).categoricalRows,
	},
	"categorical_logit": {
		parameters: []string{"logits"}, discrete: true, takesText: true,
		logDensity: (*binder).categoricalLogit, draw: drawCategories, drawnFrom: (*binder).softmax, inRows: (*binder).logitRows,
	},
	"multi_normal": {
		parameters: []string{"mean", "covariance"}, logDensity: (*binder).multiNormal, draw: drawMultiNormal, inRows: (*binder).multiNormalRows,
	},
	"multi_normal_cholesky": {parameters: []string{"mean", "factor"}, logDensity: (*binder).multiNormalCholesky, inRows: (*binder).choleskyRows},

	"dirichlet":             separable(dist.Dirichlet, "concentrations", nil),
	"multinomial":           separable(dist.Multinomial, "chances", nil),
	"multinomial_logit":     separable(dist.MultinomialLog, "logits", (*binder).logShares),
	"dirichlet_multinomial": separable(dist.DirichletMultinomial, "concentrations", nil),
	"ordered_logistic":      ordinal(dist.OrderedLogistic),
	"ordered_probit":        ordinal(dist.OrderedProbit),
	"lkj_corr":              lkj("corr_matrix", false),
	"lkj_corr_cholesky":     lkj("cholesky_factor_corr", true),
	"wishart":               wishart(dist.Wishart{}),
	"inv_wishart":           wishart(dist.Wishart{Inverse: true}),
}

func familyNames() []string { return append(dist.Names(), keys(vectorFamilies)...) }

func familyNamed(name string) (family, bool) {
	f, ok := dist.Named(name)
	if !ok {
		vector, ok := vectorFamilies[name]
		vector.name = name
		return vector, ok
	}
	scalar := family{
		name: name, parameters: f.Parameters, discrete: f.Discrete, scalar: f,
		logDensity: func(c *binder, call *node, args []argument, how use) *term {
			return c.scalarDensity(f, call, args, how)
		},
		draw: func(b *lanes.Builder, r *lanes.Random, n int, p [][]lanes.Value) []lanes.Value {
			return broadcast(n, p, func(p ...lanes.Value) lanes.Value {
				if name == "normal" { // The test of the scale can then leave the loop over particles.
					return b.MulAdd(r.Normal(), b.Select(b.Above(p[1], 0), p[1], b.Const(math.NaN())), p[0])
				}
				return f.Draw(b, r, p...)
			})
		},
	}
	scalar.inRows = func(c *binder, call *node, args []argument) (draw, shape) { return c.scalarRows(scalar, call, args) }
	return scalar, true
}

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

func (c *binder) scalarDensity(f *dist.Family, call *node, args []argument, how use) *term {
	if !c.fit(call, args...) {
		return graph.Unknown()
	}
	if c.branches == 0 {
		c.checkParameters(f, args[1:])
	}
	if how.stated {
		c.checkOutcome(f, args)
	}
	c.At = call.At
	return c.LogDensity(f, how.normalised, terms(args)...)
}

// check tries each element of data. Of a parameter without bounds, it warns if that may not be negative.
func (c *binder) check(a argument, check func(float64) error) {
	for i, x := range a.Values {
		if err := check(x); err != nil {
			c.refuse(a, "%s; %v", a.describe(i), err)
			return
		}
	}
	free := a.Kind == graph.VariableTerm || a.Kind == graph.GatherTerm && a.Args[0].Kind == graph.VariableTerm
	if free && !a.drawn && !c.predicting && check(-1) != nil {
		c.Warn(Unbounded, a.from.At, "%s has no bounds, so samplers will try values that are impossible here; "+
			"declare it as in param x > 0 or param 0 < x < 1", a.from.Label())
	}
}

func (c *binder) checkParameters(f *dist.Family, args []argument) {
	for k, a := range args {
		c.check(a, func(x float64) error { return f.CheckParameter(k, x) })
	}
	if len(args) == 0 || !graph.AllData(terms(args)...) {
		return
	}
	s, _ := graph.Broadcast(terms(args)...)
	row := make([]float64, len(args))
	for i := 0; i < s.Size() && c.Err == nil; i++ {
		for k, a := range args {
			row[k] = a.Value(i)
		}
		if err := f.CheckParameters(row...); err != nil {
			c.refuse(args[0], "%v%s", err, atElement(s, i))
		}
	}
}

func atElement(s shape, i int) string {
	if s.Size() == 1 {
		return ""
	}
	return fmt.Sprintf(" at element %d", i+1)
}

func (c *binder) checkOutcome(f *dist.Family, args []argument) {
	for k, a := range args {
		if graph.IsCount(f, k) && !a.IsData() {
			c.refuseCount(a)
		}
	}
	c.check(args[0], f.CheckValue)
	if i := c.Impossible(f, terms(args)...); i >= 0 {
		c.refuse(args[0], "%s, which %s cannot give with these parameters; check the data", args[0].describe(i), f.Signature())
	}
}

func (c *binder) refuseCount(a argument) *term {
	return c.refuse(a, "%s is a count, so it cannot depend on parameters; sum over its values, as with log_mix", a.from.Label())
}

func (c *binder) categorical(call *node, args []argument, how use) *term {
	outcome, chances := args[0], args[1]
	with := func(p *term) []argument { return []argument{outcome, c.argument(p, chances.from)} }
	if chances.logits != nil && len(chances.Shape) == 1 {
		return c.categoricalLogit(call, with(chances.logits), how)
	}
	switch columns := c.rowColumns(outcome, chances); {
	case columns != nil:
		return c.LogIfChances(c.inRows(outcome, columns), c.acrossRows("+", columns), c.acrossRows("fmin", columns))
	case chances.IsData():
		if _, err := dist.NewCategorical(chances.Values); err != nil {
			return c.refuse(chances, "%v", err)
		}
		return c.categories(args, c.LogChances(c.Normalised(chances.term)))
	case chances.Name == graph.Switching: // It is a row of a matrix. Each is checked, and has its logs taken, once.
		rows := chances.Args[1:]
		return c.Switch(chances.Args[0], len(rows), func(k int) *term { return c.categorical(call, with(rows[k]), how) }, math.NaN())
	case chances.IsParameter && chances.Size() > 1 && chances.declared != "simplex":
		return c.refuse(chances, "the elements of %s are free, so they will not sum to 1; declare it as param simplex %[1]s[K]",
			chances.from.Label())
	case c.Stepping && len(chances.Shape) == 1:
		return c.Categorical(outcome.term, chances.term)
	}
	return c.categories(args, c.LogChances(chances.term))
}

func (c *binder) categoricalLogit(_ *node, args []argument, _ use) *term {
	outcome, logits := args[0], args[1]
	columns := c.rowColumns(outcome, logits)
	if columns == nil {
		return c.categories(args, c.Call("-", logits.term, c.LogSumExp(logits.term)))
	}
	if _, bad := fromZero(outcome.Values, len(columns)); bad >= 0 {
		return c.inRows(outcome, columns) // It refuses the outcome.
	}
	// Every logit counts in the total, so none can hide a NaN, and a switch will do in place of choices.
	chosen := c.Switch(outcome.term, len(columns), func(k int) *term { return columns[k] }, math.NaN())
	return c.Call("-", chosen, c.acrossRows("log_sum_exp", columns))
}

// categories takes the log-probability of each outcome from those of the categories.
func (c *binder) categories(args []argument, logs *term) *term {
	outcome, p := args[0], args[1]
	switch {
	case len(p.Shape) != 1:
		return c.refuse(p, "%s; give a vector with an element for each category, or a matrix with such a row for each outcome", p.shaped())
	case !outcome.IsData() && c.Stepping:
		return c.Switch(outcome.term, p.Size(), func(k int) *term { return c.Element(logs, k) }, math.Inf(-1))
	case !outcome.IsData():
		return c.refuseCount(outcome)
	}
	indices, bad := fromZero(outcome.Values, p.Size())
	if bad >= 0 {
		return c.refuse(outcome, "%s, but the categories are the whole numbers from 1 to %d; number them so", outcome.describe(bad), p.Size())
	}
	return c.Gather(logs, outcome.Shape, indices)
}

// fitsMultiNormal takes a vector, or a matrix with an outcome in each row.
func (c *binder) fitsMultiNormal(args []argument) bool {
	x, mean, covariance := args[0], args[1], args[2]
	if len(x.Shape) == 0 {
		c.refuse(x, "%s; multi_normal takes a vector, or a matrix with one in each row", x.shaped())
		return false
	}
	n := x.Shape[len(x.Shape)-1]
	switch infinite := slices.IndexFunc(x.Values, isInfinite); {
	case infinite >= 0:
		c.refuse(x, "%s; a value of multi_normal must be finite", x.describe(infinite))
	case x.hasRows() && len(x.Shape) == 1 && slices.Equal(covariance.Shape, shape{x.columns.count, x.columns.count}):
		c.refuse(x, "the brackets join their vectors; for an outcome in each row, write append_col(a, b), and likewise for the means")
	case mean.Size() > 1 && !slices.Equal(mean.Shape, shape{n}) && !slices.Equal(mean.Shape, x.Shape):
		c.refuse(mean, "%s, but %s; give a mean of %d elements", x.shaped(), mean.shaped(), n)
	case !slices.Equal(covariance.Shape, shape{n, n}):
		c.refuse(covariance, "%s, but %s; give a covariance of %d×%[3]d", x.shaped(), covariance.shaped(), n)
	}
	return c.Err == nil
}

func (c *binder) multiNormal(_ *node, args []argument, _ use) *term {
	x, mean, covariance := args[0], args[1], args[2]
	switch _, n := x.Shape.Extent(); {
	case !c.fitsMultiNormal(args):
		return graph.Unknown()
	case n > graph.MaxCovariance && c.Stepping:
		return c.refuse(covariance, "a covariance in a step may have %d rows at most; use normal for independent elements", graph.MaxCovariance)
	case n > graph.MaxCovariance && !covariance.IsData():
		return c.refuse(covariance, "a covariance that depends on parameters may have %d rows at most; "+
			"write multi_normal_cholesky(mean, cholesky_decompose(covariance))", graph.MaxCovariance)
	}
	c.At = covariance.from.At
	return c.MultiNormal(x.term, mean.term, covariance.term)
}

// broadcast applies a function to n elements of some args, of which a single number stands for all.
func broadcast(n int, args [][]lanes.Value, f func(x ...lanes.Value) lanes.Value) []lanes.Value {
	results := make([]lanes.Value, n)
	for i := range results {
		x := make([]lanes.Value, len(args))
		for k, arg := range args {
			x[k] = arg[min(i, len(arg)-1)]
		}
		results[i] = f(x...)
	}
	return results
}

// firstOf draws nothing, and gives the first parameter.
func firstOf(_ *lanes.Builder, _ *lanes.Random, n int, p [][]lanes.Value) []lanes.Value {
	return broadcast(n, p[:1], func(x ...lanes.Value) lanes.Value { return x[0] })
}

func drawCategories(b *lanes.Builder, r *lanes.Random, n int, p [][]lanes.Value) []lanes.Value {
	chances := dist.VectorOf(b.List(p[0]...))
	return broadcast(n, nil, func(...lanes.Value) lanes.Value { return dist.CategoricalQuantile(b, r.Uniform(), chances) })
}

func drawMultiNormal(b *lanes.Builder, r *lanes.Random, n int, p [][]lanes.Value) []lanes.Value {
	return dist.MultiNormalDraw(b, r, firstOf(b, r, n, p), func(i, j int) lanes.Value { return p[1][i*n+j] })
}
