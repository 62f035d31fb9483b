package formula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/graph"
)

// These are the families of shares, counts, ranks and matrices. Package dist has their densities.

// separable is a family of a vector, or of each row of a matrix. prepare, if set, makes its parameter from the one that is written.
func separable(d *dist.Separable, parameter string, prepare func(c *binder, p *term) *term) family {
	f := family{parameters: []string{parameter}, discrete: d.Discrete}
	f.logDensity = func(c *binder, call *node, args []argument, _ use) *term {
		x, p := args[0], args[1]
		_, n := x.Shape.Extent()
		switch {
		case len(x.Shape) == 0:
			return c.refuse(x, "%s; %s takes a vector, or a matrix with one in each row", x.shaped(), call.Text)
		case p.Size() > 1 && !slices.Equal(p.Shape, shape{n}) && !slices.Equal(p.Shape, x.Shape):
			return c.refuse(p, "%s, but %s; give %d elements, or a matrix with a row for each outcome, as append_col makes", x.shaped(), p.shaped(), n)
		case d.Discrete && !x.IsData():
			return c.refuseCount(x)
		}
		c.checkSeparable(d, x, p)
		c.At = call.At
		given := p.term
		if prepare != nil && p.Size() == 1 {
			given = prepare(c, c.Expand(given, shape{n}))
		} else if prepare != nil {
			given = prepare(c, given)
		}
		return c.ByRow(func(b *lanes.Builder, rows []dist.Vector) lanes.Value {
			return d.LogDensity(b, dist.AllTerms, rows[0], rows[1])
		}, x.term, given)
	}
	if !d.Discrete {
		f.inRows = func(c *binder, _ *node, args []argument) (draw, shape) {
			columns, rows := c.columnsOfRows(args[0])
			return draw{parameters: [][]*term{columns}, width: len(columns), sample: drawShares}, append(slices.Clip(rows), len(columns))
		}
		return f
	}
	f.like = func(c *binder, args []argument) (draw, shape) {
		if f.logDensity(c, args[0].from, args, use{}); c.Err != nil {
			return draw{}, nil
		}
		_, n := args[0].Shape.Extent()
		var totals []float64
		for row := range slices.Chunk(args[0].Values, n) {
			totals = append(totals, floats.Sum(row))
		}
		p := args[1]
		if p.Size() == 1 {
			p = c.argument(c.Expand(p.term, shape{n}), p.from)
		}
		if prepare != nil {
			p = c.argument(prepare(c, p.term), p.from)
		}
		columns, _ := c.columnsOfRows(p)
		sample := func(b *lanes.Builder, r *lanes.Random, _ int, p [][]lanes.Value) []lanes.Value {
			return d.Draw(b, r, b.List(p[0]...), p[1][0]).Values()
		}
		return draw{parameters: [][]*term{columns, {graph.Data(shape{len(totals)}, totals)}}, width: n, sample: sample}, args[0].Shape
	}
	return f
}

func drawShares(b *lanes.Builder, r *lanes.Random, _ int, p [][]lanes.Value) []lanes.Value {
	return graph.Elements(dist.Dirichlet.Draw(b, r, b.List(p[0]...), b.Const(0)))
}

func (c *binder) checkSeparable(d *dist.Separable, x, p argument) {
	if i := slices.IndexFunc(x.Values, func(x float64) bool { return d.Discrete && !wholeWithin(x, 0, math.MaxInt) }); i >= 0 {
		c.refuse(x, "%s, which is no count; give whole numbers from 0", x.describe(i))
	}
	switch d {
	case dist.Dirichlet:
		c.checkShares(x)
	case dist.Multinomial:
		c.checkShares(p)
	}
	if d == dist.Dirichlet || d == dist.DirichletMultinomial {
		gamma, _ := dist.Named("gamma")
		c.check(p, func(v float64) error { return gamma.CheckParameter(0, v) })
	}
}

// checkShares refuses data or a parameter whose rows do not sum to 1.
func (c *binder) checkShares(p argument) {
	if p.IsParameter && p.declared != "simplex" {
		c.refuse(p, "the elements of %s are free, so they will not sum to 1; declare it as param simplex %[1]s[K]", p.from.Label())
	}
	_, n := p.Shape.Extent()
	for row := range slices.Chunk(p.Values, n) {
		if sum := floats.Sum(row); math.Abs(sum-1) >= dist.SumTolerance || floats.Min(row) < 0 {
			c.refuse(p, "a row of %s sums to %v, and its least is %v; give shares from 0 that sum to 1", p.from.Label(), sum, floats.Min(row))
			return
		}
	}
}

// ordinal is a family of ranks, which takes a location for each and the cutpoints between them.
func ordinal(d *dist.Ordinal) family {
	logChances := func(c *binder, outcome *term, location, cuts argument) *term {
		below, above := make([]int, outcome.Size()), make([]int, outcome.Size())
		for i, y := range outcome.Values {
			below[i], above[i] = max(int(y)-2, 0), min(int(y), cuts.Size())-1
		}
		categories := float64(cuts.Size() + 1)
		return c.Apply(func(b *lanes.Builder, x ...lanes.Value) lanes.Value {
			return d.LogChance(b, x[0], b.Const(categories), x[1], x[2], x[3])
		}, outcome, location.term, c.Gather(cuts.term, outcome.Shape, below), c.Gather(cuts.term, outcome.Shape, above))
	}
	f := family{parameters: []string{"location", "cutpoints"}, discrete: true}
	f.logDensity = func(c *binder, call *node, args []argument, _ use) *term {
		outcome, cuts := args[0], args[2]
		if !outcome.IsData() {
			return c.refuseCount(outcome)
		} else if _, bad := fromZero(outcome.Values, cuts.Size()+1); bad >= 0 {
			return c.refuse(outcome, "%s, but with these cutpoints the ranks are the whole numbers from 1 to %d; number them so",
				outcome.describe(bad), cuts.Size()+1)
		} else if !c.checkCutpoints(cuts) || !c.fit(call, args[:2]...) {
			return graph.Unknown()
		}
		return logChances(c, outcome.term, args[1], cuts)
	}
	f.inRows = func(c *binder, _ *node, args []argument) (draw, shape) {
		var chances []*term
		for k := 0; k <= args[1].Size() && c.checkCutpoints(args[1]); k++ {
			chances = append(chances, c.Call("exp", logChances(c, graph.Number(float64(k+1)), args[0], args[1])))
		}
		return draw{parameters: [][]*term{chances}, width: 1, sample: drawCategories}, args[0].Shape
	}
	return f
}

func (c *binder) checkCutpoints(cuts argument) bool {
	switch {
	case len(cuts.Shape) > 1:
		c.refuse(cuts, "%s; give the cutpoints as one vector", cuts.shaped())
	case !slices.IsSorted(cuts.Values):
		c.refuse(cuts, "the cutpoints do not rise; put them in order")
	case cuts.IsParameter && cuts.Size() > 1 && cuts.declared != "ordered" && cuts.declared != "positive_ordered":
		c.refuse(cuts, "the elements of %s are free, so they will not rise; declare it as param ordered %[1]s[K - 1]", cuts.from.Label())
	}
	return c.Err == nil
}

// ofSquare is a family of a square matrix, whose density takes its Cholesky factor. The outcome must be of the declared type, if it is a parameter.
func ofSquare(declared string, parameters []string, f func(b *lanes.Builder, x []lanes.Array) lanes.Value) family {
	return family{parameters: parameters, logDensity: func(c *binder, call *node, args []argument, _ use) *term {
		x, all := args[0], terms(args)
		switch {
		case len(x.Shape) != 2 || x.Shape[0] != x.Shape[1] || x.IsParameter && x.declared != declared:
			return c.refuse(x, "%s takes a %s; declare it as param %[2]s %s[K]", call.Text, declared, x.from.Label())
		case args[1].Size() > 1:
			return c.refuse(args[1], "%s; the %s is one number", args[1].shaped(), parameters[0])
		case len(args) > 2 && !slices.Equal(args[2].Shape, x.Shape):
			return c.refuse(args[2], "%s, but %s; give them one size", x.shaped(), args[2].shaped())
		}
		for k, t := range all {
			if k != 1 && declared != "cholesky_factor_corr" {
				all[k] = c.Cholesky(t)
			}
		}
		return c.Kernel(nil, func(b *lanes.Builder, x []lanes.Array) lanes.Array { return b.Scalar(f(b, x)) }, all...)
	}}
}

func lkj(declared string, ofFactor bool) family {
	return ofSquare(declared, []string{"shape"}, func(b *lanes.Builder, x []lanes.Array) lanes.Value {
		return dist.LKJLogTerms(b, dist.AllTerms, x[0], x[1].Get(lanes.I(0)), ofFactor)
	})
}

func wishart(d dist.Wishart) family {
	return ofSquare("cov_matrix", []string{"degrees", "scale"}, func(b *lanes.Builder, x []lanes.Array) lanes.Value {
		return d.LogTerms(b, dist.AllTerms, x[0], x[1].Get(lanes.I(0)), x[2])
	})
}

func (c *binder) multiNormalCholesky(_ *node, args []argument, _ use) *term {
	if !c.fitsMultiNormal(args) {
		return graph.Unknown()
	}
	return c.MultiNormalCholesky(args[0].term, args[1].term, args[2].term)
}

func (c *binder) choleskyRows(call *node, args []argument) (draw, shape) {
	if factor := args[1]; len(factor.Shape) == 2 {
		args = []argument{args[0], c.argument(c.MatrixProduct(factor.term, c.Transpose(factor.term)), factor.from)}
	}
	return c.multiNormalRows(call, args)
}
