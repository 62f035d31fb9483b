package library

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
)

// truncate rounds toward zero.
var truncate = trace.Unary("to_int", func(b *lanes.Builder, x lanes.Value) lanes.Value {
	return b.Select(b.Below(x, 0), b.Neg(b.Floor(b.Neg(x))), b.Floor(x))
})

func (c *Context) truncated(x Scalar) Scalar {
	if x.Known() {
		return trace.Const(math.Trunc(x.Float()) + 0)
	}
	return c.Apply(truncate, x)
}

func (c *Context) quotient(x []Scalar) Scalar {
	c.Require(c.Not(c.Not(x[1])), "an int is divided by zero")
	return c.truncated(c.Div(x[0], x[1]))
}

// withScalar is the result of an operator that acts on each element only if those args are scalars, or one of them.
func withScalar(places ...int) func(args []Type) (Type, bool) {
	return func(args []Type) (Type, bool) {
		for _, k := range places {
			if args[k].IsScalar() {
				return broadcast(args)
			}
		}
		return Type{}, false
	}
}

func init() {
	add := func(c *Context, x []Scalar) Scalar { return c.Add(x[0], x[1]) }
	subtract := func(c *Context, x []Scalar) Scalar { return c.Sub(x[0], x[1]) }
	multiply := func(c *Context, x []Scalar) Scalar { return c.Mul(x[0], x[1]) }
	divide := func(c *Context, x []Scalar) Scalar { return c.Div(x[0], x[1]) }
	// An int has no -0, whose reciprocal would be -∞.
	multiplyInts := func(c *Context, x []Scalar) Scalar { return c.Add(c.Mul(x[0], x[1]), trace.Zero) }
	elementwise("int add(int, int)", add)
	elementwise("real add(real, real)", add)
	elementwise("int subtract(int, int)", subtract)
	elementwise("real subtract(real, real)", subtract)
	elementwise("int elt_multiply(int, int)", multiplyInts)
	elementwise("real elt_multiply(real, real)", multiply)
	elementwise("int multiply(int, int)", multiplyInts)
	elementwise("real multiply(real, real)", multiply).Result = withScalar(0, 1)
	elementwise("int elt_divide(int, int)", (*Context).quotient)
	elementwise("real elt_divide(real, real)", divide)
	elementwise("int divide(int, int)", (*Context).quotient)
	elementwise("real divide(real, real)", divide).Result = withScalar(0, 1)
	elementwise("int int_divide(int, int)", (*Context).quotient)
	elementwise("int modulus(int, int)", func(c *Context, x []Scalar) Scalar { return c.Sub(x[0], c.Mul(c.quotient(x), x[1])) })
	elementwise("int minus(int)", func(c *Context, x []Scalar) Scalar { return c.Sub(trace.Zero, x[0]) })
	elementwise("real minus(real)", func(c *Context, x []Scalar) Scalar { return c.Neg(x[0]) })
	define("$1 plus(any)", func(_ *Context, x []Value) Value { return x[0] })
	elementwise("int to_int(real)", func(c *Context, x []Scalar) Scalar {
		fits := c.And(c.Less(trace.Const(math.MinInt32-1), x[0]), c.Less(x[0], trace.Const(math.MaxInt32+1)))
		c.Require(fits, "%v does not fit an int", x[0])
		return c.truncated(x[0])
	})
	defineComparisons()
	defineProducts()
}

func defineComparisons() {
	for name, compare := range map[string]func(c *Context, x, y Scalar) Scalar{
		"lt":  func(c *Context, x, y Scalar) Scalar { return c.Less(x, y) },
		"lte": func(c *Context, x, y Scalar) Scalar { return c.AtMost(x, y) },
		"gt":  func(c *Context, x, y Scalar) Scalar { return c.Less(y, x) },
		"gte": func(c *Context, x, y Scalar) Scalar { return c.AtMost(y, x) },
		"eq":  func(c *Context, x, y Scalar) Scalar { return c.Equal(x, y) },
		"neq": func(c *Context, x, y Scalar) Scalar { return c.Not(c.Equal(x, y)) },
		"and": func(c *Context, x, y Scalar) Scalar { return c.Not(c.Or(c.Not(x), c.Not(y))) },
		"or":  func(c *Context, x, y Scalar) Scalar { return c.Not(c.And(c.Not(x), c.Not(y))) },
	} {
		f := define("int logical_"+name+"(real, real)", nil)
		f.Scalar = func(c *Context, x []Scalar) Scalar { return compare(c, x[0], x[1]) }
	}
	define("int logical_negation(real)", nil).Scalar = func(c *Context, x []Scalar) Scalar { return c.Not(x[0]) }
}

func defineProducts() {
	product := func(c *Context, x []Value, dims ...int) Value {
		return Value{Dims: dims, X: c.product(x[0].Matrix(), x[1].Matrix()).X}
	}
	define("real multiply(row_vector, vector)", func(c *Context, x []Value) Value { return product(c, x) })
	define("vector multiply(matrix, vector)", func(c *Context, x []Value) Value { return product(c, x, x[0].Dims[0]) })
	define("row_vector multiply(row_vector, matrix)", func(c *Context, x []Value) Value { return product(c, x, x[1].Dims[1]) })
	define("matrix multiply(vector, row_vector)", func(c *Context, x []Value) Value { return product(c, x, x[0].Dims[0], x[1].Dims[0]) })
	define("matrix multiply(matrix, matrix)", func(c *Context, x []Value) Value { return product(c, x, x[0].Dims[0], x[1].Dims[1]) })
	define("row_vector transpose(vector)", func(_ *Context, x []Value) Value { return x[0] })
	define("vector transpose(row_vector)", func(_ *Context, x []Value) Value { return x[0] })
	define("matrix transpose(matrix)", func(_ *Context, x []Value) Value { return MatrixOf(x[0].Matrix().T()) })
}
