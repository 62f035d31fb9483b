package graph

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/linalg"
)

// Extent returns the rows and columns of a shape. A vector or a number is one row.
func (s Shape) Extent() (rows, cols int) {
	if len(s) < 2 {
		return 1, s.Size()
	}
	return s[0], s[1]
}

func matrixOf(b *builder, x dist.Vector, s Shape) lanes.Array {
	rows, cols := s.Extent()
	return linalg.Reshape(b, b.Define(x.Len, x.At), rows, cols)
}

// Kernel is any lane code of whole matrices, which lie in memory. Its result's elements are taken row by row.
func (g *Graph) Kernel(s Shape, f func(b *lanes.Builder, x []lanes.Array) lanes.Array, args ...*Term) *Term {
	return g.whole(s, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		arrays := make([]lanes.Array, len(x))
		for k, arg := range args {
			arrays[k] = matrixOf(b, x[k], arg.Shape)
		}
		result := f(b, arrays)
		if result.Rows > 1 {
			result = linalg.Flat(b, result)
		}
		return result.Get
	}, args...)
}

// rowOf returns a row of that length. A vector or a number is the same in every row.
func rowOf(v dist.Vector, n int, i lanes.Index) dist.Vector {
	if v.Len <= n {
		i = lanes.I(0)
	}
	return dist.Vector{Len: n, At: func(j lanes.Index) value { return v.At(i.Times(n).Plus(j)) }}
}

// ByRow returns a number for each row of the first arg. Each other arg has the same rows, or is one row or one number.
func (g *Graph) ByRow(f func(b *lanes.Builder, rows []dist.Vector) lanes.Value, args ...*Term) *Term {
	_, n := args[0].Shape.Extent()
	return g.whole(args[0].Shape[:max(len(args[0].Shape)-1, 0)], func(b *builder, x []dist.Vector) func(lanes.Index) value {
		return func(i lanes.Index) value {
			rows := make([]dist.Vector, len(x))
			for k := range x {
				rows[k] = rowOf(x[k], n, i)
			}
			return f(b, rows)
		}
	}, args...)
}

// FoldRows combines the elements of each row by fmin or fmax.
func (g *Graph) FoldRows(name string, matrix *Term) *Term {
	return g.ByRow(func(b *builder, rows []dist.Vector) value {
		return b.Reduce(rows[0].Len-1, []value{rows[0].At(lanes.I(0))}, func(j lanes.Index, best []value) {
			best[0] = Operations[name].op(b, best[0], rows[0].At(j.Plus(lanes.I(1))))
		})[0]
	}, matrix)
}

// SumRows adds the elements of each row.
func (g *Graph) SumRows(matrix *Term) *Term {
	return g.ByRow(func(b *builder, rows []dist.Vector) value { return b.Sum(rows[0].Len, rows[0].At) }, matrix)
}

// LogSumExpRows is [Graph.LogSumExp] of each row.
func (g *Graph) LogSumExpRows(matrix *Term) *Term {
	m := g.Call("floor", g.Call("fmax", g.FoldRows("fmax", matrix), Number(-math.MaxFloat64)))
	return g.Call("+", m, g.raw("log", g.SumRows(g.Call("exp", g.Call("-", matrix, g.Across(m, matrix.Shape))))))
}

// Across repeats each element along its row of a matrix.
func (g *Graph) Across(x *Term, s Shape) *Term {
	_, cols := s.Extent()
	return g.gatherBy(x, s, func(i int) int { return i / cols })
}

// Down repeats a vector in each row of a matrix.
func (g *Graph) Down(x *Term, s Shape) *Term {
	return g.gatherBy(x, s, func(i int) int { return i % x.Size() })
}

func (g *Graph) gatherBy(x *Term, s Shape, source func(i int) int) *Term {
	if !g.Fits(s.Size()) {
		return Unknown()
	}
	indices := make([]int, s.Size())
	for i := range indices {
		indices[i] = source(i)
	}
	return g.Gather(x, s, indices)
}

// MatrixProduct multiplies two matrices that fit.
func (g *Graph) MatrixProduct(x, y *Term) *Term {
	return g.Kernel(Shape{x.Shape[0], y.Shape[1]}, func(b *builder, m []lanes.Array) lanes.Array { return linalg.Product(b, m[0], m[1]) }, x, y)
}

// Cholesky returns the lower factor of a square matrix, which has a NaN unless that is positive definite.
func (g *Graph) Cholesky(x *Term) *Term {
	return g.Kernel(x.Shape, func(b *builder, m []lanes.Array) lanes.Array { return b.Cholesky(m[0]) }, x)
}

// MultiNormalCholesky is [Graph.MultiNormal], given the factor of the covariance.
func (g *Graph) MultiNormalCholesky(x, mean, factor *Term) *Term {
	n := factor.Shape[0]
	return g.whole(x.Shape[:len(x.Shape)-1], func(b *builder, v []dist.Vector) func(lanes.Index) value {
		l := matrixOf(b, v[2], factor.Shape)
		return func(i lanes.Index) value {
			return dist.MultiNormalCholeskyLogDensity(b, rowOf(v[0], n, i), rowOf(v[1], n, i), l)
		}
	}, x, mean, factor)
}
