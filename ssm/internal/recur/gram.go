package recur

import (
	"github.com/mote/mote/kernels/lanes"
)

// Algebra does the sums of Gaussian conditioning.
type Algebra struct {
	*lanes.Builder
	// Careful takes a sum that has all but cancelled to be exactly zero. Infinite and
	// zero variances need that, since they magnify any trace that rounding leaves.
	Careful bool
}

// cancelled is the share of its terms below which a careful sum is zero.
const cancelled = 1e-11

// Clean returns a sum, or zero if it is less than a share of the size of its terms.
func (a Algebra) Clean(sum, size lanes.Value, share float64) lanes.Value {
	if a.Is(sum, 0) {
		return sum
	}
	return a.Select(lanes.Test{X: a.Abs(sum), Compare: lanes.Less, Y: a.Mul(size, a.Const(share))}, a.Const(0), sum)
}

// Sizes returns |x|·|y|.
func (a Algebra) Sizes(x, y lanes.Array) lanes.Array { return a.Product(a.abs(x), a.abs(y)) }

func (a Algebra) abs(m lanes.Array) lanes.Array {
	return a.Map(m.Rows, m.Cols, func(i, j lanes.Index) lanes.Value { return a.Abs(m.At(i, j)) })
}

// Times returns x·y.
func (a Algebra) Times(x, y lanes.Array) lanes.Array {
	product := a.Product(x, y)
	if !a.Careful {
		return product
	}
	sizes := a.Sizes(x, y)
	return a.Map(x.Rows, y.Cols, func(i, j lanes.Index) lanes.Value { return a.Clean(product.At(i, j), sizes.At(i, j), cancelled) })
}

// Weighted returns each row times the weights, element by element.
func (a Algebra) Weighted(rows, weights lanes.Array) lanes.Array {
	return a.Map(rows.Rows, rows.Cols, func(i, j lanes.Index) lanes.Value { return a.Mul(rows.At(i, j), weights.Get(j)) })
}

// Symmetric returns x·yᵀ, which must be symmetric in theory, as exactly so.
func (a Algebra) Symmetric(x, y lanes.Array) lanes.Array {
	result := a.NewArray(x.Rows, x.Rows)
	for i := range x.Rows {
		at := lanes.I(i)
		row := a.Times(x.Row(at), y.View(lanes.I(0), lanes.I(0), i+1, y.Cols).T())
		a.For(i+1, func(j lanes.Index) {
			result.Set(at, j, row.Get(j))
			result.Set(j, at, row.Get(j))
		})
	}
	return result
}

// Covariance returns that of variables that are rows of factors on independent sources.
func (a Algebra) Covariance(rows, variances lanes.Array) lanes.Array {
	return a.Symmetric(a.Weighted(rows, variances), rows)
}

// Innovations is some variables, each less what the earlier ones predict of it.
type Innovations struct {
	// Factors gives every variable's factor on each innovation. Its top is unit lower triangular.
	Factors             lanes.Array
	Variances, Inverses lanes.Array // an inverse is zero where the variance is
}

// Orthogonalise takes variables as rows of factors on independent sources with those
// variances, and turns the first n into innovations by weighted Gram-Schmidt (Thornton,
// 1976). It leaves in each later row what they do not explain. Variances come out as sums
// of squares, so they are never negative, and a huge prior costs no accuracy.
// The last n columns of the first n rows must be lower triangular.
func (a Algebra) Orthogonalise(rows, variances lanes.Array, n int) Innovations {
	zero := a.Const(0)
	result := Innovations{a.NewArray(rows.Rows, n), a.NewArray(1, n), a.NewArray(1, n)}
	var sizes lanes.Array // of all that has gone into each element, which bound its rounding
	if a.Careful {
		sizes = a.abs(rows)
	}
	for p := range n {
		at, top, below := lanes.I(p), lanes.I(0), lanes.I(p+1)
		cols := rows.Cols - n + p + 1 // the pivot's others are zero
		pivot, rest := rows.View(at, top, 1, cols), rows.View(below, top, rows.Rows-p-1, cols)
		weighted := a.Weighted(pivot, variances).T()
		variance := a.Product(pivot, weighted).Get(top)
		none := lanes.Test{X: variance, Compare: lanes.Less, Y: a.Const(1e-290)} // its inverse must be finite
		inverse := a.Select(none, zero, a.Div(a.Const(1), variance))
		result.Variances.Put(at, a.Select(none, zero, variance))
		result.Inverses.Put(at, inverse)
		a.For(p, func(i lanes.Index) { result.Factors.Set(i, at, zero) })
		if result.Factors.Set(at, at, a.Const(1)); rest.Rows == 0 {
			break
		}
		products := a.Times(rest, weighted)
		a.For(rest.Rows, func(i lanes.Index) {
			factor := a.Mul(products.At(i, top), inverse)
			result.Factors.Set(below.Plus(i), at, factor)
			a.Each(rest.Cols, func(j lanes.Index) {
				before := rest.At(i, j)
				after := a.MulSub(factor, pivot.Get(j), before)
				if a.Careful && after != before {
					size := a.Add(sizes.At(below.Plus(i), j), a.Mul(a.Abs(factor), sizes.At(at, j)))
					sizes.Set(below.Plus(i), j, size)
					after = a.Clean(after, size, cancelled)
				}
				rest.Set(i, j, after)
			})
		})
	}
	return result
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
