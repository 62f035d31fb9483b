package linalg

// The cyclic Jacobi method (Golub and Van Loan 2013, section 8.5) rotates each pair of rows and columns in turn until the
// matrix is diagonal. With A = V·Λ·Vᵀ and B = Vᵀ·dA·V, the derivatives are
//
//	dλ[i] = B[i,i]        dV = V·C,  where C[i,j] = B[i,j]/(λ[j] - λ[i]) off the diagonal

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// mostSweeps is far more than the ten or so that quadratic convergence needs.
const mostSweeps = 40

// SymmetricEigen returns the eigenvalues of a symmetric matrix in rising order, and the eigenvectors as columns.
// The sign of each is such that its largest element is positive. Those of equal eigenvalues have no derivative.
func SymmetricEigen(b *lanes.Builder, a lanes.Array) (values, vectors lanes.Array) {
	n, zero := a.Rows, b.Const(0)
	work, rows := detached(b, a), Identity(b, n)
	offDiagonal := func() value {
		return b.Sum(n, func(i index) value {
			return b.Sum(n, func(j index) value { return b.Select(same(b, i, j), zero, b.Abs(work.At(i, j))) })
		})
	}
	negligible := b.Mul(offDiagonal(), b.Const(0x1p-70))
	b.While(mostSweeps, []value{offDiagonal()}, func(v []value) lanes.Test { return lanes.IsLess(negligible, v[0]) }, func(_ index, v []value) {
		b.Rolled(n, nil, func(p index, _ []value) { after(b, p, n, func(q index) { rotate(b, work, rows, p, q) }) })
		v[0] = offDiagonal()
	})

	values = b.Vector(n, func(i index) value { return work.At(i, i) })
	b.Rolled(n, nil, func(i index, _ []value) {
		after(b, i, n, func(j index) {
			falls := lanes.IsLess(values.Get(j), values.Get(i))
			exchange(b, falls, rows.Row(i), rows.Row(j))
			exchange(b, falls, values.View(first, i, 1, 1), values.View(first, j, 1, 1))
		})
		v := rows.Row(i)
		largest := b.Reduce(n, []value{zero}, func(j index, most []value) {
			// Of two that are equal but for rounding, the first counts.
			most[0] = b.Select(lanes.IsLess(b.Mul(b.Abs(most[0]), b.Const(1+1e-9)), b.Abs(v.Get(j))), v.Get(j), most[0])
		})[0]
		v.Fill(func(_, j index) value { return b.Select(b.Below(largest, 0), b.Neg(v.Get(j)), v.Get(j)) })
	})

	rotated := Product(b, rows, Product(b, a, rows.T()))
	turn := b.DefineMatrix(n, n, func(i, j index) value {
		gap := b.Sub(values.Get(j), values.Get(i))
		return b.Mul(rotated.At(i, j), b.Select(b.Equals(gap, 0), zero, b.Div(b.Const(1), gap)))
	})
	diagonal := b.Define(n, func(i index) value { return rotated.At(i, i) })
	return withSlopes(b, values, diagonal), withSlopes(b, rows.T(), Product(b, rows.T(), turn))
}

// rotate makes a[p,q] zero, and turns the same two rows of v.
func rotate(b *builder, a, v array, p, q index) {
	one, off, pp, qq := b.Const(1), a.At(p, q), a.At(p, p), a.At(q, q)
	cot := b.Div(b.Sub(qq, pp), b.Add(off, off))
	tan := b.Div(one, b.Add(b.Abs(cot), b.Sqrt(b.MulAdd(cot, cot, one))))
	tan = b.Select(b.Equals(off, 0), off, b.Select(b.Below(cot, 0), b.Neg(tan), tan))
	cos := b.Div(one, b.Sqrt(b.MulAdd(tan, tan, one)))
	sin := b.Mul(tan, cos)
	for _, m := range []array{a, v} {
		b.For(m.Cols, func(j index) {
			x, y := m.At(p, j), m.At(q, j)
			m.Set(p, j, b.MulSub(sin, y, b.Mul(cos, x)))
			m.Set(q, j, b.MulAdd(sin, x, b.Mul(cos, y)))
		})
	}
	a.Set(p, p, b.MulSub(tan, off, pp))
	a.Set(q, q, b.MulAdd(tan, off, qq))
	a.Set(p, q, b.Const(0))
	a.Set(q, p, b.Const(0))
	b.For(a.Cols, func(j index) {
		a.Set(j, p, a.At(p, j))
		a.Set(j, q, a.At(q, j))
	})
}

// SVD returns the thin decomposition a = u·diag(values)·vᵀ, with the values falling. For the R of a's QR factors,
// the eigenvalues of [0 R; Rᵀ 0] are ± the values, and its eigenvectors join the singular vectors (Golub and Kahan 1965).
func SVD(b *lanes.Builder, a lanes.Array) (u, values, v lanes.Array) {
	if a.Rows < a.Cols {
		v, values, u = SVD(b, a.T())
		return u, values, v
	}
	n := a.Cols
	q, r := QR(b, a, n)
	joined := b.Map(2*n, 2*n, func(_, _ index) value { return b.Const(0) })
	joined.View(first, lanes.I(n), n, n).Fill(r.At)
	joined.View(lanes.I(n), first, n, n).Fill(r.T().At)
	all, vectors := SymmetricEigen(b, joined)
	fromLast := func(j index) index { return lanes.I(2*n - 1).Plus(j.Times(-1)) }
	half := func(top int) array {
		return b.DefineMatrix(n, n, func(i, j index) value {
			return b.Mul(vectors.At(i.Plus(lanes.I(top)), fromLast(j)), b.Const(math.Sqrt2))
		})
	}
	return Product(b, q, half(0)), b.Define(n, func(j index) value { return b.Abs(all.Get(fromLast(j))) }), half(n)
}
