package recur

import "github.com/mote/mote/kernels/lanes"

const (
	// Infinite is the variance of a diffuse state. It is a power of two, so that it adds no rounding.
	Infinite = 0x1p700
	// InfiniteAbove is the variance beyond which one stands for infinity.
	InfiniteAbove = 1e110
	// Infinitesimal stands in for a variance of zero.
	Infinitesimal = 1e-230
	// InfinitesimalBelow is the variance below which one stands for zero.
	InfinitesimalBelow = 1e-170
	// leastVariance is the one below which it is zero, so that every inverse is finite.
	leastVariance = 1e-290
	// leastOnInfinite is the factor on an infinite variance below which it is zero in the limit.
	leastOnInfinite = 1e-40
	// mostInherited bounds how many times its own size the rounding of a pivot's element is taken
	// to stem from. Unbounded, that compounds over the pivots until real factors look like traces.
	mostInherited = 100
)

// Innovations is some variables, each less what the earlier ones predict of it.
type Innovations struct {
	// Factors gives every variable's factor on each innovation. Its top is unit lower triangular,
	// and only the part below the diagonal is sure to be set.
	Factors             lanes.Array
	Variances, Inverses lanes.Array // an inverse is zero where the variance is
}

// Orthogonalise takes variables as rows of factors on independent sources with those
// variances, and turns the first n into innovations by weighted Gram-Schmidt (Thornton,
// 1976). It leaves in each later row what they do not explain. Variances come out as sums
// of squares, so they are never negative, and a huge prior costs no accuracy.
// After the first full columns, the first n rows must be lower triangular.
func (a Algebra) Orthogonalise(rows, variances lanes.Array, n, full int) Innovations {
	rounding := a.NewRounding(rows, variances)
	if a.Careful {
		rounding = a.Carry(rounding, rounding.Sizes)
	}
	return a.OrthogonaliseWith(rounding, rows, variances, n, full)
}

// OrthogonaliseWith is [Algebra.Orthogonalise] for rows whose rounding is known. It keeps that up to date.
func (a Algebra) OrthogonaliseWith(rounding *Rounding, rows, variances lanes.Array, n, full int) Innovations {
	zero := a.Const(0)
	result := Innovations{a.NewArray(rows.Rows, n), a.NewArray(1, n), a.NewArray(1, n)}
	for p := range n {
		at, top, below := lanes.I(p), lanes.I(0), lanes.I(p+1)
		cols := min(full+p+1, rows.Cols) // the pivot's others are zero
		if a.Wide {
			cols = min(wholeVectors(cols), rows.Cols)
		}
		pivot, rest := rows.View(at, top, 1, cols), rows.View(below, top, rows.Rows-p-1, cols)
		weighted := a.Weighted(pivot, variances).T()
		variance := a.Product(pivot, weighted).Get(top)
		none := lanes.IsLess(variance, a.Const(leastVariance))
		inverse := a.Select(none, zero, a.Div(a.Const(1), variance))
		result.Variances.Put(at, a.Select(none, zero, variance))
		result.Inverses.Put(at, inverse)
		a.For(p, func(i lanes.Index) { result.Factors.Set(i, at, zero) })
		if result.Factors.Set(at, at, a.Const(1)); rest.Rows == 0 {
			break
		}
		products, live := a.Dots(rest, weighted.T()), lanes.Array{}
		if a.Careful {
			live = a.spend(rounding, variance, variances.View(top, top, 1, cols))
		}
		a.For(rest.Rows, func(i lanes.Index) {
			factor := a.Mul(products.Get(i), inverse)
			if a.Careful { // a finite variable has no factor on an infinite one, or it could later stand in for it
				factor = a.Clean(factor, a.reaches(variance, InfiniteAbove), leastOnInfinite)
			}
			result.Factors.Set(below.Plus(i), at, factor)
			a.Each(rest.Cols, func(j lanes.Index) {
				before := rest.At(i, j)
				after := a.MulSub(factor, pivot.Get(j), before)
				if a.Careful && after != before {
					inherited := a.Min(rounding.Sizes.At(at, j), a.Mul(a.Abs(pivot.Get(j)), a.Const(mostInherited)))
					size := a.Add(rounding.Sizes.At(below.Plus(i), j), a.Mul(a.Abs(factor), inherited))
					rounding.Sizes.Set(below.Plus(i), j, size)
					after = a.Clean(after, size, cancelled)
				}
				if a.Careful {
					after = a.Mul(after, live.Get(j))
				}
				rest.Set(i, j, after)
			})
		})
	}
	return result
}

// Eliminate does the same from covariances, by subtraction. rows holds those of the first
// variables with all, and is left holding those of their innovations. Only the part of it
// that starts at the diagonal is used. An absent variable explains nothing.
func (a Algebra) Eliminate(result Innovations, rows lanes.Array, absent func(lanes.Index) lanes.Test) {
	n, zero, top, factors := rows.Rows, a.Const(0), lanes.I(0), result.Factors.T()
	for p := range n {
		at, cols := lanes.I(p), rows.Cols-p
		pivot, out := rows.View(at, at, 1, cols), factors.View(at, at, 1, cols)
		if p > 0 {
			a.multiply(out, factors.View(top, at, p, 1).T(), rows.View(top, at, p, cols))
			pivot.Fill(func(_, j lanes.Index) lanes.Value { return a.Sub(pivot.Get(j), out.Get(j)) })
		}
		inverse := a.Select(absent(at), zero, a.Div(a.Const(1), pivot.Get(top)))
		result.Variances.Put(at, a.Select(absent(at), zero, pivot.Get(top)))
		result.Inverses.Put(at, inverse)
		out.Fill(func(_, j lanes.Index) lanes.Value { return a.Mul(pivot.Get(j), inverse) })
	}
}

// Innovate turns the errors of variables into those of their innovations, in place.
func (a Algebra) Innovate(errors, factors lanes.Array) {
	for p := range errors.Cols - 1 {
		known := errors.Get(lanes.I(p))
		a.For(errors.Cols-p-1, func(i lanes.Index) {
			i = i.Plus(lanes.I(p + 1))
			errors.Put(i, a.MulSub(factors.At(i, lanes.I(p)), known, errors.Get(i)))
		})
	}
}
