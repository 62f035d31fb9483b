package formula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// MaxCovariance is the most rows of a covariance that depends on parameters.
const MaxCovariance = 64

// vectorFamilies have a parameter that is a whole vector or matrix.
var vectorFamilies = map[string]family{
	"categorical":       {parameters: []string{"chances"}, discrete: true, takesText: true, logDensity: (*binder).categorical},
	"categorical_logit": {parameters: []string{"logits"}, discrete: true, takesText: true, logDensity: (*binder).categoricalLogit},
	"multi_normal":      {parameters: []string{"mean", "covariance"}, logDensity: (*binder).multiNormal},
}

func (c *binder) categorical(call *node, args []argument, how use) *term {
	outcome, chances := args[0], args[1]
	if chances.logits != nil && len(chances.shape) == 1 {
		return c.categoricalLogit(call, []argument{outcome, {chances.logits, chances.from}}, how)
	}
	switch columns := c.rowColumns(outcome, chances); {
	case columns != nil:
		return c.chancesInRows(outcome, columns)
	case chances.isData():
		if _, err := dist.NewCategorical(chances.values); err != nil {
			return c.refuse(chances, "%v", err)
		}
		chances.term = c.normalised(chances.term)
		args = []argument{outcome, chances}
	case chances.name == choosing: // a row of a matrix: each is checked, and has its logs taken, once
		var densities []*term
		for _, row := range chances.args[1:] {
			densities = append(densities, c.categorical(call, []argument{outcome, {row, chances.from}}, how))
		}
		return c.choose(chances.args[0], densities, math.NaN())
	case chances.declared && chances.size() > 1:
		return c.refuse(chances, "the elements of %s are free, so they will not sum to 1; write categorical_logit([0, b]) of unbounded b", chances.from.label())
	case c.stepping && len(chances.shape) == 1:
		return c.whole(outcome.shape, func(b *builder, x []dist.Vector) func(lanes.Index) value {
			return func(i lanes.Index) value { return dist.CategoricalLogDensity(b, x[0].At(i), x[1]) }
		}, outcome.term, chances.term)
	case chances.tail == exponentialTail:
		return c.categories(args, c.logIfChances(chances.term, c.sum(chances.term), c.fold("fmin", chances.term)))
	}
	return c.categories(args, c.whole(chances.shape, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		return dist.CategoricalLogDensities(b, x[0]).Get
	}, chances.term))
}

// logIfChances returns the log of p where a set of chances has that total and that least element, and is valid; elsewhere it is -∞.
func (c *binder) logIfChances(p, total, least *term) *term {
	sums := c.do("<", c.do("abs", c.do("-", total, number(1))), number(dist.SumTolerance))
	return c.choice(c.do("&&", sums, c.do(">=", least, number(0))), c.do("log", p), number(math.Inf(-1)))
}

// normalised divides constant chances, or each row that a step may choose, by their sum, since they may have been rounded for print.
func (c *binder) normalised(chances *term) *term {
	switch {
	case chances.isData():
		return c.raw("/", chances, c.sum(chances))
	case chances.name == choosing:
		rows := slices.Clone(chances.args[1:])
		for k, row := range rows {
			rows[k] = c.normalised(row)
		}
		return c.choose(chances.args[0], rows, math.NaN())
	}
	return chances
}

func (c *binder) categoricalLogit(_ *node, args []argument, _ use) *term {
	if columns := c.rowColumns(args[0], args[1]); columns != nil {
		return c.logitsInRows(args[0], columns)
	}
	return c.categories(args, c.do("-", args[1].term, c.logSumExp(args[1].term)))
}

// categories picks the log-probability of each outcome.
func (c *binder) categories(args []argument, logs *term) *term {
	outcome, p := args[0], args[1]
	if len(p.shape) != 1 {
		return c.refuse(p, "%s is %v; give a vector with an element for each category, or a matrix with such a row for each outcome", p.from.label(), p.shape)
	}
	if !outcome.isData() && c.stepping {
		options := make([]*term, p.size())
		for k := 0; k < len(options) && len(options) <= MaxChoices; k++ {
			options[k] = c.element(logs, k)
		}
		return c.choose(outcome.term, options, math.Inf(-1))
	} else if !outcome.isData() {
		return c.refuseCount(outcome)
	}
	indices, bad := fromZero(outcome.values, p.size())
	if bad >= 0 {
		return c.refuse(outcome, "%s, but the categories are the whole numbers from 1 to %d; number them so", outcome.describe(bad), p.size())
	}
	return c.pick(logs, outcome.shape, indices)
}

// multiNormal takes a vector, or a matrix with an outcome in each row.
func (c *binder) multiNormal(_ *node, args []argument, _ use) *term {
	x, mean, covariance := args[0], args[1], args[2]
	if len(x.shape) == 0 {
		return c.refuse(x, "%s is one number; multi_normal takes a vector, or a matrix with one in each row", x.from.label())
	}
	rows, n := x.shape[:len(x.shape)-1], x.shape[len(x.shape)-1]
	switch infinite := slices.IndexFunc(x.values, func(x float64) bool { return math.IsInf(x, 0) }); {
	case infinite >= 0:
		return c.refuse(x, "%s; a value of multi_normal must be finite", x.describe(infinite))
	case x.hasRows() && len(x.shape) == 1 && slices.Equal(covariance.shape, shape{x.columns.count, x.columns.count}):
		return c.refuse(x, "the brackets join their vectors; for an outcome in each row, write append_col(a, b), and likewise for the means")
	case mean.size() > 1 && !slices.Equal(mean.shape, shape{n}) && !slices.Equal(mean.shape, x.shape):
		return c.refuse(mean, "%s is %v, but %s is %v; give a mean of %d elements", x.from.label(), x.shape, mean.from.label(), mean.shape, n)
	case !slices.Equal(covariance.shape, shape{n, n}):
		return c.refuse(covariance, "%s is %v, but %s is %v; give a covariance of %d×%[5]d", x.from.label(), x.shape, covariance.from.label(), covariance.shape, n)
	case c.stepping && n > MaxCovariance:
		return c.refuse(covariance, "a covariance in a step may have %d rows at most; use normal for independent elements", MaxCovariance)
	case covariance.isData():
		d, err := dist.NewMultiNormal(nil, mat.NewDense(n, n, covariance.values))
		if err != nil {
			return c.refuse(covariance, "%v", err)
		}
		return c.whole(rows, func(b *builder, x []dist.Vector) func(lanes.Index) value {
			logDensity := d.LogDensity(b)
			return func(i lanes.Index) value {
				outcome, mean := rowOf(x[0], i, n), rowOf(x[1], i, n)
				return logDensity(dist.Vector{Len: n, At: func(j lanes.Index) value { return b.Sub(outcome.At(j), mean.At(j)) }})
			}
		}, x.term, mean.term)
	case n > MaxCovariance:
		return c.refuse(covariance, "a covariance that depends on parameters may have %d rows at most; write the vector as dot(L, z) of independent z", MaxCovariance)
	}
	c.affords(n * n * n / MaxCovariance) // its factorisation is written out
	return c.whole(rows, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		return func(i lanes.Index) value {
			return dist.MultiNormalLogDensity(b, rowOf(x[0], i, n), rowOf(x[1], i, n), func(j, k int) value { return x[2].At(lanes.I(j*n + k)) })
		}
	}, x.term, mean.term, covariance.term)
}

// rowOf returns a row of n elements of a matrix. A vector or a number is the same in every row.
func rowOf(v dist.Vector, i lanes.Index, n int) dist.Vector {
	if v.Len <= n {
		i = lanes.I(0)
	}
	return dist.Vector{Len: n, At: func(j lanes.Index) value { return v.At(i.Times(n).Plus(j)) }}
}
