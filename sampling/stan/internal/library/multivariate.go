package library

// The distributions of vectors and matrices, and of categories.

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/special"
	"github.com/mote/mote/sampling/transform"
)

func init() {
	defineCategorical()
	for _, o := range []*dist.Ordinal{dist.OrderedLogistic, dist.OrderedProbit} {
		defineOrdinal(o)
	}
	defineSeparable()
	defineElliptical()
	defineLKJ()
	defineWishart()
}

// pairs visits the vectors of two arguments, of which one vector goes with all of an array.
func (c *Context) pairs(x, y Value, visit func(x, y Value)) {
	xs, ys := items(x), items(y)
	n := len(xs)
	if len(x.Dims) < 2 {
		n = len(ys)
	} else if len(y.Dims) == 2 && len(ys) != n {
		c.Rejectf("the arrays have %d and %d vectors, and must have as many", n, len(ys))
	}
	for i := range n {
		visit(xs[min(i, len(xs)-1)], ys[min(i, len(ys)-1)])
	}
}

// ifKept returns a log-density, or 0 if nothing in it varies.
func ifKept(keep dist.Terms, log Scalar) Scalar {
	if keep == 0 {
		return trace.Zero
	}
	return log
}

func (c *Context) logitChance(logits []Scalar, y Scalar) Scalar {
	return c.Sub(c.choose(logits, y, "the category"), c.logSumExp(logits))
}

func (c *Context) drawCategory(chances []Scalar) Value {
	c.requireSimplex("the chances", chances)
	return Number(c.randomKernel("categorical", 1, 1, func(b *builder, r *lanes.Random, x []array) array {
		return b.Scalar(dist.CategoricalQuantile(b, r.Uniform(), dist.VectorOf(x[0])))
	}, trace.Row(chances...)).X[0])
}

func defineCategorical() {
	density("categorical", true, "ints, vector", func(c *Context, x []Value, normalised bool) Scalar {
		c.requireSimplex("the chances", x[1].X)
		return ifKept(kept(normalised, x[1]), c.Sum(mapped(x[0].X, func(y Scalar) Scalar { return c.Log(c.choose(x[1].X, y, "the category")) })))
	})
	density("categorical_logit", true, "ints, vector", func(c *Context, x []Value, normalised bool) Scalar {
		return ifKept(kept(normalised, x[1]), c.Sum(mapped(x[0].X, func(y Scalar) Scalar { return c.logitChance(x[1].X, y) })))
	})
	density("categorical_logit_glm", true, "ints, matrix|row_vector, vector, matrix", func(c *Context, x []Value, normalised bool) Scalar {
		products := MatrixOf(c.product(x[1].Matrix(), x[3].Matrix()))
		return ifKept(kept(normalised, x[1:]...), c.Sum(c.Each([]Value{x[0], c.places(x[1])}, func(row []Scalar) Scalar {
			logits := c.Each([]Value{products.Item(int(row[1].Float())), x[2]}, func(x []Scalar) Scalar { return c.Add(x[0], x[1]) })
			return c.logitChance(logits.X, row[0])
		}).X))
	})
	define("int categorical_rng(vector)", func(c *Context, x []Value) Value { return c.drawCategory(x[0].X) })
	define("int categorical_logit_rng(vector)", func(c *Context, x []Value) Value { return c.drawCategory(c.softmax(x[0].X)) })
}

// places returns the numbers from 0 of a matrix's rows or an array's vectors, or a scalar 0 for one vector.
func (c *Context) places(v Value) Value {
	if len(v.Dims) < 2 {
		return Whole(0)
	}
	return c.tabulate(Int, v.Dims[0], func(i int) Scalar { return trace.Const(float64(i)) })
}

func (c *Context) requireCutpoints(cuts []Scalar) {
	c.Require(c.Once("ordered", cuts, func() Scalar {
		rise := trace.One
		for k := 1; k < len(cuts); k++ {
			rise = c.And(rise, c.Less(cuts[k-1], cuts[k]))
		}
		return rise
	}), "the cutpoints must rise from each to the next")
}

func defineOrdinal(o *dist.Ordinal) {
	op := &trace.Op{Name: o.Name, Lanes: func(b *builder, x ...number) number { return o.LogChance(b, x[0], x[1], x[2], x[3], x[4]) }}
	total := func(c *Context, x []Value, normalised bool) Scalar {
		all := items(x[2])
		for _, cuts := range all {
			c.requireCutpoints(cuts.X)
		}
		return ifKept(kept(normalised, x[1:]...), c.Sum(c.Each([]Value{x[0], x[1], c.places(x[2])}, func(row []Scalar) Scalar {
			y, cuts := row[0], all[int(row[2].Float())].X
			c.requireIndex(y, len(cuts)+1, "the category")
			if len(cuts) == 0 {
				return trace.Zero
			}
			last := trace.Const(float64(len(cuts)))
			below, above := c.Pick(cuts, c.Max(c.Sub(y, trace.One), trace.One)), c.Pick(cuts, c.Min(y, last))
			return c.Apply(op, y, c.Add(last, trace.One), row[1], below, above)
		}).X))
	}
	density(o.Name, true, "ints, real|vector, vector|vector[]", total)
	if o == dist.OrderedLogistic {
		density(o.Name+"_glm", true, "ints, matrix|row_vector, vector, vector", func(c *Context, x []Value, normalised bool) Scalar {
			return total(c, []Value{x[0], c.predictor(x[1], Whole(0), x[2]), x[3]}, normalised)
		})
	}
	define("int "+o.Name+"_rng(real, vector)", func(c *Context, x []Value) Value {
		c.requireCutpoints(x[1].X)
		z := univariates[o.Noise.Name].random(c, []Scalar{x[0].X[0], trace.One})
		return Number(c.Add(trace.One, c.Sum(mapped(x[1].X, func(cut Scalar) Scalar { return c.Less(cut, z) }))))
	})
}

func defineSeparable() {
	chances := func(c *Context, p []Scalar) []Scalar {
		c.requireSimplex("the chances", p)
		return p
	}
	shapes := func(c *Context, p []Scalar) []Scalar {
		c.requireArgument(aboveZero, "each concentration", p...)
		return p
	}
	separable("dirichlet", dist.Dirichlet, shapes)
	separable("dirichlet_multinomial", dist.DirichletMultinomial, shapes)
	separable("multinomial", dist.Multinomial, chances)
	separable("multinomial_logit", dist.MultinomialLog, (*Context).logSoftmax)
}

// separable registers a distribution whose parameters are checked or converted by prepare.
func separable(name string, s *dist.Separable, prepare func(c *Context, p []Scalar) []Scalar) {
	terms := newTermOps(name, 2, func(b *builder, keep dist.Terms, x []number) number { return s.Term(b, keep, x[0], x[1]) })
	wholes := newTermOps(name, 2, func(b *builder, keep dist.Terms, x []number) number { return s.Whole(b, keep, x[0], x[1]) })
	parameters, draw := "vectors, vectors", "vector "+name+"_rng(vector)"
	if s.Discrete {
		parameters, draw = "int[], vector", "int[] "+name+"_rng(vector, int)"
	}
	density(name, s.Discrete, parameters, func(c *Context, x []Value, normalised bool) Scalar {
		keep := kept(normalised, x...)
		var all []Scalar
		c.pairs(x[0], x[1], func(y, p Value) {
			if s.Discrete {
				c.Require(c.AtMost(trace.Zero, least.of(c, y.X)), "the counts of %s must not be negative", name)
			} else {
				c.requireSimplex("the outcome of "+name, y.X)
			}
			p = p.With(prepare(c, p.X))
			all = append(all, c.Each([]Value{y, p}, func(x []Scalar) Scalar { return c.Apply(terms[keep], x...) }).X...)
			all = append(all, c.Apply(wholes[keep], c.total(y.X), c.total(p.X)))
		})
		return ifKept(keep, c.Sum(all))
	})
	define(draw, func(c *Context, x []Value) Value {
		total := append(x[:len(x):len(x)], Whole(0))[1].X[0]
		c.Require(c.AtMost(trace.Zero, total), "the number of trials must not be negative, and is %v", total)
		return x[0].With(c.randomKernel(s, 1, len(x[0].X), func(b *builder, r *lanes.Random, x []array) array {
			return s.Draw(b, r, x[0], only(x[1]))
		}, trace.Row(prepare(c, x[0].X)...), trace.Row(total)).X)
	})
}

// total is a sum that many rows may share.
func (c *Context) total(x []Scalar) Scalar {
	return c.Once("sum", x, func() Scalar { return c.Sum(x) })
}

// spread is a way to give the scale of an elliptical distribution.
type spread struct {
	suffix string
	factor func(c *Context, m matrix) matrix
}

var (
	byCovariance = spread{"", (*Context).cholesky}
	byPrecision  = spread{"_prec", (*Context).cholesky}
	byFactor     = spread{"_cholesky", func(c *Context, l matrix) matrix {
		c.square(l)
		return c.lowerTriangle(l)
	}}
)

// whiten returns the squared length of each row of some gaps, once the scale is undone, and the log-determinant that undoing it takes.
func (s spread) whiten(c *Context, m, gaps matrix) (squares []Scalar, logScale Scalar) {
	l := s.factor(c, m)
	c.solvable(l, matrix{Rows: gaps.Cols})
	logScale = c.logDiagonal(l)
	if s.suffix == byPrecision.suffix {
		gaps, logScale = c.product(gaps, l), c.Neg(logScale)
	} else {
		gaps = c.solveLower(l, gaps.T()).T()
	}
	return c.tabulate(Vector, gaps.Rows, func(i int) Scalar { return c.Dot(gaps.Row(i), gaps.Row(i)) }).X, logScale
}

// gaps returns a row for each outcome, less its location.
func (c *Context) gaps(y, location Value) matrix {
	gaps := matrix{Cols: y.Dims[len(y.Dims)-1]}
	c.pairs(y, location, func(y, location Value) {
		gaps.Rows, gaps.X = gaps.Rows+1, append(gaps.X, c.differences(y, location)...)
	})
	return gaps
}

// normals returns the log-density of n standard normal numbers in each of some vectors, of which the scale is that argument.
func (c *Context) normals(keep dist.Terms, n int, squares []Scalar, logScale Scalar, scale int) Scalar {
	each := trace.Zero
	if keep.Keeps() {
		each = trace.Const(float64(n) * special.LogSqrt2Pi)
	}
	if keep.Keeps(scale) {
		each = c.Add(each, logScale)
	}
	return ifKept(keep, c.Sub(c.Mul(c.Sum(squares), trace.Const(-0.5)), c.Mul(each, trace.Const(float64(len(squares))))))
}

// drawElliptical returns each location plus l times normal numbers, which a scale may stretch.
func (c *Context) drawElliptical(location Value, l matrix, stretch func() Scalar) Value {
	draws := location.With(nil)
	for _, mean := range items(location) {
		c.solvable(l, matrix{Rows: len(mean.X)})
		c.requireIn(finite, "each location", mean.X...)
		z := c.randomKernel("normals", l.Rows, 1, func(_ *builder, r *lanes.Random, _ []array) array { return r.Normals(l.Rows) })
		factor := stretch()
		for i, x := range c.product(l, z).X {
			draws.X = append(draws.X, c.Add(mean.X[i], c.Mul(x, factor)))
		}
	}
	return draws
}

func defineElliptical() {
	for _, s := range []spread{byCovariance, byFactor, byPrecision} {
		density("multi_normal"+s.suffix, false, "vectors, vectors, matrix", func(c *Context, x []Value, normalised bool) Scalar {
			gaps := c.gaps(x[0], x[1])
			squares, logScale := s.whiten(c, x[2].Matrix(), gaps)
			return c.normals(kept(normalised, x...), gaps.Cols, squares, logScale, 2)
		})
	}
	student := newTermOps("multi_student_t", 4, func(b *builder, keep dist.Terms, x []number) number {
		return dist.MultiStudentLogTerms(b, keep, x[0], x[1], x[2])
	})
	for _, s := range []spread{byCovariance, byFactor} {
		density("multi_student_t"+s.suffix, false, "vectors, real, vectors, matrix", func(c *Context, x []Value, normalised bool) Scalar {
			keep, gaps, degrees := kept(normalised, x...), c.gaps(x[0], x[2]), x[1].X[0]
			c.requirePositive("the degrees of freedom", degrees)
			squares, logScale := s.whiten(c, x[3].Matrix(), gaps)
			logScale = c.Select(trace.Truth(keep.Keeps(3)), logScale, trace.Zero)
			return ifKept(keep, c.Sum(mapped(squares, func(q Scalar) Scalar {
				return c.Sub(c.Apply(student[keep], trace.Const(float64(gaps.Cols)), degrees, q), logScale)
			})))
		})
		density("multi_gp"+s.suffix, false, "matrix, matrix, vector", func(c *Context, x []Value, normalised bool) Scalar {
			keep, y := kept(normalised, x...), x[0].Matrix()
			c.requirePositive("each inverse scale", x[2].X...)
			squares, logScale := s.whiten(c, x[1].Matrix(), y)
			log := c.normals(keep, y.Cols, c.scaled(&x[2], trace.Row(squares...).T(), nil).X, logScale, 1)
			if !keep.Keeps(2) {
				return log
			}
			return c.Add(log, c.Mul(c.Sum(mapped(x[2].X, c.Log)), trace.Const(float64(y.Cols)/2)))
		})
		for result, locations := range map[string]string{"vector": "vector|row_vector", "vector[]": "vector[]|row_vector[]"} {
			define(result+" multi_normal"+s.suffix+"_rng("+locations+", matrix)", func(c *Context, x []Value) Value {
				return c.drawElliptical(x[0], s.factor(c, x[1].Matrix()), func() Scalar { return trace.One })
			})
			define(result+" multi_student_t"+s.suffix+"_rng(real, "+locations+", matrix)", func(c *Context, x []Value) Value {
				return c.drawElliptical(x[1], s.factor(c, x[2].Matrix()), func() Scalar {
					return c.Sqrt(c.Div(x[0].X[0], univariates["chi_square"].random(c, x[0].X)))
				})
			})
		}
	}
}

// checkedFactor returns the Cholesky factor of an outcome or a scale, which may be that already.
func (s spread) checkedFactor(c *Context, v Value) matrix {
	m := v.Matrix()
	if l := s.factor(c, m); s.suffix == "" || slices.Equal(l.X, m.X) {
		return l
	}
	c.demand("the Cholesky factor ", m, transform.LowerTriangular)
	return m
}

// fromFactor is the inverse of checkedFactor.
func (s spread) fromFactor(c *Context, l matrix) Value {
	if l = c.lowerTriangle(l); s.suffix == "" {
		l = c.gram(l)
	}
	return MatrixOf(l)
}

func (c *Context) lkj(keep dist.Terms, l matrix, shape Value, ofFactor bool) Scalar {
	c.requirePositive("the shape", shape.X[0])
	return ifKept(keep, c.scalarKernel([3]any{"lkj", keep, ofFactor}, func(b *builder, x []array) number {
		return dist.LKJLogTerms(b, keep, x[0], only(x[1]), ofFactor)
	}, l, shape.Matrix()))
}

func defineLKJ() {
	for _, s := range []spread{byCovariance, byFactor} {
		density("lkj_corr"+s.suffix, false, "matrix, real", func(c *Context, x []Value, normalised bool) Scalar {
			l := s.checkedFactor(c, x[0])
			if s.suffix == "" {
				c.demand("the correlation matrix ", x[0].Matrix(), transform.UnitDiagonal)
			}
			return c.lkj(kept(normalised, x...), l, x[1], s.suffix != "")
		})
		define("matrix lkj_corr"+s.suffix+"_rng(int, real)", func(c *Context, x []Value) Value {
			k := c.Int(x[0])
			c.requirePositive("the shape", x[1].X[0])
			return s.fromFactor(c, c.randomKernel("lkj", k, k, func(b *builder, r *lanes.Random, x []array) array {
				return dist.LKJDraw(b, r, k, only(x[0]))
			}, x[1].Matrix()))
		})
	}
	density("lkj_cov", false, "matrix, vector, vector, real", func(c *Context, x []Value, normalised bool) Scalar {
		sds := Sequence(Vector, mapped(c.diagonal(x[0].Matrix()), c.Sqrt))
		overs := sds.Map(func(sd Scalar) Scalar { return c.Div(trace.One, sd) })
		scales := univariates["lognormal"].total(c, kept(normalised, sds, x[1], x[2]), sds, x[1], x[2])
		return c.Add(scales, c.lkj(kept(normalised, x[0], x[3]), c.scaled(&overs, c.cholesky(x[0].Matrix()), nil), x[3], false))
	})
}

func defineWishart() {
	for name, inverse := range map[string]bool{"wishart": false, "inv_wishart": true} {
		for _, s := range []spread{byCovariance, byFactor} {
			w := dist.Wishart{Inverse: inverse, OfFactor: s.suffix != ""}
			scaleOf := func(c *Context, degrees, scale Value) matrix {
				l := s.checkedFactor(c, scale)
				valid := c.And(c.Less(trace.Const(float64(l.Rows-1)), degrees.X[0]), c.Less(degrees.X[0], trace.Const(math.Inf(1))))
				c.Require(valid, "the degrees of freedom must be above %d and finite, not %v", l.Rows-1, degrees.X[0])
				return l
			}
			density(name+s.suffix, false, "matrix, real, matrix", func(c *Context, x []Value, normalised bool) Scalar {
				c.SameSizes(x[0], x[2])
				keep := kept(normalised, x...)
				return ifKept(keep, c.scalarKernel([2]any{w, keep}, func(b *builder, x []array) number {
					return w.LogTerms(b, keep, x[0], only(x[1]), x[2])
				}, s.checkedFactor(c, x[0]), x[1].Matrix(), scaleOf(c, x[1], x[2])))
			})
			define("matrix "+name+s.suffix+"_rng(real, matrix)", func(c *Context, x []Value) Value {
				l := scaleOf(c, x[0], x[1])
				return s.fromFactor(c, c.randomKernel(w, l.Rows, l.Rows, func(b *builder, r *lanes.Random, x []array) array {
					return w.Draw(b, r, only(x[0]), x[1])
				}, x[0].Matrix(), l))
			})
		}
	}
}
