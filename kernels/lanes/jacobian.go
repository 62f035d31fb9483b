package lanes

import "fmt"

// Jacobian returns the n elements of f(x), and in each row of a matrix the derivatives of one of them by the vector x.
// It may be called inside a [Builder.Gradient], which then takes both results for constants.
func (b *Builder) Jacobian(x Array, n int, f func(x Array) Array) (y, slopes Array) {
	y, slopes = b.NewArray(1, n), b.NewArray(n, x.Cols)
	if b.derivation != nil && b.derivation.inner {
		b.code.Fail(fmt.Errorf("%w: a Jacobian is taken inside another", ErrNoGradient))
		return y, slopes
	}
	point := b.Vector(x.Cols, func(j Index) Value { return b.Detach(x.Get(j)) })
	row := func(i Index, _ []Value) {
		element, gradient := b.derive(point, func(t *Total) { t.Term(f(point).Get(i)) })
		y.Put(i, b.Detach(element))
		slopes.Row(i).Fill(func(_, j Index) Value { return b.Detach(gradient.Get(j)) })
	}
	const few = 4 // rows, which are written out so that each keeps only the code that its element needs
	if n > few {
		b.Rolled(n, nil, row)
		return y, slopes
	}
	for i := range n {
		row(I(i), nil)
	}
	return y, slopes
}
