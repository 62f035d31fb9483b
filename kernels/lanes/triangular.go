package lanes

// The Cholesky factor, and forward and back substitution (Golub and Van Loan 2013, sections 3.1 and 4.2):
//
//	L[j,j] = √(A[j,j] - Σ L[j,k]²)    L[i,j] = (A[i,j] - Σ L[i,k]·L[j,k]) / L[j,j]    over k < j < i
//	X[i,c] = (B[i,c] - Σ L[i,k]·X[k,c]) / L[i,i]                                       over k < i
//
// They are ordinary lane code, so a gradient passes through them. In one, their results must not be changed.

import "slices"

// Cholesky returns the lower triangular L with L·Lᵀ = a, of which it reads only the lower triangle.
// If a is not positive definite, L has a NaN or a 0 on its diagonal.
func (b *Builder) Cholesky(a Array) Array {
	n := a.Rows
	if a.Cols != n {
		b.Reject("Cholesky needs a square matrix")
	}
	// The lower half has the sums over earlier blocks of columns, which the gradient would otherwise find again.
	both := b.NewArray(2*n, n)
	f := factoring{b, a, both.View(I(0), I(0), n, n), both.View(I(n), I(0), n, n)}
	f.l.Fill(func(_, _ Index) Value { return b.Const(0) })
	width := choose(n <= shortLoop, 1, 4)
	both.Define(func() {
		f.finish(a, I(0), n%width)
		b.For(n/width, func(block Index) {
			j := block.Times(width).Plus(I(n % width))
			height := min(width, 2)
			b.UpTo(I(n/width).Plus(block.Times(-1)).Times(width/height), n/height, nil, func(i Index, _ []Value) {
				f.tile(j.Plus(i.Times(height)), j, height, width)
			})
			f.finish(f.rest, j, width)
		})
	})
	return f.l
}

// factoring takes a few columns at a time, so that several sums share each load, and none waits for another.
type factoring struct {
	*Builder
	a, l, rest Array
}

// tile takes from a block of the matrix the products over the columns before it.
func (f factoring) tile(i, j Index, rows, cols int) {
	each := func(visit func(e int, i, j Index)) {
		for e := range rows * cols {
			visit(e, i.Plus(I(e/cols)), j.Plus(I(e%cols)))
		}
	}
	defer f.promise(true)() // Every partial sum is used, but for those above the diagonal, whose terms are those below it.
	sums := f.UpTo(j, f.l.Cols-1, slices.Repeat([]Value{f.Const(0)}, rows*cols), func(k Index, sums []Value) {
		each(func(e int, i, j Index) { sums[e] = f.MulAdd(f.l.At(i, k), f.l.At(j, k), sums[e]) })
	})
	each(func(e int, i, j Index) { f.rest.Set(i, j, f.Sub(f.a.At(i, j), sums[e])) })
}

// finish finds some columns from the j-th on, given what the earlier ones have left of the matrix.
func (f factoring) finish(rest Array, j Index, cols int) {
	left := func(i Index, c int) Value {
		v := rest.At(i, j.Plus(I(c)))
		for k := range c {
			v = f.MulSub(f.l.At(i, j.Plus(I(k))), f.l.At(j.Plus(I(c)), j.Plus(I(k))), v)
		}
		return v
	}
	var pivots []Value
	row := func(i Index) {
		for c, pivot := range pivots {
			f.l.Set(i, j.Plus(I(c)), f.Div(left(i, c), pivot))
		}
	}
	for c := range cols {
		i := j.Plus(I(c))
		row(i)
		pivots = append(pivots, f.Sqrt(left(i, c)))
		f.l.Set(i, i, pivots[c])
	}
	below := f.l.Rows - cols
	f.UpTo(I(below).Plus(j.Times(-1)), below, nil, func(i Index, _ []Value) { row(j.Plus(i).Plus(I(cols))) })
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
