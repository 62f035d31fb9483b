package kalman

import "github.com/mote/mote/kernels/lanes"

// operator is a system matrix to multiply by. A companion, block or banded one lists its
// elements that are not zero, since a loop over a dense array cannot skip the others.
type operator struct {
	rows, cols int
	sparse     bool
	entries    []entry     // if it is sparse
	dense      lanes.Array // otherwise
}

type entry struct {
	row, col int
	value    lanes.Value
}

func (o operator) transposed() operator {
	t := operator{rows: o.cols, cols: o.rows, sparse: o.sparse, dense: o.dense.T()}
	for _, e := range o.entries {
		t.entries = append(t.entries, entry{e.col, e.row, e.value})
	}
	return t
}

// mapped returns the operator whose elements are a function of those of o. The function keeps zeros.
func (a algebra) mapped(o operator, f func(lanes.Value) lanes.Value) operator {
	result := operator{rows: o.rows, cols: o.cols, sparse: o.sparse}
	for _, e := range o.entries {
		result.entries = append(result.entries, entry{e.row, e.col, f(e.value)})
	}
	if !o.sparse {
		result.dense = a.matrixOf(o.rows, o.cols, func(i, j lanes.Index) lanes.Value { return f(o.dense.At(i, j)) })
	}
	return result
}

// apply returns o·x.
func (a algebra) apply(o operator, x lanes.Array) lanes.Array {
	if !o.sparse {
		return a.product(o.dense, x)
	}
	dst := a.newMatrix(o.rows, x.Cols)
	a.setApplied(dst, o, x, plain)
	return dst
}

// setApplied makes dst from o·x.
func (a algebra) setApplied(dst lanes.Array, o operator, x lanes.Array, f finish) {
	if !o.sparse {
		a.setProduct(dst, o.dense, x)
		dst.Fill(func(i, j lanes.Index) lanes.Value { return f(i, j, dst.At(i, j)) })
		return
	}
	byRow := make([][]entry, o.rows)
	for _, e := range o.entries {
		byRow[e.row] = append(byRow[e.row], e)
	}
	a.Across(x.Cols, func(j lanes.Index) {
		for i, entries := range byRow {
			sum, size := a.Const(0), a.Const(0)
			for _, e := range entries {
				v := x.At(lanes.I(e.col), j)
				sum = a.MulAdd(e.value, v, sum)
				if a.careful {
					size = a.MulAdd(a.Abs(e.value), a.Abs(v), size)
				}
			}
			if a.careful && len(entries) > 1 {
				sum = a.clean(sum, size, cancelled)
			}
			dst.Set(lanes.I(i), j, f(lanes.I(i), j, sum))
		}
	})
}

// setCongruent makes dst from o·P·oᵀ, given half = o·P for a symmetric P.
func (a algebra) setCongruent(dst lanes.Array, o operator, half lanes.Array, f finish) {
	const small = 8 // rows; such a matrix lies in registers, where its mirrored half need not be computed at all
	if !o.sparse {
		a.setSymmetric(dst, half, o.dense, f)
		return
	}
	a.setApplied(dst, o, half.T(), f)
	if o.rows <= small {
		a.mirror(dst)
	}
}

// termSizes returns the variances of o·x + noise, if all of those were independent.
// That is the size of the terms that go into the true variances.
func (a algebra) termSizes(o operator, variances, noise lanes.Array) lanes.Array {
	sizes := a.NewArray(1, o.rows)
	if o.sparse {
		squares := a.mapped(o, func(v lanes.Value) lanes.Value { return a.Mul(v, v) })
		a.setApplied(sizes.T(), squares, variances.T(), a.plus(noise.T()))
		return sizes
	}
	a.Contract(sizes, o.cols, lanes.Sum, func(_, i, k lanes.Index, sum lanes.Value) lanes.Value {
		return a.MulAdd(a.Mul(o.dense.At(i, k), o.dense.At(i, k)), variances.Get(k), sum)
	})
	a.addTo(sizes, noise)
	return sizes
}
