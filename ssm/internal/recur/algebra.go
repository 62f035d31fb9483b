package recur

import "github.com/mote/mote/kernels/lanes"

// Algebra does the sums of Gaussian conditioning.
type Algebra struct {
	*lanes.Builder
	// Careful takes a sum that has all but cancelled to be exactly zero. Infinite and
	// zero variances need that, since they magnify any trace that rounding leaves.
	Careful bool
}

// cancelled is the share of its terms below which a careful sum is zero.
const cancelled = 1e-11

// vector is the most words that a processor takes at once.
const vector = 8

func wholeVectors(n int) int { return (n + vector - 1) / vector * vector }

// Padded returns how far apart to put rows of that length: an odd number of vectors, so that
// each row starts one, and a column does not crowd into a few sets of the cache.
func Padded(cols int) int {
	if cols < 2*vector {
		return cols
	}
	return wholeVectors(cols) | vector
}

// NewArray returns memory with padded rows.
func (a Algebra) NewArray(rows, cols int) lanes.Array {
	return a.Builder.NewArray(rows, Padded(cols)).View(lanes.I(0), lanes.I(0), rows, cols)
}

// multiply takes a large y a panel at a time, which stays in the nearest cache while the rows of x pass.
func (a Algebra) multiply(dst, x, y lanes.Array) {
	const panel, cached = 2 * vector, 2048
	if top, whole := lanes.I(0), y.Cols/panel; a.Wide && x.Rows >= 4 && whole > 1 && y.Rows*y.Cols > cached {
		part := func(left lanes.Index, cols int) {
			a.multiply(dst.View(top, left, dst.Rows, cols), x, y.View(top, left, y.Rows, cols))
		}
		if a.For(whole, func(i lanes.Index) { part(i.Times(panel), panel) }); y.Cols%panel > 0 {
			part(lanes.I(whole*panel), y.Cols%panel)
		}
		return
	}
	a.Contract(dst, x.Cols, lanes.Sum, func(i, j, k lanes.Index, sum lanes.Value) lanes.Value { return a.MulAdd(x.At(i, k), y.At(k, j), sum) })
}

// Product returns x·y, with padded rows.
func (a Algebra) Product(x, y lanes.Array) lanes.Array {
	dst := a.NewArray(x.Rows, y.Cols)
	a.multiply(dst, x, y)
	return dst
}

// Clean returns a sum, or zero if it is less than a share of the size of its terms.
func (a Algebra) Clean(sum, size lanes.Value, share float64) lanes.Value {
	if a.Is(sum, 0) {
		return sum
	}
	return a.Select(lanes.IsLess(a.Abs(sum), a.Mul(size, a.Const(share))), a.Const(0), sum)
}

// Sizes returns |x|·|y|.
func (a Algebra) Sizes(x, y lanes.Array) lanes.Array {
	return a.Product(a.Magnitudes(x), a.Magnitudes(y))
}

// Magnitudes returns |m|.
func (a Algebra) Magnitudes(m lanes.Array) lanes.Array {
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

// Dots returns the product of each row with a vector.
func (a Algebra) Dots(rows, x lanes.Array) lanes.Array {
	if !a.Wide {
		return a.Times(rows, x.T()).T()
	}
	dots := a.NewArray(1, rows.Rows)
	a.For(rows.Rows, func(i lanes.Index) { // one at a time, so that vectors run along the rows
		term := func(k lanes.Index) lanes.Value { return a.Mul(rows.At(i, k), x.Get(k)) }
		sum := a.Over(x.Cols, lanes.Sum, term)
		if a.Careful {
			sum = a.Clean(sum, a.Over(x.Cols, lanes.Sum, func(k lanes.Index) lanes.Value { return a.Abs(term(k)) }), cancelled)
		}
		dots.Put(i, sum)
	})
	return dots
}

// ByColumns returns a matrix laid out as suits a product with its transpose.
func (a Algebra) ByColumns(m lanes.Array) lanes.Array {
	if !a.Wide {
		return m
	}
	return a.Map(m.Cols, m.Rows, m.T().At).T()
}

// Weighted returns each row times the weights, element by element.
func (a Algebra) Weighted(rows, weights lanes.Array) lanes.Array {
	return a.Map(rows.Rows, rows.Cols, func(i, j lanes.Index) lanes.Value { return a.Mul(rows.At(i, j), weights.Get(j)) })
}

// Finish makes an element of a result from that of a product.
type Finish func(i, j lanes.Index, product lanes.Value) lanes.Value

// Plain is the [Finish] that changes nothing.
func Plain(_, _ lanes.Index, product lanes.Value) lanes.Value { return product }

// Plus is the [Finish] that adds a matrix.
func (a Algebra) Plus(m lanes.Array) Finish {
	return func(i, j lanes.Index, product lanes.Value) lanes.Value { return a.Add(m.At(i, j), product) }
}

// Symmetric returns x·yᵀ, which must be symmetric in theory, as exactly so.
func (a Algebra) Symmetric(x, y lanes.Array) lanes.Array {
	result := a.NewArray(x.Rows, x.Rows)
	a.SetSymmetric(result, x, y, Plain)
	return result
}

// SetSymmetric makes dst from the upper half of x·yᵀ, and mirrors it. finish may read that element of dst.
func (a Algebra) SetSymmetric(dst, x, y lanes.Array, finish Finish) {
	const height = 4 // of a panel, whose rows share their loads of y
	n, left := x.Rows, lanes.I(0)
	for top := 0; top < n; top += height {
		panel := a.Times(x.View(lanes.I(top), left, min(height, n-top), x.Cols), y.View(lanes.I(top), left, n-top, y.Cols).T())
		for r := range panel.Rows {
			at, cols := lanes.I(top+r), n-top-r
			dst.View(at, at, 1, cols).Fill(func(_, j lanes.Index) lanes.Value {
				return finish(at, at.Plus(j), panel.At(lanes.I(r), j.Plus(lanes.I(r))))
			})
		}
	}
	a.Mirror(dst)
}

// Mirror copies the upper half of a matrix to the lower.
func (a Algebra) Mirror(m lanes.Array) {
	for i := 1; i < m.Rows; i++ {
		m.View(lanes.I(i), lanes.I(0), 1, i).Fill(m.T().Row(lanes.I(i)).At)
	}
}
