package hmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

// A Gaussian's sums have a column for each component. Its rows are the weight, the errors, and
// their squares or the lower triangle of their products. Errors are from the present means, so
// that the sums do not cancel. What is missing counts with its conditional distribution.

func (g Gaussian) sums(int) (rows, cols int) {
	n, dim := g.Means.Dims()
	return g.productRow(dim-1, dim-1) + 1, n
}

// productRow returns the row for the product of the errors i and j, where j is at most i.
func (g Gaussian) productRow(i, j int) int {
	if g.Covariances == nil {
		return 1 + g.shape(0).dim + i
	}
	return 1 + g.shape(0).dim + i*(i+1)/2 + j
}

// negligible is a weight that counts as none, since it may only be [faint], and its error huge.
const negligible = 1e-30

// shares returns the probability of each component, or zeros if nothing is observed.
func (g Gaussian) shares(p *program, y, posterior lanes.Array) lanes.Array {
	if n := g.perState(); g.Weights != nil {
		byComponent, byState := g.logs(p, y)
		p.For(p.states, func(state lanes.Index) {
			p.update(byComponent.View(first, state.Times(n), 1, n), func(_, _ lanes.Index, log lanes.Value) lanes.Value {
				return p.Mul(posterior.Get(state), p.Exp(p.Sub(log, finite(p.Builder, byState.Get(state)))))
			})
		})
		posterior = byComponent
	}
	some := p.Min(p.countSeen(y), p.Const(1))
	return p.Vector(posterior.Cols, func(c lanes.Index) lanes.Value {
		return p.Select(lanes.IsLess(posterior.Get(c), p.Const(negligible)), p.Const(0), p.Mul(some, posterior.Get(c)))
	})
}

func (g Gaussian) add(p *program, sums, posterior lanes.Array) {
	y, n := p.observation(), sums.Cols
	dim, weights, errorOf := y.Cols, g.shares(p, y, posterior), g.errors(p, y)
	rows := func(from, count int) lanes.Array { return sums.View(lanes.I(from), first, count, n) }
	errors := p.Map(dim, n, errorOf)
	g.atGaps(p, y, errorOf, true, func(c lanes.Index, given conditional) {
		p.For(dim, func(d lanes.Index) {
			errors.Set(d, c, p.Select(lanes.Missing(y.Get(d)), given.mean(d), errors.At(d, c)))
		})
		for i := range dim {
			p.update(sums.View(lanes.I(g.productRow(i, 0)), c, i+1, 1), func(j, _ lanes.Index, sum lanes.Value) lanes.Value {
				return p.MulAdd(weights.Get(c), given.covariance.At(lanes.I(i), j), sum)
			})
		}
	})
	weighted := p.Map(dim, n, func(d, c lanes.Index) lanes.Value { return p.Mul(weights.Get(c), errors.At(d, c)) })
	p.update(rows(0, 1), func(_, c lanes.Index, sum lanes.Value) lanes.Value { return p.Add(sum, weights.Get(c)) })
	p.update(rows(1, dim), func(d, c lanes.Index, sum lanes.Value) lanes.Value { return p.Add(sum, weighted.At(d, c)) })
	if g.Covariances == nil {
		variances := g.param(p, 1, dim, func(g Gaussian, c int) []float64 { return g.Variances.RawRowView(c) })
		p.update(rows(g.productRow(0, 0), dim), func(d, c lanes.Index, sum lanes.Value) lanes.Value {
			return p.Select(lanes.Missing(y.Get(d)), p.MulAdd(weights.Get(c), variances(c).Get(d), sum), p.MulAdd(weighted.At(d, c), errors.At(d, c), sum))
		})
		return
	}
	for i := range dim {
		p.update(rows(g.productRow(i, 0), i+1), func(j, c lanes.Index, sum lanes.Value) lanes.Value {
			return p.MulAdd(weighted.At(lanes.I(i), c), errors.At(j, c), sum)
		})
	}
}

func (g Gaussian) maximise(s *statistics, columns []column) Emission {
	n, dim := g.Means.Dims()
	next, sums := Gaussian{Means: mat.DenseCopyOf(g.Means)}, s.emission
	if g.Variances != nil {
		next.Variances = mat.DenseCopyOf(g.Variances)
	}
	next.Covariances = slices.Clone(g.Covariances)
	for c, weight := range sums.RawRowView(0) {
		if !(weight > unvisited) {
			if g.Weights == nil {
				s.kept(c, neverSeen)
			}
			continue
		}
		averages := mat.Col(nil, c, sums)
		floats.Scale(1/weight, averages)
		shift := averages[1:][:dim]
		floats.Add(next.Means.RawRowView(c), shift)
		covariance := func(i, j int, _ float64) float64 {
			return averages[g.productRow(max(i, j), min(i, j))] - shift[i]*shift[j]
		}
		floors, raised := make([]float64, dim), 0
		for d := range floors {
			floors[d] = columns[d].floor(next.Means.At(c, d), averages[g.productRow(d, d)], covariance(d, d, 0))
		}
		if g.Variances != nil {
			for d, floor := range floors {
				if covariance(d, d, 0) < floor {
					raised++
				}
				next.Variances.Set(c, d, max(covariance(d, d, 0), floor))
			}
		} else {
			next.Covariances[c] = new(mat.Dense)
			next.Covariances[c].Apply(covariance, g.Covariances[c])
			raised = raise(next.Covariances[c], floors)
		}
		if raised > 0 {
			s.collapsed = max(s.collapsed, raised)
			s.warn(advice.Warnf(ssm.Degenerate, "state %s collapsed on tied or collinear values: its variance is held at a floor, on which the log-likelihood depends", s.model.Name(c/g.perState())))
		}
	}
	if g.Weights != nil {
		next.Weights = s.normalise(mat.NewDense(n/g.perState(), g.perState(), sums.RawRowView(0)), g.Weights, neverSeen)
	}
	return next
}
