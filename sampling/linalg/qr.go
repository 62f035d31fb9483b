package linalg

// Householder's QR factorisation (Golub and Van Loan 2013, section 5.2). The k-th reflection, I - v·vᵀ/h, clears
// column k below its diagonal. With x that part of the column, v = x + sign(x[k])·|x|·e[k] and h = |x|·|v[k]|.

import (
	"github.com/mote/mote/kernels/lanes"
)

// QR returns the first few columns of an orthogonal Q, and as many rows of the upper triangular R, with a = Q·R.
// The diagonal of R is not negative. The columns must be at least as many as a's rows or columns, whichever are fewer.
func QR(b *lanes.Builder, a lanes.Array, columns int) (q, r lanes.Array) {
	m, steps, zero := a.Rows, min(a.Rows, a.Cols), b.Const(0)
	// All three hold columns as their rows.
	work, mirrors := b.Map(a.Cols, m, a.T().At), b.NewArray(steps, m)
	weights := b.NewArray(1, steps)
	reflect := func(k index, x array) {
		v := mirrors.Row(k)
		share := b.Mul(b.Dot(v, x), weights.Get(k))
		x.Fill(func(_, i index) value { return b.MulSub(share, v.Get(i), x.Get(i)) })
	}
	b.For(steps, func(k index) {
		v, x := mirrors.Row(k), work.Row(k)
		v.Fill(func(_, i index) value { return b.Select(precedes(b, k, i), x.Get(i), zero) })
		head, rest := x.Get(k), b.Dot(v, v)
		length, cleared := b.Sqrt(b.MulAdd(head, head, rest)), b.Equals(rest, 0)
		length = b.Select(b.Below(head, 0), b.Neg(length), length)
		v.Put(k, b.Add(head, length))
		weights.Put(k, b.Select(cleared, zero, b.Div(b.Const(1), b.Mul(length, b.Add(head, length)))))
		x.Put(k, b.Select(cleared, head, b.Neg(length)))
		after(b, k, a.Cols, func(j index) { reflect(k, work.Row(j)) })
	})

	signs := b.Vector(columns, func(index) value { return b.Const(1) })
	b.For(steps, func(k index) { signs.Put(k, b.Select(b.Below(work.At(k, k), 0), b.Const(-1), b.Const(1))) })
	r = b.Map(columns, a.Cols, func(i, j index) value { return b.Select(precedes(b, j, i), zero, b.Mul(signs.Get(i), work.At(j, i))) })
	q = b.Map(columns, m, func(j, i index) value { return b.Select(same(b, i, j), signs.Get(j), zero) })
	b.For(steps, func(back index) {
		k := lanes.I(steps - 1).Plus(back.Times(-1))
		reflect(k, q.Row(k))
		after(b, k, columns, func(j index) { reflect(k, q.Row(j)) })
	})
	return q.T(), r
}
