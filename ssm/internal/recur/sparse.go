package recur

import "github.com/mote/mote/kernels/lanes"

// Map is a matrix to multiply by, whose zeros may be known. Loops cannot fold them away.
type Map struct {
	lanes.Array
	nonzero [][]int // the columns in each row; nil if it is not worth knowing them
}

// NewMap finds the zeros that all the models have in a parameter.
func (a Algebra) NewMap(m lanes.Array) Map {
	const mostWrittenOut = 4096
	nonzero, count := make([][]int, m.Rows), 0
	for i := range nonzero {
		for k := range m.Cols {
			if !a.Is(m.At(lanes.I(i), lanes.I(k)), 0) {
				nonzero[i], count = append(nonzero[i], k), count+1
			}
		}
		if count > min(m.Rows*m.Cols/3, mostWrittenOut) {
			return Map{Array: m}
		}
	}
	return Map{m, nonzero}
}

// Sparse reports whether a product with m skips its zeros.
func (m Map) Sparse() bool { return m.nonzero != nil }

// Apply returns m·x.
func (a Algebra) Apply(m Map, x lanes.Array) lanes.Array {
	if m.nonzero == nil {
		return a.Times(m.Array, x)
	}
	dst := a.NewArray(m.Rows, x.Cols)
	a.SetApplied(dst, m, x, Plain)
	return dst
}

// SizesApplied returns |m|·sizes.
func (a Algebra) SizesApplied(m Map, sizes lanes.Array) lanes.Array {
	a.Careful = false
	return a.Apply(Map{a.Magnitudes(m.Array), m.nonzero}, sizes)
}

// SetApplied makes dst from m·x.
func (a Algebra) SetApplied(dst lanes.Array, m Map, x lanes.Array, finish Finish) {
	switch {
	case m.nonzero != nil:
		a.Across(x.Cols, func(j lanes.Index) {
			for i, columns := range m.nonzero {
				sum, size := a.Const(0), a.Const(0)
				for _, k := range columns {
					weight, v := m.At(lanes.I(i), lanes.I(k)), x.At(lanes.I(k), j)
					if sum = a.MulAdd(weight, v, sum); a.Careful {
						size = a.MulAdd(a.Abs(weight), a.Abs(v), size)
					}
				}
				if a.Careful && len(columns) > 1 {
					sum = a.Clean(sum, size, cancelled)
				}
				dst.Set(lanes.I(i), j, finish(lanes.I(i), j, sum))
			}
		})
	case x.Cols == 1: // as a row, so that vectors can run along it
		product := a.Times(x.T(), m.T())
		dst.T().Fill(func(j, i lanes.Index) lanes.Value { return finish(i, j, product.Get(i)) })
	default:
		product := a.Times(m.Array, x)
		dst.Fill(func(i, j lanes.Index) lanes.Value { return finish(i, j, product.At(i, j)) })
	}
}

// SetMapped sets dst to x·mᵀ + noise, where x is m times a covariance.
func (a Algebra) SetMapped(dst, x lanes.Array, m Map, noise lanes.Array) {
	if m.nonzero == nil {
		a.SetSymmetric(dst, x, m.Array, a.Plus(noise.T()))
	} else {
		a.SetApplied(dst.T(), m, x.T(), a.Plus(noise))
	}
}

// Terms returns the variances of m·x + noise, if all of those were independent: the size
// of the terms that go into the true ones.
func (a Algebra) Terms(m Map, variances, noise lanes.Array) lanes.Array {
	term := func(i, k lanes.Index, sum lanes.Value) lanes.Value {
		return a.MulAdd(a.Mul(m.At(i, k), m.At(i, k)), variances.Get(k), sum)
	}
	sums := a.NewArray(1, m.Rows)
	if m.nonzero == nil {
		a.Contract(sums, m.Cols, lanes.Sum, func(_, i, k lanes.Index, sum lanes.Value) lanes.Value { return term(i, k, sum) })
	}
	for i, columns := range m.nonzero {
		sum := a.Const(0)
		for _, k := range columns {
			sum = term(lanes.I(i), lanes.I(k), sum)
		}
		sums.Put(lanes.I(i), sum)
	}
	return a.Vector(m.Rows, func(i lanes.Index) lanes.Value { return a.Add(sums.Get(i), noise.Get(i)) })
}
