package kalman

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
)

// With constant matrices and no change in which values are missing, P often converges to a steady state (D&K §4.3.4).
// Once a step of the covariance form has changed it by no more than rounding, the later ones reuse what that step found.

// smallModel is the most states and observed values for which a step costs so little that it is never worth leaving out.
const smallModel = 16

// steadyWithin is the share of its deviations by which a steady covariance still changes: some units in the last place.
const steadyWithin = 4e-15

// maySettle reports whether it pays to look for a steady state, which makes each full step about a quarter dearer.
// That needs long runs of steps with the same values missing.
func (d Data) maySettle(s sizes) bool {
	const shortestRun = 100 // on average; P takes some dozens of steps to converge again after a gap
	varying := d.varying()
	if s.states+s.obsDim <= smallModel || varying[partT] || varying[partZ] || varying[partQ] || varying[partH] {
		return false
	}
	sameGap := func(a, b float64) bool { return math.IsNaN(a) == math.IsNaN(b) }
	most := int64(d.Steps()/shortestRun - d.Count()) // changes
	var changes atomic.Int64
	parallel.Spans(d.Steps()-1, 4*d.Dim, func(from, to int) {
		if changes.Load() > most {
			return
		}
		var own int64
		for t := from; t < to; t++ {
			if !slices.EqualFunc(d.Values[t*d.Dim:][:d.Dim], d.Values[(t+1)*d.Dim:][:d.Dim], sameGap) {
				own++
			}
		}
		changes.Add(own)
	})
	return changes.Load() <= most
}

// kept returns a matrix that holds its values through the steps that are left out.
func (p *program) kept(rows, cols int) lanes.Array {
	if !p.settles {
		return p.newMatrix(rows, cols)
	}
	return p.state("", rows, cols, nil)
}

// untilSteady calls advance, which takes the covariance through a step, unless that would only repeat the last step.
func (p *program) untilSteady(s step, covariance lanes.Array, advance func()) {
	if !p.settles {
		advance()
		return
	}
	n := p.states
	gaps, steady, earlier := p.kept(1, p.obsDim), p.kept(1, 1), p.kept(n, n)
	if p.task == forecastTask { // It goes on from the state of a filter, so it has the same fields.
		advance()
		return
	}
	gap := func(_, j lanes.Index) lanes.Value { return p.Flag(s.missing(j)) }
	changed := p.Over(p.obsDim, lanes.Largest, func(j lanes.Index) lanes.Value { return p.Abs(p.Sub(gap(first, j), gaps.Get(j))) })
	gaps.Fill(gap)
	p.When(p.Below(p.Sub(steady.Get(first), changed), 1), func() {
		variances := p.diagonal(covariance)
		advance()
		margins := p.Vector(n, func(j lanes.Index) lanes.Value { return p.Sqrt(p.Mul(p.Abs(variances.Get(j)), p.Const(steadyWithin))) })
		moved := func(i, j lanes.Index, from lanes.Value) lanes.Value {
			return p.Flag(lanes.IsLess(p.Mul(margins.Get(i), margins.Get(j)), p.Abs(p.Sub(covariance.At(i, j), from))))
		}
		// The variances are cheap to compare. Only once they rest is all of P compared, with that of the last such step.
		moving := p.Over(n, lanes.Largest, func(j lanes.Index) lanes.Value { return moved(j, j, variances.Get(j)) })
		steady.Put(first, p.Sub(p.Const(1), moving))
		p.When(p.Equals(moving, 0), func() {
			p.For(n, func(i lanes.Index) {
				inRow := p.Over(n, lanes.Largest, func(j lanes.Index) lanes.Value { return moved(i, j, earlier.At(i, j)) })
				steady.Put(first, p.unless(p.Above(inRow, 0), steady.Get(first)))
			})
			earlier.Fill(covariance.At)
		})
	})
}
