package library

// The constrained types are those of package transform.

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/transform"
)

// laid returns the rows and columns that lane code sees in a vector or a matrix.
func laid(dims []int) (rows, cols int) {
	if len(dims) == 1 {
		return 1, dims[0]
	}
	return dims[0], dims[1]
}

func inRows(v Value) trace.Matrix {
	rows, cols := laid(v.Dims)
	return trace.Matrix{Rows: rows, Cols: cols, X: v.X}
}

// demand requires some conditions of a matrix. What is its name, with a space after it, or nothing.
func (c *Context) demand(what string, m trace.Matrix, conditions ...*transform.Condition) {
	for _, condition := range conditions {
		measure := c.scalarKernel(condition, func(b *builder, x []array) number { return condition.Measure(b, x[0]) }, m)
		c.Require(c.And(c.AtMost(trace.Const(condition.Low), measure), c.AtMost(measure, trace.Const(condition.High))), what+condition.Words, measure)
	}
}

// surelySimplex notes that some numbers need no check, and returns them.
func (c *Context) surelySimplex(x []Scalar) []Scalar {
	c.Once("simplex", x, func() Scalar { return trace.One })
	return x
}

// requireSimplex is scalar code, since each row of data may have chances of its own.
func (c *Context) requireSimplex(what string, x []Scalar) {
	total := c.Once("simplex", x, func() Scalar {
		lowest := least.of(c, x)
		return c.Select(c.Less(lowest, trace.Zero), trace.Const(math.NaN()), c.Sum(x))
	})
	switch {
	case total == trace.One:
	case total.Known() && math.IsNaN(total.Float()):
		c.Rejectf("%s must have no element that is negative or NaN", what)
	default:
		c.Require(c.AtMost(c.abs(c.Sub(total, trace.One)), trace.Const(transform.Tolerance)), "%s must sum to 1, not %v", what, total)
	}
}

var constrainedRanges = map[*transform.Transform]trace.Interval{
	transform.Simplex: {Low: trace.Positive.Low, High: 1}, transform.PositiveOrdered: trace.Positive,
	transform.RowStochastic: trace.Unit, transform.ColumnStochastic: trace.Unit,
}

func (c *Context) allWithin(i trace.Interval, all []Scalar) bool {
	return !slices.ContainsFunc(all, func(x Scalar) bool { return !c.Range(x).Within(i) })
}

func (c *Context) constrain(t *transform.Transform, free []Scalar, dims []int) (x []Scalar, logJacobian Scalar) {
	rows, cols := laid(dims)
	if n := t.Free(rows, cols); n != len(free) {
		c.Rejectf("a %s of the sizes %s cannot be made from %d free numbers", t.Name, Sizes(dims), len(free))
	}
	n := c.Room(rows, cols)
	both := c.kernel([3]any{t, rows, cols}, 1, n+1, func(b *builder, free []array) array {
		x, logJacobian := t.Constrain(b, free[0], rows, cols)
		return linalg.Flat(b, x, b.Scalar(logJacobian))
	}, trace.Row(free...)).X
	x = both[:n:n]
	if c.allWithin(trace.Finite, free) {
		c.Assume(cmp.Or(constrainedRanges[t], trace.Finite), x...)
	}
	switch t {
	case transform.Simplex:
		c.surelySimplex(x)
	case transform.CholeskyCorr, transform.CholeskyCov: // Known zeros spare their users work.
		for i := range cols {
			clear(x[i*cols+i+1 : (i+1)*cols])
		}
	case transform.Corr, transform.Cov:
		x = c.mirrored(trace.Matrix{Rows: rows, Cols: cols, X: x}).X
	}
	return x, both[n]
}

func (c *Context) unconstrain(t *transform.Transform, v Value) []Scalar {
	m := inRows(v)
	return c.kernel([2]any{t, "inverse"}, 1, t.Free(m.Rows, m.Cols), func(b *builder, x []array) array { return t.Inverse(b, x[0]) }, m).X
}

func init() {
	for _, t := range transform.All {
		Constraints[t.Name] = Constraint{
			Free:        func(dims []int) int { return t.Free(laid(dims)) },
			Constrain:   func(c *Context, free []Scalar, dims []int) ([]Scalar, Scalar) { return c.constrain(t, free, dims) },
			Unconstrain: func(c *Context, v Value) []float64 { return trace.Floats(c.unconstrain(t, v)) },
			Check:       func(c *Context, v Value) { c.demand("", inRows(v), t.Conditions...) },
		}
	}
	defineBoundTransforms()
	grown := func(more ...int) func(*Context, Value, []Value) []int {
		return func(_ *Context, free Value, _ []Value) []int {
			dims := slices.Clone(free.Dims)
			for k := range dims {
				dims[k] += more[k]
			}
			return dims
		}
	}
	given := func(c *Context, _ Value, sizes []Value) []int {
		return []int{c.Int(sizes[0]), c.Int(sizes[len(sizes)-1])}
	}
	for _, f := range []transformFunctions{
		{"ordered", transform.Ordered, Vector, Vector, 0, grown(0)},
		{"positive_ordered", transform.PositiveOrdered, Vector, Vector, 0, grown(0)},
		{"unit_vector", transform.UnitVector, Vector, Vector, 0, grown(0)},
		{"simplex", transform.Simplex, Vector, Vector, 0, grown(1)},
		{"sum_to_zero", transform.SumToZeroVector, Vector, Vector, 0, grown(1)},
		{"sum_to_zero", transform.SumToZeroMatrix, Matrix, Matrix, 0, grown(1, 1)},
		{"stochastic_row", transform.RowStochastic, Matrix, Matrix, 0, grown(0, 1)},
		{"stochastic_column", transform.ColumnStochastic, Matrix, Matrix, 0, grown(1, 0)},
		{"cholesky_factor_corr", transform.CholeskyCorr, Vector, Matrix, 1, given},
		{"cholesky_factor_cov", transform.CholeskyCov, Vector, Matrix, 2, given},
		{"corr_matrix", transform.Corr, Vector, Matrix, 1, given},
		{"cov_matrix", transform.Cov, Vector, Matrix, 1, given},
	} {
		f.register()
	}
}

// transformFunctions are a type's _constrain, _jacobian and _unconstrain.
type transformFunctions struct {
	name string
	*transform.Transform
	free, constrained Base
	sizes             int // that the first two take as arguments
	dims              func(c *Context, free Value, sizes []Value) []int
}

func (f transformFunctions) register() {
	each := func(suffix string, from, to Base, sizes int, one func(c *Context, v Value, sizes []Value) Value) {
		var apply func(c *Context, x []Value) Value
		apply = func(c *Context, x []Value) Value {
			if x[0].Arrays() == 0 {
				return one(c, x[0], x[1:])
			}
			var results []Value
			for i := range x[0].Dims[0] {
				results = append(results, apply(c, append([]Value{x[0].Item(i)}, x[1:]...)))
			}
			if len(results) == 0 {
				return c.New(to, make([]int, x[0].Arrays()+to.Rank())...)
			}
			return c.Stack(len(results), func(i int) Value { return results[i] })
		}
		signature := baseNames[to] + " " + f.name + suffix + "(any" + strings.Repeat(", int", sizes) + ")"
		define(signature, apply).Result = func(args []Type) (Type, bool) { return Type{Base: to, Arrays: args[0].Arrays}, args[0].Base == from }
	}
	for _, suffix := range []string{"_constrain", "_jacobian"} {
		each(suffix, f.free, f.constrained, f.sizes, func(c *Context, free Value, sizes []Value) Value {
			dims := f.dims(c, free, sizes)
			x, logJacobian := c.constrain(f.Transform, byColumn(free), dims)
			if suffix == "_jacobian" {
				c.Jacobian(logJacobian)
			}
			return Value{Base: f.constrained, Dims: dims, X: x}
		})
	}
	each("_unconstrain", f.constrained, f.free, 0, func(c *Context, v Value, _ []Value) Value {
		c.demand("the argument ", inRows(v), f.Conditions...)
		free := c.unconstrain(f.Transform, v)
		if f.free == Vector {
			return Sequence(Vector, free)
		}
		more := f.dims(c, Value{Dims: []int{0, 0}}, nil)
		return MatrixOf(trace.Matrix{Rows: v.Dims[1] - more[1], Cols: v.Dims[0] - more[0], X: free}.T())
	})
}

func defineBoundTransforms() {
	for name, fields := range map[string]func(b *Bounds) []*Scalar{
		"lower_bound":       func(b *Bounds) []*Scalar { return []*Scalar{&b.Lower} },
		"upper_bound":       func(b *Bounds) []*Scalar { return []*Scalar{&b.Upper} },
		"lower_upper_bound": func(b *Bounds) []*Scalar { return []*Scalar{&b.Lower, &b.Upper} },
		"offset_multiplier": func(b *Bounds) []*Scalar { return []*Scalar{&b.Offset, &b.Multiplier} },
	} {
		parameters := "(real" + strings.Repeat(", real", len(fields(new(Bounds)))) + ")"
		for _, suffix := range []string{"_constrain", "_jacobian", "_unconstrain"} {
			elementwise("real "+name+suffix+parameters, func(c *Context, x []Scalar) Scalar {
				bounds := Unbounded
				for k, field := range fields(&bounds) {
					*field = x[k+1]
				}
				if suffix == "_unconstrain" {
					return bounds.Unconstrain(c, x[0])
				}
				y, logJacobian := bounds.Constrain(c, x[0])
				if suffix == "_jacobian" {
					c.Jacobian(logJacobian)
				}
				return y
			})
		}
	}
}
