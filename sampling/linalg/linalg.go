// Package linalg has the linear algebra of statistical models, as lane programs that [lanes.Builder.Gradient] can
// differentiate. A vector is a matrix of one row. No function changes its arguments, and in a gradient nothing may change a result.
// The Cholesky factor and triangular solves are the builder's own.
package linalg

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

type (
	builder = lanes.Builder
	value   = lanes.Value
	array   = lanes.Array
	index   = lanes.Index
)

var first = lanes.I(0)

// Reshape returns the matrix that has a vector's elements row by row.
func Reshape(b *lanes.Builder, x lanes.Array, rows, cols int) lanes.Array {
	return b.DefineMatrix(rows, cols, func(i, j index) value { return x.Get(i.Times(cols).Plus(j)) })
}

// Flat returns the elements of some matrices as one vector, row by row.
func Flat(b *lanes.Builder, matrices ...lanes.Array) lanes.Array {
	n := 0
	for _, x := range matrices {
		n += x.Rows * x.Cols
	}
	flat, done := b.NewArray(1, n), 0
	for _, x := range matrices {
		b.For(x.Rows, func(i index) { flat.View(first, i.Times(x.Cols).Plus(lanes.I(done)), 1, x.Cols).Fill(x.Row(i).At) })
		done += x.Rows * x.Cols
	}
	return flat
}

// Identity returns the identity matrix.
func Identity(b *lanes.Builder, n int) lanes.Array {
	return b.Map(n, n, func(i, j index) value { return b.Flag(same(b, i, j)) })
}

func same(b *builder, i, j index) lanes.Test     { return lanes.IsEqual(b.Number(i), b.Number(j)) }
func precedes(b *builder, i, j index) lanes.Test { return lanes.IsLess(b.Number(i), b.Number(j)) }

// Product returns x·y.
func Product(b *lanes.Builder, x, y lanes.Array) lanes.Array {
	if x.Cols != y.Rows {
		b.Reject("the matrices of a product do not fit")
	}
	return b.DefineMatrix(x.Rows, y.Cols, func(i, j index) value { return b.Dot(x.Row(i), y.T().Row(j)) })
}

// Squares returns the sum of the squares of all the elements.
func Squares(b *lanes.Builder, x lanes.Array) lanes.Value {
	return b.Sum(x.Rows, func(i index) value { return b.Dot(x.Row(i), x.Row(i)) })
}

// LogDiagonal returns the sum of the logarithms of the diagonal: of a Cholesky factor, half its product's log-determinant.
func LogDiagonal(b *lanes.Builder, l lanes.Array) lanes.Value {
	return b.Sum(l.Rows, func(i index) value { return b.Log(l.At(i, i)) })
}

// SolveCholesky returns the X with l·lᵀ·X = rhs.
func SolveCholesky(b *lanes.Builder, l, rhs lanes.Array) lanes.Array {
	return b.SolveUpper(l.T(), b.SolveLower(l, rhs))
}

// Largest returns the greatest element of a vector, as a finite constant that keeps exponentials in range.
func Largest(b *lanes.Builder, x lanes.Array) lanes.Value {
	return b.Detach(b.Reduce(x.Cols, []value{b.Const(-math.MaxFloat64)}, func(j index, most []value) { most[0] = b.Max(x.Get(j), most[0]) })[0])
}

// Softmax returns the exponentials of each row over their total, and a vector of the logarithms of those totals.
func Softmax(b *lanes.Builder, x lanes.Array) (shares, logTotals lanes.Array) {
	shifts := b.Define(x.Rows, func(i index) value { return Largest(b, x.Row(i)) })
	weights := b.DefineMatrix(x.Rows, x.Cols, func(i, j index) value { return b.Exp(b.Sub(x.At(i, j), shifts.Get(i))) })
	totals := b.Define(x.Rows, func(i index) value { return b.Sum(x.Cols, weights.Row(i).Get) })
	shares = b.DefineMatrix(x.Rows, x.Cols, func(i, j index) value { return b.Mul(weights.At(i, j), b.Div(b.Const(1), totals.Get(i))) })
	return shares, b.Define(x.Rows, func(i index) value { return b.Add(shifts.Get(i), b.Log(totals.Get(i))) })
}

// detached returns a copy that a gradient takes for a constant, and that may be changed.
func detached(b *builder, x array) array {
	return b.Map(x.Rows, x.Cols, func(i, j index) value { return b.Detach(x.At(i, j)) })
}

// withSlopes returns x, which was found with no derivative, and gives it that of a function that is linear in what x depends on.
// The values of that function are not needed, and so cost nothing.
func withSlopes(b *builder, x, linear array) array {
	return b.DefineMatrix(x.Rows, x.Cols, func(i, j index) value {
		return b.Primitive(x.At(i, j), []value{linear.At(i, j)}, func(int) value { return b.Const(1) })
	})
}

// after runs a body for each index between i and n.
func after(b *builder, i index, n int, body func(j index)) {
	b.UpTo(lanes.I(n-1).Plus(i.Times(-1)), n-1, nil, func(k index, _ []value) { body(i.Plus(k).Plus(lanes.I(1))) })
}

// exchange swaps two vectors where a test holds.
func exchange(b *builder, t lanes.Test, x, y array) {
	b.For(x.Cols, func(j index) {
		u, v := x.Get(j), y.Get(j)
		x.Put(j, b.Select(t, v, u))
		y.Put(j, b.Select(t, u, v))
	})
}
