package linalg

// Gaussian elimination with pairwise pivoting (Sorensen 1985): before a row is reduced by the pivot row, the two are exchanged if
// its element is the larger. No multiplier then passes 1, and all lanes visit the same words. Derivatives follow from
//
//	d(A⁻¹·B) = A⁻¹·(dB - dA·A⁻¹·B)        d log |det A| = tr(A⁻¹·dA)

import (
	"github.com/mote/mote/kernels/lanes"
)

// LU is the factorisation of a square matrix. A gradient takes it for a constant.
type LU struct {
	b *builder
	// The upper triangle is U. Below it are the multipliers, and in signs -1 where two rows were exchanged, and else 1.
	factors, signs array
}

// Factorise returns the factors of a matrix.
func Factorise(b *lanes.Builder, a lanes.Array) LU {
	n := a.Rows
	f, signs := detached(b, a), b.NewArray(n, n)
	b.For(n, func(k index) {
		after(b, k, n, func(i index) {
			larger := lanes.IsLess(b.Abs(f.At(k, k)), b.Abs(f.At(i, k)))
			pivot, other := b.Select(larger, f.At(i, k), f.At(k, k)), b.Select(larger, f.At(k, k), f.At(i, k))
			multiplier, sign := b.Select(b.Equals(other, 0), other, b.Div(other, pivot)), b.Select(larger, b.Const(-1), b.Const(1))
			f.Set(k, k, pivot)
			f.Set(i, k, multiplier)
			signs.Set(i, k, sign)
			after(b, k, n, func(j index) { reduce(b, f.T().Row(j), k, i, sign, multiplier) })
		})
	})
	return LU{b, f, signs}
}

// reduce applies to a column the step that clears row i by row k.
func reduce(b *builder, column array, k, i index, sign, multiplier value) {
	exchanged, upper, lower := b.Below(sign, 0), column.Get(k), column.Get(i)
	upper, lower = b.Select(exchanged, lower, upper), b.Select(exchanged, upper, lower)
	column.Put(k, upper)
	column.Put(i, b.MulSub(multiplier, upper, lower))
}

// Solve returns A⁻¹·rhs, with no derivative.
func (f LU) Solve(rhs lanes.Array) lanes.Array {
	b, n := f.b, rhs.Rows
	x := detached(b, rhs)
	b.For(n, func(k index) {
		after(b, k, n, func(i index) {
			b.For(x.Cols, func(j index) { reduce(b, x.T().Row(j), k, i, f.signs.At(i, k), f.factors.At(i, k)) })
		})
	})
	return b.SolveUpper(f.factors, x)
}

func (f LU) inverse() array { return f.Solve(Identity(f.b, f.factors.Rows)) }

// Solve returns a⁻¹·rhs.
func Solve(b *lanes.Builder, a, rhs lanes.Array) lanes.Array {
	f := Factorise(b, a)
	x := f.Solve(rhs)
	residual := b.DefineMatrix(x.Rows, x.Cols, func(i, j index) value { return b.Sub(rhs.At(i, j), b.Dot(a.Row(i), x.T().Row(j))) })
	return withSlopes(b, x, Product(b, f.inverse(), residual))
}

// Determinant returns the determinant, and the logarithm of its size.
func Determinant(b *lanes.Builder, a lanes.Array) (determinant, log lanes.Value) {
	f, n := Factorise(b, a), a.Rows
	inverse := f.inverse()
	trace := b.Sum(n, func(i index) value { return b.Dot(a.Row(i), inverse.T().Row(i)) })
	product := b.Reduce(n, []value{b.Const(1)}, func(i index, all []value) {
		all[0] = b.UpTo(i, n-1, []value{b.Mul(all[0], f.factors.At(i, i))}, func(k index, row []value) {
			row[0] = b.Mul(row[0], f.signs.At(i, k))
		})[0]
	})[0]
	log = b.Sum(n, func(i index) value { return b.Log(b.Abs(f.factors.At(i, i))) })
	return b.Primitive(product, []value{trace}, func(int) value { return product }),
		b.Primitive(log, []value{trace}, func(int) value { return b.Const(1) })
}
