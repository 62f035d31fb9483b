package trace

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

type (
	builder = lanes.Builder
	value   = lanes.Value
)

// Op is a function from a few numbers to one. Make each once, since a graph knows it by its address.
type Op struct {
	Name string
	// Lanes is its code. The branches that it does not take must have finite derivatives.
	Lanes lanes.Elementwise
	// Quadratic says that it is a polynomial of degree 2 in that many of its first arguments, whatever the rest are.
	Quadratic int
	// Range, if set, returns where its result lies, given where its arguments do.
	Range func(x []Interval) Interval
	// Linear says that it is of degree 1 in its first argument, which may have to be a whole number.
	Linear bool
	// Draw takes the place of Lanes if the result is random.
	Draw func(b *lanes.Builder, r *lanes.Random, x ...lanes.Value) lanes.Value
}

// Kernel is lane code from whole matrices to a matrix. It suits work that iterates, or grows faster than its arguments.
type Kernel struct {
	// Key must be comparable. With the shapes of the arguments it tells this code from any other.
	Key     any
	Outputs int  // the elements of the result
	Impure  bool // it draws or prints, so two calls are never one
	// Record must not write to its arguments. It may be called inside loops, and inside a gradient. There r is nil.
	Record func(b *lanes.Builder, r *lanes.Random, args []lanes.Array) lanes.Array
}

// Matrix is an argument of a kernel, row by row. A vector has one row.
type Matrix struct {
	Rows, Cols int
	X          []Scalar
}

// Row returns a matrix of one row.
func Row(x ...Scalar) Matrix { return Matrix{1, len(x), x} }

// code says what a node is: one of these, or else an op or a kernel that the graph has met.
type code int32

const (
	inputCode  code = iota
	listCode        // its args are the elements of a vector
	dotCode         // of two lists
	outputCode      // of the kernel that is its arg; they follow it in order
	termCode        // a weight, and what it multiplies in the total
	addCode
	subCode
	mulCode
	divCode
	lessCode
	atMostCode
	equalCode
	selectCode
	maxCode
	minCode
	sqrtCode
	expCode
	logCode
	fixedCodes
)

// Unary makes an op of one number.
func Unary(name string, f func(b *lanes.Builder, x lanes.Value) lanes.Value) *Op {
	return &Op{Name: name, Lanes: func(b *builder, x ...value) value { return f(b, x[0]) }}
}

// Binary makes an op of two.
func Binary(name string, f func(b *lanes.Builder, x, y lanes.Value) lanes.Value) *Op {
	return &Op{Name: name, Lanes: func(b *builder, x ...value) value { return f(b, x[0], x[1]) }}
}

var fixedOps = [fixedCodes]*Op{
	termCode: Binary("term", (*builder).Mul),
	addCode:  Binary("+", (*builder).Add), subCode: Binary("-", (*builder).Sub),
	mulCode: Binary("*", (*builder).Mul), divCode: Binary("/", (*builder).Div),
	maxCode: Binary("max", (*builder).Max), minCode: Binary("min", (*builder).Min),
	sqrtCode: Unary("sqrt", (*builder).Sqrt), expCode: Unary("exp", (*builder).Exp), logCode: Unary("log", (*builder).Log),
	lessCode:  Binary("<", func(b *builder, x, y value) value { return b.Flag(lanes.IsLess(x, y)) }),
	equalCode: Binary("==", func(b *builder, x, y value) value { return b.Flag(lanes.IsEqual(x, y)) }),
	atMostCode: Binary("<=", func(b *builder, x, y value) value {
		return b.Select(lanes.IsEqual(x, y), b.Const(1), b.Flag(lanes.IsLess(x, y)))
	}),
	selectCode: {Name: "?", Lanes: func(b *builder, x ...value) value { return b.Select(b.Equals(x[0], 0), x[2], x[1]) }},
}

// binary returns the result if both numbers are known, and else a node.
func (g *Graph) binary(c code, x, y Scalar, result float64) Scalar {
	if x.Known() && y.Known() {
		return Scalar(math.Float64bits(result))
	}
	return g.add(c, x, y)
}

func (g *Graph) unary(c code, x Scalar, f func(float64) float64) Scalar {
	if x.Known() {
		return Const(f(x.Float()))
	}
	return g.shared(c, x)
}

// Add returns x + y.
func (g *Graph) Add(x, y Scalar) Scalar { return g.binary(addCode, x, y, x.Float()+y.Float()) }

// Sub returns x - y.
func (g *Graph) Sub(x, y Scalar) Scalar { return g.binary(subCode, x, y, x.Float()-y.Float()) }

// Mul returns x·y.
func (g *Graph) Mul(x, y Scalar) Scalar { return g.binary(mulCode, x, y, x.Float()*y.Float()) }

// Div returns x/y.
func (g *Graph) Div(x, y Scalar) Scalar { return g.binary(divCode, x, y, x.Float()/y.Float()) }

// Neg returns -x.
func (g *Graph) Neg(x Scalar) Scalar { return g.Mul(x, Const(-1)) }

// Max returns the larger number, or y if either is NaN.
func (g *Graph) Max(x, y Scalar) Scalar {
	return g.binary(maxCode, x, y, g.Select(Truth(x.Float() > y.Float()), x, y).Float())
}

// Min returns the smaller number, or y if either is NaN.
func (g *Graph) Min(x, y Scalar) Scalar {
	return g.binary(minCode, x, y, g.Select(Truth(x.Float() < y.Float()), x, y).Float())
}

// Sqrt returns √x.
func (g *Graph) Sqrt(x Scalar) Scalar { return g.unary(sqrtCode, x, math.Sqrt) }

// Exp returns eˣ.
func (g *Graph) Exp(x Scalar) Scalar { return g.unary(expCode, x, math.Exp) }

// Log returns the natural logarithm.
func (g *Graph) Log(x Scalar) Scalar { return g.unary(logCode, x, math.Log) }

// Less returns 1 if x < y, and else 0.
func (g *Graph) Less(x, y Scalar) Scalar {
	return g.binary(lessCode, x, y, Truth(x.Float() < y.Float()).Float())
}

// AtMost returns 1 if x ≤ y, and else 0.
func (g *Graph) AtMost(x, y Scalar) Scalar {
	return g.binary(atMostCode, x, y, Truth(x.Float() <= y.Float()).Float())
}

// Equal returns 1 if x = y, and else 0.
func (g *Graph) Equal(x, y Scalar) Scalar {
	return g.binary(equalCode, x, y, Truth(x.Float() == y.Float()).Float())
}

// Not returns 1 if x is 0, and else 0.
func (g *Graph) Not(x Scalar) Scalar { return g.Equal(x, Zero) }

// And takes and gives 1 or 0.
func (g *Graph) And(x, y Scalar) Scalar {
	if y.Known() {
		x, y = y, x
	}
	return g.Select(x, y, Zero)
}

// Or takes and gives 1 or 0.
func (g *Graph) Or(x, y Scalar) Scalar {
	if y.Known() {
		x, y = y, x
	}
	return g.Select(x, One, y)
}

// Select returns no if the test is 0, and else yes. The other may be NaN, and so may its derivative.
func (g *Graph) Select(test, yes, no Scalar) Scalar {
	switch {
	case !test.Known() && yes != no:
		return g.add(selectCode, test, yes, no)
	case test.Float() == 0:
		return no
	}
	return yes
}
