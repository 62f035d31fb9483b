package kalman

import "github.com/mote/mote/kernels/lanes"

// algebra records operations on matrices in a lane program.
type algebra struct {
	*lanes.Builder
	// careful takes a sum that has all but cancelled to be exactly zero: see singular.go.
	careful bool
}

var first = lanes.I(0)

// cacheLine is the words in one.
const cacheLine = 8

// rowStride returns how far apart to put rows of that length: an odd number of cache lines, so that
// each row starts one, and a column does not crowd into a few sets of the cache.
func rowStride(cols int) int {
	if cols < 2*cacheLine {
		return cols
	}
	return ((cols+cacheLine-1)/cacheLine | 1) * cacheLine
}

func block(a lanes.Array, top, left, rows, cols int) lanes.Array {
	return a.View(lanes.I(top), lanes.I(left), rows, cols)
}

func rowsOf(a lanes.Array, top, rows int) lanes.Array { return block(a, top, 0, rows, a.Cols) }

func columnsOf(a lanes.Array, left, cols int) lanes.Array { return block(a, 0, left, a.Rows, cols) }

// element gives the elements of a matrix.
type element = func(i, j lanes.Index) lanes.Value

func (a algebra) newMatrix(rows, cols int) lanes.Array {
	return columnsOf(a.NewArray(rows, rowStride(cols)), 0, cols)
}

func (a algebra) matrixOf(rows, cols int, f element) lanes.Array {
	m := a.newMatrix(rows, cols)
	m.Fill(f)
	return m
}

// copyOf lays a matrix out row by row, which is how the right factor of a product is read.
func (a algebra) copyOf(m lanes.Array) lanes.Array { return a.matrixOf(m.Rows, m.Cols, m.At) }

func (a algebra) zero(_, _ lanes.Index) lanes.Value { return a.Const(0) }

// unless returns zero where the test holds.
func (a algebra) unless(t lanes.Test, v lanes.Value) lanes.Value { return a.Select(t, a.Const(0), v) }

func (a algebra) diagonal(m lanes.Array) lanes.Array {
	return a.Vector(m.Rows, func(i lanes.Index) lanes.Value { return m.At(i, i) })
}

func (a algebra) magnitudes(m lanes.Array) lanes.Array {
	return a.matrixOf(m.Rows, m.Cols, func(i, j lanes.Index) lanes.Value { return a.Abs(m.At(i, j)) })
}

// scaleColumns returns m·diag(weights).
func (a algebra) scaleColumns(m, weights lanes.Array) lanes.Array {
	return a.matrixOf(m.Rows, m.Cols, func(i, j lanes.Index) lanes.Value { return a.Mul(m.At(i, j), weights.Get(j)) })
}

// scaleRows returns diag(weights)·m.
func (a algebra) scaleRows(weights, m lanes.Array) lanes.Array {
	return a.matrixOf(m.Rows, m.Cols, func(i, j lanes.Index) lanes.Value { return a.Mul(m.At(i, j), weights.Get(i)) })
}

func (a algebra) addTo(dst, m lanes.Array) {
	dst.Fill(func(i, j lanes.Index) lanes.Value { return a.Add(dst.At(i, j), m.At(i, j)) })
}

func (a algebra) subtractFrom(dst, m lanes.Array) {
	dst.Fill(func(i, j lanes.Index) lanes.Value { return a.Sub(dst.At(i, j), m.At(i, j)) })
}

// clean returns a sum, or zero if it is less than a share of the size of its terms.
func (a algebra) clean(sum, size lanes.Value, share float64) lanes.Value {
	if a.Is(sum, 0) {
		return sum
	}
	return a.unless(lanes.IsLess(a.Abs(sum), a.Mul(size, a.Const(share))), sum)
}

// multiply sets dst to x·y. It takes a large y a panel at a time, which stays in the nearest cache while the rows of x pass.
func (a algebra) multiply(dst, x, y lanes.Array) {
	const panel, cached = 2 * cacheLine, 2048
	panels := y.Cols / panel
	if x.Rows < 4 || panels < 2 || y.Rows*y.Cols <= cached {
		a.Contract(dst, x.Cols, lanes.Sum, func(i, j, k lanes.Index, sum lanes.Value) lanes.Value {
			return a.MulAdd(x.At(i, k), y.At(k, j), sum)
		})
		return
	}
	part := func(left lanes.Index, cols int) {
		a.multiply(dst.View(first, left, dst.Rows, cols), x, y.View(first, left, y.Rows, cols))
	}
	a.For(panels, func(i lanes.Index) { part(i.Times(panel), panel) })
	if rest := y.Cols % panel; rest > 0 {
		part(lanes.I(panels*panel), rest)
	}
}

// product returns x·y.
func (a algebra) product(x, y lanes.Array) lanes.Array {
	dst := a.newMatrix(x.Rows, y.Cols)
	a.setProduct(dst, x, y)
	return dst
}

// setProduct is [algebra.multiply] with careful sums, if the algebra has those.
func (a algebra) setProduct(dst, x, y lanes.Array) {
	a.multiply(dst, x, y)
	if a.careful {
		sizes := algebra{Builder: a.Builder}.product(a.magnitudes(x), a.magnitudes(y))
		dst.Fill(func(i, j lanes.Index) lanes.Value { return a.clean(dst.At(i, j), sizes.At(i, j), cancelled) })
	}
}

// dot returns the product of two rows.
func (a algebra) dot(x, y lanes.Array) lanes.Value { return a.product(x, y.T()).Get(first) }

// finish makes an element of a result from that of a product.
type finish func(i, j lanes.Index, product lanes.Value) lanes.Value

func plain(_, _ lanes.Index, product lanes.Value) lanes.Value { return product }

// plus adds the product to a matrix.
func (a algebra) plus(m lanes.Array) finish {
	return func(i, j lanes.Index, product lanes.Value) lanes.Value { return a.Add(m.At(i, j), product) }
}

// takenFrom subtracts the product from a matrix.
func (a algebra) takenFrom(m lanes.Array) finish {
	return func(i, j lanes.Index, product lanes.Value) lanes.Value { return a.Sub(m.At(i, j), product) }
}

// setSymmetric makes dst from the upper half of x·yᵀ, and mirrors it. f may read that element of dst.
func (a algebra) setSymmetric(dst, x, y lanes.Array, f finish) {
	const height = 4 // of a panel, whose rows share their loads of y
	n := x.Rows
	room := a.newMatrix(height, n)
	for top := 0; top < n; top += height {
		panel := block(room, 0, 0, min(height, n-top), n-top)
		a.setProduct(panel, rowsOf(x, top, panel.Rows), rowsOf(y, top, n-top).T())
		for r := range panel.Rows {
			at := lanes.I(top + r)
			dst.View(at, at, 1, n-top-r).Fill(func(_, j lanes.Index) lanes.Value {
				return f(at, at.Plus(j), panel.At(lanes.I(r), j.Plus(lanes.I(r))))
			})
		}
	}
	a.mirror(dst)
}

// mirror copies the upper half of a matrix to the lower.
func (a algebra) mirror(m lanes.Array) {
	for i := 1; i < m.Rows; i++ {
		block(m, i, 0, 1, i).Fill(m.T().Row(lanes.I(i)).At)
	}
}

// spreadOf returns as much as is wanted of a covariance that is made from x·yᵀ: nothing, a row of variances, or all of it.
func (a algebra) spreadOf(spread Spread, x, y lanes.Array, f finish) (result lanes.Array) {
	switch spread {
	case Variances:
		result = a.NewArray(1, x.Rows)
		a.For(x.Rows, func(i lanes.Index) { result.Put(i, f(i, i, a.dot(x.Row(i), y.Row(i)))) })
	case Covariances:
		result = a.newMatrix(x.Rows, x.Rows)
		a.setSymmetric(result, x, y, f)
	}
	return result
}

// variancesIn returns the variances of a spread, as a function of their place.
func variancesIn(spread lanes.Array) element {
	if spread.Rows == 1 {
		return spread.At
	}
	return func(_, j lanes.Index) lanes.Value { return spread.At(j, j) }
}

// solveLower replaces x by L⁻¹·x. Only the part of the unit lower triangular L below its diagonal is read.
func (a algebra) solveLower(l, x lanes.Array) {
	for i := 1; i < x.Rows; i++ {
		a.subtractFrom(rowsOf(x, i, 1), a.product(block(l, i, 0, 1, i), rowsOf(x, 0, i)))
	}
}

// solveLowerTransposed replaces x by L⁻ᵀ·x.
func (a algebra) solveLowerTransposed(l, x lanes.Array) {
	for i := x.Rows - 2; i >= 0; i-- {
		later := x.Rows - i - 1
		a.subtractFrom(rowsOf(x, i, 1), a.product(block(l, i+1, i, later, 1).T(), rowsOf(x, i+1, later)))
	}
}
