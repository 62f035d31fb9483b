package solve

// The backward differentiation formulas of orders k = 1 to 5, in the quasi-constant step form of Shampine and Reichelt (1997).
// D[j] is the j-th backward difference of the states, and γ[j] = 1 + 1/2 + … + 1/j. A step of length h predicts z = Σ D[j],
// and finds by Newton's method the correction d with
//
//	γ[k]·d + Σ γ[j]·D[j] = h·f(t + h, z + d)
//
// Its error is d/(k + 1). After k + 1 equal steps, the neighbouring differences give the errors of the orders k ± 1, and the
// order that allows the longest step is taken. Each lane has its own order, so sums run over all five under a mask.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
)

const highestOrder = 5

type bdf struct {
	system
	differences       stack // up to two beyond the order
	step, order, same word  // same counts the steps since either changed
}

func newBDF(s system, start, end value) method {
	const firstShare = 1e-6 // of the whole span
	h, z, rates := s.Mul(s.Sub(end, start), s.Const(firstShare)), s.initial(start), s.NewArray(s.rows, s.n)
	m := bdf{s, s.newStack(highestOrder + 2), newWord(s.builder, h), newWord(s.builder, s.Const(1)), newWord(s.builder, s.Const(0))}
	s.setRates(rates, start, z)
	m.differences.Fill(func(_, _ index) value { return s.Const(0) })
	m.difference(0).Fill(z.At)
	m.difference(1).Fill(func(i, j index) value { return s.Mul(h, rates.At(i, j)) })
	return m
}

func (m bdf) difference(k int) array { return m.differences.state(lanes.I(k)) }

// upTo returns x if k is at most the order, and else 0.
func (m bdf) upTo(order value, k int, x value) value {
	return m.Select(m.Below(order, float64(k)), m.Const(0), x)
}

// combine returns the elements of a sum of the differences, from the first with a weight.
func (m bdf) combine(weights [highestOrder + 1]value) func(i, j index) value {
	return func(i, j index) value {
		sum := m.Const(0)
		for k := highestOrder; k >= 0; k-- {
			sum = m.MulAdd(weights[k], m.difference(k).At(i, j), sum)
		}
		return sum
	}
}

func (m bdf) attempt(t, _ value) value {
	const mostShrinking = 0.2
	h, order := m.step.get(), m.order.get()
	var ones, gammas [highestOrder + 1]value
	gamma, last := 0.0, m.Const(0)
	for k := range ones {
		ones[k], gammas[k] = m.upTo(order, k, m.Const(1)), m.upTo(order, k, m.Const(gamma))
		gamma, last = gamma+1/float64(k+1), m.Max(last, gammas[k])
	}
	predicted, history := m.Map(m.rows, m.n, m.combine(ones)), m.Map(m.rows, m.n, m.combine(gammas))
	weights := m.Map(m.rows, m.n, func(i, j index) value { return m.Div(m.Const(1), m.tolerance(m.Abs(predicted.At(i, j)))) })
	size := func(at func(i, j index) value) value {
		return largest(m.builder, m.rows, m.n, func(i, j index) value { return m.Mul(at(i, j), weights.At(i, j)) })
	}
	d, converged := m.correct(m.Add(t, h), h, last, predicted, history, size)

	err := m.Select(converged, m.Div(size(d.At), m.Add(order, m.Const(1))), m.Const(math.Inf(1)))
	accepted := m.Below(err, 1)
	growth := newWord(m.builder, m.Max(m.Const(mostShrinking), m.growth(err, m.Add(order, m.Const(1)))))
	m.When(accepted, func() { growth.set(m.advance(d, err, size)) })
	m.When(lanes.Test{X: growth.get(), Compare: lanes.Unequal, Y: m.Const(1)}, func() { m.rescale(growth.get()) })
	return m.Select(accepted, m.Add(t, h), m.orStalled(t, m.step.get()))
}

// correct returns d, and whether Newton's method converged. The sensitivities share the state's matrix.
func (m bdf) correct(t, h, gamma value, predicted, history array, size func(func(i, j index) value) value) (array, lanes.Test) {
	const mostIterations, small = 5, 0.02 // of the tolerance
	d := m.Map(m.rows, m.n, func(_, _ index) value { return m.Const(0) })
	last := m.While(mostIterations, []value{m.Const(1)}, func(v []value) lanes.Test { return m.Above(v[0], small) }, func(_ index, v []value) {
		rates := m.NewArray(m.rows, m.n)
		slopes := m.setRates(rates, t, m.Map(m.rows, m.n, func(i, j index) value { return m.Add(predicted.At(i, j), d.At(i, j)) }))
		matrix := m.Map(m.n, m.n, func(i, j index) value {
			return m.MulSub(h, slopes.At(i, j), m.Select(lanes.IsEqual(m.Number(i), m.Number(j)), gamma, m.Const(0)))
		})
		rates.Fill(func(i, j index) value {
			return m.MulSub(gamma, d.At(i, j), m.Sub(m.Mul(h, rates.At(i, j)), history.At(i, j)))
		})
		change := linalg.Factorise(m.builder, matrix).Solve(rates.T()).T()
		d.Fill(func(i, j index) value { return m.Add(d.At(i, j), change.At(i, j)) })
		v[0] = size(change.At)
	})[0]
	return d, m.Below(last, small)
}

// advance takes a correction into the differences. It returns the growth of the step, and may change the order.
func (m bdf) advance(d array, err value, size func(func(i, j index) value) value) value {
	const mostGrowth = 10
	order, one := m.order.get(), m.Const(1)
	lower, higher := m.NewArray(m.rows, m.n), m.NewArray(m.rows, m.n) // the new differences k and k + 2
	higher.Fill(func(i, j index) value {
		sum, top, beyond := d.At(i, j), m.Const(0), m.Const(0)
		for k := highestOrder + 1; k >= 0; k-- {
			old := m.difference(k).At(i, j)
			sum = m.Add(sum, m.upTo(order, k, old))
			top, beyond = m.Select(m.Equals(order, float64(k)), sum, top), m.Select(m.Equals(order, float64(k-1)), old, beyond)
			m.difference(k).Set(i, j, sum)
		}
		lower.Set(i, j, top)
		return m.Sub(d.At(i, j), beyond)
	})

	same := m.Add(m.same.get(), one)
	m.same.set(same)
	growth := newWord(m.builder, one)
	m.When(lanes.IsLess(order, same), func() {
		power := m.Add(order, m.Const(2))
		down := m.upTo(order, 2, m.growth(m.Div(size(lower.At), order), order))
		up := m.Select(m.Below(order, highestOrder), m.growth(m.Div(size(higher.At), power), power), m.Const(0))
		kept := m.growth(err, m.Add(order, one))
		best := m.Max(kept, m.Max(down, up))
		m.order.set(m.Add(order, m.Select(lanes.IsEqual(best, kept), m.Const(0), m.Select(lanes.IsEqual(best, up), one, m.Const(-1)))))
		growth.set(m.Min(best, m.Const(mostGrowth)))
	})
	return growth.get()
}

// basis returns the weights of the differences in the state that lies so many steps back.
func (m bdf) basis(back value) (weights [highestOrder + 1]value) {
	w := m.Const(1)
	for k := range weights {
		weights[k] = m.upTo(m.order.get(), k, w)
		w = m.Mul(w, m.Mul(m.Sub(m.Const(float64(k)), back), m.Const(1/float64(k+1))))
	}
	return weights
}

// rescale multiplies the step, and makes the differences those of the same polynomial at the new spacing.
func (m bdf) rescale(growth value) {
	var table [highestOrder + 1][highestOrder + 1]value
	for back := range table {
		table[back] = m.basis(m.Mul(growth, m.Const(float64(back))))
	}
	for k := 1; k <= highestOrder; k++ {
		for back := highestOrder; back >= k; back-- {
			for l := range table[back] {
				table[back][l] = m.Sub(table[back-1][l], table[back][l])
			}
		}
		// A difference depends only on those of its own order and higher, which have not been replaced yet.
		weights := table[k]
		for l := range k {
			weights[l] = m.Const(0)
		}
		m.difference(k).Fill(m.combine(weights))
	}
	m.step.set(m.Mul(m.step.get(), growth))
	m.same.set(m.Const(0))
}

func (m bdf) interpolate(z array, time, t value) {
	z.Fill(m.combine(m.basis(m.Div(m.Sub(t, time), m.step.get()))))
}
