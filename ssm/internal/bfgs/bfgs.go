// Package bfgs minimises many functions at once, in lockstep, so that their values can be lanes of one job.
//
// Each round asks for every unfinished run's cost and gradient at one point. Now and then a run asks instead for the
// gradient a short way along each coordinate, which gives the curvature there. That is the problem's own scale: it starts
// the inverse Hessian, weighs the gradient in the test of convergence, and tells a saddle from a minimum.
// So the units of a coordinate do not matter.
//
// The constants suit a cost that is minus a log-likelihood, in which 1 is a telling difference.
package bfgs

import (
	"context"
	"slices"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm"
)

// Cost sets costs[i], and row i of gradients, to those of problems[i] at row i of points. A cost that is
// not finite marks a point to avoid. Points come in the order of their runs.
type Cost func(ctx context.Context, problems []int, points, costs, gradients []float64) error

// Run is one descent.
type Run struct {
	Problem    int
	X          []float64 // the start, which moves to the minimum
	Iterations int       // the most
	// Tolerance is the fall in cost that may still be predicted at a minimum.
	Tolerance float64
	// Rounding is about how wrong a cost may be, beyond its last digit.
	Rounding float64
	// Known, if set, is the cost of a minimum that has been found before. A run that comes
	// within [Negligible] of it, and has no more than that to gain, need not finish.
	Known *float64

	Cost  float64   // at X; +∞ if the start has none
	Trace []float64 // gets the cost of the start, and after each iteration
	Stop  ssm.Stop
}

// Minimizer keeps its memory from one call to the next.
type Minimizer struct {
	Cost Cost
	// Logarithmic has an element for each coordinate. It is true for one that acts through an
	// exponential, along which steps must be short.
	Logarithmic []bool
	// Unbounded, if set, reports whether a run is on its way down a hole that has no bottom.
	// It is asked of runs that stall or take long, from many goroutines.
	Unbounded func(r *Run) bool
	// Progress, if set, is called after each round.
	Progress func()

	descents                       []descent
	problems, firsts               []int // by point; and by run, its first point
	work, points, costs, gradients []float64
}

// Words returns about how much memory a run takes in that many dimensions.
func Words(dim int) int { return 3*dim*dim + (vectors+3)*dim + 32 }

// Minimize takes every run to its stop. A run's result does not depend on the others.
func (m *Minimizer) Minimize(ctx context.Context, runs []Run) error {
	dim := len(m.Logarithmic)
	if err := memory.Check("the fit", 8*int64(len(runs))*int64(Words(dim))); err != nil {
		return err
	}
	words := dim * (dim + vectors)
	m.work, m.descents = lists.Resized(m.work, len(runs)*words), lists.Resized(m.descents, len(runs))
	going := make([]*descent, len(runs))
	for i := range runs {
		m.descents[i] = newDescent(&runs[i], m.Logarithmic, m.work[i*words:][:words])
		going[i] = &m.descents[i]
	}
	for round := 1; len(going) > 0; round++ {
		if err := m.evaluate(ctx, going, dim); err != nil {
			return err
		}
		parallel.Spans(len(going), 10*(dim+2)*(dim+2), func(from, to int) {
			for i := from; i < to; i++ {
				first, next := m.firsts[i], m.firsts[i+1]
				going[i].advance(m.costs[first:next], m.gradients[first*dim:next*dim])
				m.watch(going[i].Run, round)
			}
		})
		going = slices.DeleteFunc(going, func(d *descent) bool { return d.Stop != "" })
		if m.Progress != nil {
			m.Progress()
		}
	}
	return nil
}

// evaluate finds the costs and gradients at all the points that the runs ask for.
func (m *Minimizer) evaluate(ctx context.Context, going []*descent, dim int) error {
	m.problems, m.points, m.firsts = m.problems[:0], m.points[:0], append(m.firsts[:0], 0)
	for _, d := range going {
		m.problems, m.points = d.ask(m.problems, m.points)
		m.firsts = append(m.firsts, len(m.problems))
	}
	m.costs, m.gradients = lists.Resized(m.costs, len(m.problems)), lists.Resized(m.gradients, len(m.problems)*dim)
	return m.Cost(ctx, m.problems, m.points, m.costs, m.gradients)
}

// watch ends a run that has no minimum to find.
func (m *Minimizer) watch(r *Run, round int) {
	const patience = 64 // rounds; most runs have ended by then
	suspect := r.Stop == ssm.Stalled || r.Stop == ssm.Capped || r.Stop == "" && round%patience == 0
	if suspect && m.Unbounded != nil && numeric.Finite(r.Cost) && m.Unbounded(r) {
		r.Stop = ssm.Unbounded
	}
}
