package lanes

// The Cholesky factor, and forward and back substitution (Golub and Van Loan 2013, sections 3.1 and 4.2):
//
//	L[j,j] = √(A[j,j] - Σ L[j,k]²)    L[i,j] = (A[i,j] - Σ L[i,k]·L[j,k]) / L[j,j]    over k < j < i
//	X[i,c] = (B[i,c] - Σ L[i,k]·X[k,c]) / L[i,i]                                       over k < i
//
// They are ordinary lane code, so a gradient passes through them. In one, their results must not be changed.

// Cholesky returns the lower triangular L with L·Lᵀ = a, of which it reads only the lower triangle.
// If a is not positive definite, L has a NaN or a 0 on its diagonal.
func (b *Builder) Cholesky(a Array) Array {
	n := a.Rows
	if a.Cols != n {
		b.Reject("Cholesky needs a square matrix")
	}
	l := b.Map(n, n, func(_, _ Index) Value { return b.Const(0) })
	l.Define(func() {
		b.For(n, func(j Index) {
			pivot := b.Sqrt(b.lessProducts(a.At(j, j), l.Row(j), l.Row(j), j))
			l.Set(j, j, pivot)
			b.UpTo(I(n-1).Plus(j.Times(-1)), n-1, nil, func(below Index, _ []Value) {
				i := j.Plus(below).Plus(I(1))
				l.Set(i, j, b.Div(b.lessProducts(a.At(i, j), l.Row(i), l.Row(j), j), pivot))
			})
		})
	})
	return l
}

// lessProducts returns start, less the products of the first n elements of two vectors.
func (b *Builder) lessProducts(start Value, x, y Array, n Index) Value {
	defer b.promise(true)() // Every partial sum is used.
	return b.UpTo(n, x.Cols-1, []Value{start}, func(k Index, rest []Value) { rest[0] = b.MulSub(x.Get(k), y.Get(k), rest[0]) })[0]
}

// SolveLower returns the X with l·X = rhs. It reads only the lower triangle of l.
func (b *Builder) SolveLower(l, rhs Array) Array {
	if l.Rows != l.Cols || rhs.Rows != l.Rows {
		b.Reject("a triangular solve needs a square matrix, and a row on the right for each of its rows")
	}
	x := b.NewArray(rhs.Rows, rhs.Cols)
	x.Define(func() {
		b.For(x.Cols, func(c Index) {
			b.For(x.Rows, func(i Index) { x.Set(i, c, b.Div(b.lessProducts(rhs.At(i, c), l.Row(i), x.T().Row(c), i), l.At(i, i))) })
		})
	})
	return x
}

// SolveUpper is [Builder.SolveLower] for an upper triangle.
func (b *Builder) SolveUpper(u, rhs Array) Array {
	return b.SolveLower(u.upsideDown().T().upsideDown().T(), rhs.upsideDown()).upsideDown()
}

// upsideDown returns a view with the rows in reverse order.
func (a Array) upsideDown() Array {
	a = a.View(I(a.Rows-1), I(0), a.Rows, a.Cols)
	a.rowStride = -a.rowStride
	return a
}
