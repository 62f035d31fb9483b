package transform

// The free numbers fill a lower triangle y. With i and j counted from 0, and K rows:
//
//	cholesky_factor_cov   L = y, but exp(y) on the diagonal                 log J = Σ y[i,i]
//	cov_matrix            L·Lᵀ                                              log J = K·log 2 + Σ (K - i + 1)·y[i,i]
//	cholesky_factor_corr  L[i,j] = tanh y[i,j] · Π sech y[i,k] over k < j   log J = -Σ (i - j + 1)·log cosh y[i,j]
//	corr_matrix           L·Lᵀ                                              log J = -Σ (K - j)·log cosh y[i,j]
//
// Each tanh is a partial correlation (Lewandowski, Kurowicka and Joe 2009), and is 1 on the diagonal.
// corr_matrix fills its triangle column by column, and the others row by row.

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/special"
)

// The types of covariance and correlation matrices, and of their Cholesky factors.
var (
	CholeskyCov = &Transform{
		Name: "cholesky_factor_cov",
		Free: func(rows, cols int) int {
			if rows < cols {
				return -1
			}
			return rows*cols - cols*(cols-1)/2
		},
		Constrain: func(b *builder, free array, rows, cols int) (array, value) {
			y := triangle(rows, cols, 0).unpack(b, free)
			return onDiagonal(b, y, b.Exp), b.Sum(cols, func(i index) value { return y.At(i, i) })
		},
		Inverse:    func(b *builder, l array) array { return triangle(l.Rows, l.Cols, 0).pack(b, onDiagonal(b, l, b.Log)) },
		Conditions: []*Condition{LowerTriangular, PositiveDiagonal},
	}

	Cov = &Transform{
		Name: "cov_matrix", Free: CholeskyCov.Free,
		Constrain: func(b *builder, free array, k, _ int) (array, value) {
			y := triangle(k, k, 0).unpack(b, free)
			l := onDiagonal(b, y, b.Exp)
			sum := b.Sum(k, func(i index) value { return b.Mul(b.Number(lanes.I(k+1).Plus(i.Times(-1))), y.At(i, i)) })
			return linalg.Product(b, l, l.T()), b.Add(sum, b.Const(float64(k)*math.Ln2))
		},
		Inverse:    func(b *builder, x array) array { return CholeskyCov.Inverse(b, b.Cholesky(x)) },
		Conditions: []*Condition{Symmetric, positiveDefinite},
	}

	CholeskyCorr = &Transform{
		Name: "cholesky_factor_corr", Free: func(k, _ int) int { return k * (k - 1) / 2 },
		Constrain: func(b *builder, free array, k, _ int) (array, value) {
			return correlationFactor(b, triangle(k, k, 1).unpack(b, free), func(i, j index) index { return i.Plus(j.Times(-1)).Plus(lanes.I(1)) })
		},
		Inverse:    func(b *builder, l array) array { return triangle(l.Rows, l.Cols, 1).pack(b, fisherScores(b, l)) },
		Conditions: []*Condition{LowerTriangular, PositiveDiagonal, near("must have rows of length 1, and one's squares sum to %v", 1, rowSquares)},
	}

	Corr = &Transform{
		Name: "corr_matrix", Free: CholeskyCorr.Free,
		Constrain: func(b *builder, free array, k, _ int) (array, value) {
			y := triangle(k, k, 1).byColumn().unpack(b, free)
			l, logJacobian := correlationFactor(b, y, func(_, j index) index { return lanes.I(k).Plus(j.Times(-1)) })
			return linalg.Product(b, l, l.T()), logJacobian
		},
		Inverse: func(b *builder, x array) array {
			return triangle(x.Rows, x.Cols, 1).byColumn().pack(b, fisherScores(b, b.Cholesky(x)))
		},
		Conditions: []*Condition{Symmetric, UnitDiagonal, positiveDefinite},
	}
)

// cells are the places in a matrix that the free numbers fill, counted row by row.
type cells struct {
	rows, cols int
	places     []int
}

// triangle returns the cells that lie at least that far below the diagonal.
func triangle(rows, cols, below int) cells {
	c := cells{rows: rows, cols: cols}
	for i := range rows {
		for j := range min(i+1-below, cols) {
			c.places = append(c.places, i*cols+j)
		}
	}
	return c
}

func (c cells) byColumn() cells {
	slices.SortStableFunc(c.places, func(x, y int) int { return x%c.cols - y%c.cols })
	return c
}

func (c cells) place(b *builder, k index) index {
	if known, ok := k.Known(); ok {
		return lanes.I(c.places[known])
	}
	return b.DataIndex(c.places, k)
}

// unpack returns the matrix that has the free numbers in the cells, and zeros elsewhere.
func (c cells) unpack(b *builder, free array) array {
	const few = 28 // cells, whose places are better written out than looked up
	flat := b.Vector(c.rows*c.cols, func(index) value { return b.Const(0) })
	fill := func() { b.For(len(c.places), func(k index) { flat.Put(c.place(b, k), free.Get(k)) }) }
	if len(c.places) <= few {
		b.Unrolled(fill)
	} else {
		fill()
	}
	return linalg.Reshape(b, flat, c.rows, c.cols)
}

func (c cells) pack(b *builder, x array) array {
	flat := linalg.Flat(b, x)
	return b.Vector(len(c.places), func(k index) value { return flat.Get(c.place(b, k)) })
}

// onDiagonal returns a copy of a matrix, with a function of each element of its diagonal.
func onDiagonal(b *builder, x array, f func(value) value) array {
	y := b.Map(x.Rows, x.Cols, x.At)
	b.For(x.Cols, func(i index) { y.Set(i, i, f(x.At(i, i))) })
	return y
}

// correlationFactor returns L and the log-Jacobian, in which each log cosh has a weight.
func correlationFactor(b *builder, y array, weight func(i, j index) index) (array, value) {
	k := y.Rows
	l := b.Map(k, k, func(_, _ index) value { return b.Const(0) })
	var logJacobian value
	l.Define(func() {
		logJacobian = b.Reduce(k, []value{b.Const(0)}, func(i index, sum []value) {
			const length, total = 0, 1 // of the rest of the row; and of the log-Jacobian
			row := b.UpTo(i, k-1, []value{b.Const(1), sum[0]}, func(j index, v []value) {
				z := y.At(i, j)
				logCosh := b.Sub(special.Log1pExp(b, b.Add(z, z)), b.Add(z, b.Const(math.Ln2)))
				l.Set(i, j, b.Mul(special.Tanh(b, z), v[length]))
				v[length], v[total] = b.Mul(v[length], b.Exp(b.Neg(logCosh))), b.MulSub(b.Number(weight(i, j)), logCosh, v[total])
			})
			l.Set(i, i, row[length])
			sum[0] = row[total]
		})[0]
	})
	return l, logJacobian
}

// fisherScores returns the y of a factor: each is the inverse sinh of its element over the length of the rest of the row.
func fisherScores(b *builder, l array) array {
	k := l.Rows
	y := b.NewArray(k, k)
	b.For(k, func(i index) {
		b.Reduce(k, []value{b.Const(0)}, func(back index, squares []value) {
			j := lanes.I(k - 1).Plus(back.Times(-1))
			y.Set(i, j, special.Asinh(b, b.Div(l.At(i, j), b.Sqrt(squares[0]))))
			squares[0] = b.MulAdd(l.At(i, j), l.At(i, j), squares[0])
		})
	})
	return y
}
