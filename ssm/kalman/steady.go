package kalman

import "github.com/mote/mote/kernels/lanes"

// While the gaps do not change, covariances often settle. A step of the textbook that changes
// them by no more than its rounding is not taken again until the gaps do.

// rounding is the share of a covariance's deviations by which a step may change it, and be taken to repeat.
const rounding = 4e-15

// kept returns memory for what a step finds, which holds it through the steps that are left out.
// A small model leaves none out: it gains more from having its numbers in registers.
func (p *program) kept(rows, cols int) lanes.Array {
	if p.small() || cols == 0 {
		return p.NewArray(rows, cols)
	}
	return p.padded(rows, cols, func(int) []float64 { return make([]float64, rows*cols) })
}

// untilSteady takes a step, which sets the filtered covariance, unless it would repeat the last.
func (p *program) untilSteady(y, filtered lanes.Array, step func()) {
	if p.small() {
		step()
		return
	}
	// calm is 1 after a step that left the variances as they were, and 2 if it left the whole matrix so.
	n, gaps, calm := p.states, p.kept(1, p.seen), p.kept(1, 1)
	if p.task == forecast {
		step()
		return
	}
	gap := func(j lanes.Index) lanes.Value { return p.Flag(lanes.Missing(y.Get(j))) }
	changed := p.Over(p.seen, lanes.Largest, func(j lanes.Index) lanes.Value { return p.Abs(p.Sub(gap(j), gaps.Get(j))) })
	gaps.Fill(func(_, j lanes.Index) lanes.Value { return gap(j) })
	p.When(p.Below(p.Sub(calm.Get(first), changed), 2), func() {
		wasCalm, before, variances := calm.Get(first), p.NewArray(n, n), p.diagonal(filtered)
		p.When(p.Above(wasCalm, 0), func() { before.Fill(filtered.At) })
		step()
		deviations := p.Vector(n, func(j lanes.Index) lanes.Value { return p.Sqrt(p.Mul(filtered.At(j, j), p.Const(rounding))) })
		moved := func(i, j lanes.Index, from lanes.Value) lanes.Value {
			return p.Flag(lanes.IsLess(p.Mul(deviations.Get(i), deviations.Get(j)), p.Abs(p.Sub(filtered.At(i, j), from))))
		}
		isCalm := p.Sub(p.Const(1), p.Over(n, lanes.Largest, func(j lanes.Index) lanes.Value { return moved(j, j, variances.Get(j)) }))
		calm.Put(first, isCalm)
		p.When(p.Above(p.Mul(wasCalm, isCalm), 0), func() {
			calm.Put(first, p.Const(2))
			p.For(n, func(i lanes.Index) {
				some := p.Over(n, lanes.Largest, func(j lanes.Index) lanes.Value { return moved(i, j, before.At(i, j)) })
				calm.Put(first, p.Min(calm.Get(first), p.Sub(p.Const(2), some)))
			})
		})
	})
}
