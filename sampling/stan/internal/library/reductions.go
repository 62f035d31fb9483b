package library

// These functions summarise, accumulate or sort the elements of a container.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/linalg"
)

// few is the most elements of which scalar code is quicker than a kernel.
const few = 16

const (
	sequences  = "real[]|vector|row_vector"
	containers = sequences + "|matrix"
)

// kernel applies lane code that gives a matrix. The key must tell it from any other.
func (c *Context) kernel(key any, rows, cols int, f func(b *builder, x []array) array, args ...trace.Matrix) trace.Matrix {
	k := trace.Kernel{Key: key, Outputs: c.Room(rows, cols), Record: func(b *builder, _ *lanes.Random, x []array) array { return f(b, x) }}
	return trace.Matrix{Rows: rows, Cols: cols, X: c.Run(k, args...)}
}

// randomKernel is [Context.kernel] for a draw.
func (c *Context) randomKernel(key any, rows, cols int, f func(*builder, *lanes.Random, []array) array, args ...trace.Matrix) trace.Matrix {
	return trace.Matrix{Rows: rows, Cols: cols, X: c.Run(trace.Kernel{Key: key, Outputs: c.Room(rows, cols), Impure: true, Record: f}, args...)}
}

// scalarKernel is [Context.kernel] for one number.
func (c *Context) scalarKernel(key any, f func(b *builder, x []array) number, args ...trace.Matrix) Scalar {
	return c.kernel(key, 1, 1, func(b *builder, x []array) array { return b.Scalar(f(b, x)) }, args...).X[0]
}

// only returns the element of an array that has one.
func only(a array) number { return a.Get(lanes.I(0)) }

// fold combines elements from the first to the last.
type fold struct {
	name   string
	empty  float64
	scalar func(g *trace.Graph, x, y Scalar) Scalar
	lanes  func(b *builder, x, y number) number
}

var (
	least     = fold{"min", math.Inf(1), (*trace.Graph).Min, (*builder).Min}
	greatest  = fold{"max", math.Inf(-1), (*trace.Graph).Max, (*builder).Max}
	multiples = fold{"prod", 1, (*trace.Graph).Mul, (*builder).Mul}
)

func (f fold) of(c *Context, x []Scalar) Scalar {
	switch {
	case len(x) == 0:
		return trace.Const(f.empty)
	case len(x) > few && !trace.AllKnown(x):
		return c.scalarKernel(f.name, func(b *builder, x []array) number {
			return b.Reduce(x[0].Cols, []number{b.Const(f.empty)}, func(i lanes.Index, v []number) { v[0] = f.lanes(b, x[0].Get(i), v[0]) })[0]
		}, trace.Row(x...))
	}
	result := x[0]
	for _, s := range x[1:] {
		result = f.scalar(c.Graph, s, result)
	}
	return result
}

// shiftOp is a finite constant near its argument, which keeps exponentials in range.
var shiftOp = trace.Unary("shift", func(b *builder, x number) number {
	return b.Detach(b.Max(b.Const(-math.MaxFloat64), b.Min(b.Const(math.MaxFloat64), x)))
})

// logTotalOp is the logarithm of a sum of exponentials. Its derivative is finite where they are all 0.
var logTotalOp = trace.Unary("log", func(b *builder, x number) number {
	return b.Primitive(b.Log(x), []number{x}, func(int) number { return b.Div(b.Const(1), b.Max(x, b.Const(0.5))) })
})

// exponentials returns exp(x - shift), of which the largest is 1.
func (c *Context) exponentials(x []Scalar) (weights []Scalar, shift Scalar) {
	shift = c.Apply(shiftOp, greatest.of(c, x))
	return mapped(x, func(s Scalar) Scalar { return c.Exp(c.Sub(s, shift)) }), shift
}

func mapped(x []Scalar, f func(Scalar) Scalar) []Scalar { return Value{X: x}.Map(f).X }

func (c *Context) logSumExp(x []Scalar) Scalar {
	switch len(x) {
	case 0:
		return trace.Const(math.Inf(-1))
	case 1:
		return x[0]
	}
	return c.Once("log_sum_exp", x, func() Scalar {
		if len(x) == 2 {
			return c.Apply(logSumExpOp, x...)
		}
		weights, shift := c.exponentials(x)
		return c.Add(shift, c.Apply(logTotalOp, c.Sum(weights)))
	})
}

func (c *Context) logSoftmax(x []Scalar) []Scalar {
	total := c.logSumExp(x)
	return mapped(x, func(s Scalar) Scalar { return c.Sub(s, total) })
}

func (c *Context) softmax(x []Scalar) []Scalar {
	weights, _ := c.exponentials(x)
	each := c.Div(trace.One, c.Sum(weights))
	return c.surelySimplex(mapped(weights, func(w Scalar) Scalar { return c.Mul(w, each) }))
}

func (c *Context) mean(x []Scalar) Scalar {
	if len(x) == 0 {
		c.Rejectf("there is no mean or variance of no elements")
	}
	return c.Div(c.Sum(x), trace.Const(float64(len(x))))
}

func (c *Context) variance(x []Scalar) Scalar {
	mean := c.mean(x)
	if len(x) == 1 {
		return trace.Zero
	}
	gaps := mapped(x, func(s Scalar) Scalar { return c.Sub(s, mean) })
	return c.Div(c.Dot(gaps, gaps), trace.Const(float64(len(x)-1)))
}

// differences returns x - y, of two sequences.
func (c *Context) differences(x, y Value) []Scalar {
	c.SameSizes(x, y)
	return c.Each([]Value{x, y}, func(x []Scalar) Scalar { return c.Sub(x[0], x[1]) }).X
}

func (c *Context) squaredDistance(x, y Value) Scalar {
	gaps := c.differences(x, y)
	return c.Dot(gaps, gaps)
}

func init() {
	reduction := func(name, of string, f func(c *Context, x []Scalar) Scalar) {
		define("real "+name+"("+of+")", func(c *Context, x []Value) Value { return Number(f(c, x[0].X)) })
	}
	for _, f := range []fold{least, greatest, multiples} {
		define("int "+f.name+"(int[])", func(c *Context, x []Value) Value {
			if len(x[0].X) == 0 && math.IsInf(f.empty, 0) {
				c.Rejectf("there is no %s of no ints", f.name)
			}
			return Number(f.of(c, x[0].X))
		})
		reduction(f.name, containers, f.of)
	}
	reduction("mean", containers, (*Context).mean)
	reduction("variance", containers, (*Context).variance)
	reduction("sd", containers, func(c *Context, x []Scalar) Scalar { return c.Sqrt(c.variance(x)) })
	reduction("log_sum_exp", containers, (*Context).logSumExp)
	reduction("dot_self", "vector|row_vector", func(c *Context, x []Scalar) Scalar { return c.Dot(x, x) })
	reduction("norm1", sequences, func(c *Context, x []Scalar) Scalar { return c.Sum(mapped(x, c.abs)) })
	reduction("norm2", sequences, func(c *Context, x []Scalar) Scalar { return c.Sqrt(c.Dot(x, x)) })
	define("$1 softmax(vector|row_vector)", func(c *Context, x []Value) Value { return x[0].With(c.softmax(x[0].X)) })
	define("$1 log_softmax(vector|row_vector)", func(c *Context, x []Value) Value { return x[0].With(c.logSoftmax(x[0].X)) })
	define("$1 cumulative_sum(int[]|"+sequences+")", func(c *Context, x []Value) Value { return x[0].With(c.cumulativeSum(x[0].X)) })
	define("real log_mix("+sequences+", "+sequences+"|vector[]|row_vector[])", (*Context).logMix)
	defineDots()
	defineSorts()
}

func (c *Context) cumulativeSum(x []Scalar) []Scalar {
	if len(x) > few && !trace.AllKnown(x) {
		return c.kernel("cumulative_sum", 1, len(x), func(b *builder, x []array) array {
			sums := b.NewArray(1, x[0].Cols)
			sums.Define(func() {
				b.Reduce(sums.Cols, []number{b.Const(0)}, func(i lanes.Index, sum []number) {
					sum[0] = b.Add(sum[0], x[0].Get(i))
					sums.Put(i, sum[0])
				})
			})
			return sums
		}, trace.Row(x...)).X
	}
	sums := slices.Clone(x)
	for i := 1; i < len(x); i++ {
		sums[i] = c.Add(sums[i-1], x[i])
	}
	return sums
}

func (c *Context) logMix(x []Value) Value {
	var terms []Scalar
	for _, logs := range items(x[1]) {
		c.SameSizes(x[0], logs)
		terms = append(terms, c.logSumExp(c.Each([]Value{x[0], logs}, func(x []Scalar) Scalar { return c.Add(c.Log(x[0]), x[1]) }).X))
	}
	return Number(c.Sum(terms))
}

// items returns the vectors of an array, or else the one sequence.
func items(v Value) []Value {
	if len(v.Dims) < 2 {
		return []Value{v}
	}
	all := make([]Value, v.Dims[0])
	for i := range all {
		all[i] = v.Item(i)
	}
	return all
}

func defineDots() {
	const either = "vector|row_vector"
	dot := func(c *Context, x []Value) Value {
		c.SameSizes(x[0], x[1])
		return Number(c.Dot(x[0].X, x[1].X))
	}
	define("real dot_product("+either+", "+either+")", dot)
	define("real dot_product(real[], real[])", dot)
	squared := func(c *Context, x []Value) Value { return Number(c.squaredDistance(x[0], x[1])) }
	define("real squared_distance(real, real)", squared)
	define("real squared_distance("+either+", "+either+")", squared)
	define("real distance("+either+", "+either+")", func(c *Context, x []Value) Value { return Number(c.Sqrt(c.squaredDistance(x[0], x[1]))) })

	for _, of := range []string{"vector", "row_vector", "matrix"} {
		for head, lines := range map[string]func(Value) trace.Matrix{
			"vector rows": Value.Matrix, "row_vector columns": func(v Value) trace.Matrix { return v.Matrix().T() },
		} {
			each := func(c *Context, x []Value) Value {
				c.SameSizes(x[0], x[len(x)-1])
				left, right := lines(x[0]), lines(x[len(x)-1])
				return c.tabulate(Vector, left.Rows, func(i int) Scalar { return c.Dot(left.Row(i), right.Row(i)) })
			}
			define(head+"_dot_product("+of+", "+of+")", each)
			define(head+"_dot_self("+of+")", each)
		}
	}
}

// sorted returns the elements in rising order, and their places from 1.
func (c *Context) sorted(x []Scalar) (values, places []Scalar) {
	n := len(x)
	c.requireIn(notNaN, "each element that is sorted", x...)
	if !trace.AllKnown(x) {
		both := c.kernel("sort", 2, n, func(b *builder, x []array) array {
			values, places := linalg.Sort(b, x[0])
			return linalg.Flat(b, values, b.Vector(n, func(i lanes.Index) number { return b.Add(places.Get(i), b.Const(1)) }))
		}, trace.Row(x...))
		return both.Row(0), both.Row(1)
	}
	at := func(place Scalar) Scalar { return x[int(place.Float())-1] }
	places = c.tabulate(Int, n, func(i int) Scalar { return trace.Const(float64(i + 1)) }).X
	slices.SortStableFunc(places, func(i, j Scalar) int { return cmp.Compare(at(i).Float(), at(j).Float()) })
	return mapped(places, at), places
}

func defineSorts() {
	const sortable = "(int[]|" + sequences
	for suffix, sign := range map[string]Scalar{"asc": trace.One, "desc": trace.Const(-1)} {
		signed := func(c *Context, x []Scalar) []Scalar {
			return mapped(x, func(s Scalar) Scalar { return c.Mul(s, sign) })
		}
		define("$1 sort_"+suffix+sortable+")", func(c *Context, x []Value) Value {
			values, _ := c.sorted(signed(c, x[0].X))
			return x[0].With(signed(c, values))
		})
		define("int[] sort_indices_"+suffix+sortable+")", func(c *Context, x []Value) Value {
			_, places := c.sorted(signed(c, x[0].X))
			return Sequence(Int, places)
		})
	}
	define("int rank"+sortable+", int)", func(c *Context, x []Value) Value {
		chosen := c.choose(x[0].X, x[1].X[0], "the index")
		return Number(c.Sum(mapped(x[0].X, func(s Scalar) Scalar { return c.Less(s, chosen) })))
	})
	quantiles := func(c *Context, x []Value) Value {
		values, _ := c.sorted(x[0].X)
		return x[1].Map(func(p Scalar) Scalar {
			c.Require(c.And(c.AtMost(trace.Zero, p), c.AtMost(p, trace.One)), "a quantile's probability must be from 0 to 1, not %v", p)
			if len(values) == 0 {
				c.Rejectf("there is no quantile of no elements")
			}
			low, share := math.Modf(c.Known(p) * float64(len(values)-1))
			if share == 0 {
				return values[int(low)]
			}
			return c.Dot(values[int(low):][:2], trace.Consts([]float64{1 - share, share}))
		})
	}
	define("real quantile("+sequences+", real)", quantiles)
	define("real[] quantile("+sequences+", real[])", quantiles)
}

// choose returns the element that an int from 1 names, and rejects one that names none.
func (c *Context) choose(list []Scalar, index Scalar, what string) Scalar {
	c.requireIndex(index, len(list), what)
	return c.Pick(list, index)
}

func (c *Context) requireIndex(index Scalar, n int, what string) {
	if ok := c.And(c.AtMost(trace.One, index), c.AtMost(index, trace.Const(float64(n)))); ok != trace.One {
		c.Require(ok, "%s is %v, and must be from 1 to %d", what, index, n)
	}
}
