package hmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

// Baum-Welch for Gaussians (section IV.A). With a component's weight γ at each step, and the residual e = y - mean:
//
//	shift = Σ γ·e / Σ γ      mean ← mean + shift      covariance ← Σ γ·e·eᵀ / Σ γ - shift·shiftᵀ
//
// Residuals keep the sums from cancelling. What is missing counts with its conditional distribution. The statistics
// have a column for each component, whose rows are Σ γ, Σ γ·e, and the diagonal or the lower triangle of Σ γ·e·eᵀ.

func (g Gaussian) statistics(int) (rows, cols int) {
	n, dim := g.Means.Dims()
	return g.productRow(dim-1, dim-1) + 1, n
}

// productRow returns the row for the product of the residuals i and j, where j is at most i.
func (g Gaussian) productRow(i, j int) int {
	if g.Covariances == nil {
		return 1 + g.shape(0).dim + i
	}
	return 1 + g.shape(0).dim + i*(i+1)/2 + j
}

// responsibilities returns the probability of each component, or zeros if nothing is observed.
func (g Gaussian) responsibilities(p *program, y, posterior lanes.Array) lanes.Array {
	const negligible = 1e-30 // since it may only be faint, and its residual huge
	if g.Weights != nil {
		byComponent, byState := g.logs(p, y)
		p.For(p.states, func(state lanes.Index) {
			own := byComponent.View(first, state.Times(g.perState()), 1, g.perState())
			own.Fill(func(_, c lanes.Index) lanes.Value {
				return p.Mul(posterior.Get(state), p.Exp(p.Sub(own.Get(c), p.Finite(byState.Get(state)))))
			})
		})
		posterior = byComponent
	}
	observed := p.Min(p.countSeen(y), p.Const(1))
	return p.Vector(posterior.Cols, func(c lanes.Index) lanes.Value {
		return p.Select(p.Below(posterior.Get(c), negligible), p.Const(0), p.Mul(observed, posterior.Get(c)))
	})
}

func (g Gaussian) eStep(p *program, sums, posterior lanes.Array) {
	y := p.observation()
	dim, n := y.Cols, sums.Cols
	rows := func(from, count int) lanes.Array { return sums.View(lanes.I(from), first, count, n) }
	gamma, residuals := g.responsibilities(p, y, posterior), g.residuals(p, y)
	e := p.Map(dim, n, residuals)
	g.atGaps(p, y, residuals, func(c lanes.Index, given conditional) {
		covariance := given.fillIn(p, e.T().Row(c))
		for i := range dim {
			p.addProducts(sums.View(lanes.I(g.productRow(i, 0)), c, i+1, 1), func(j, _ lanes.Index) (_, _ lanes.Value) {
				return gamma.Get(c), covariance.At(lanes.I(i), j)
			})
		}
	})
	weighted := p.Map(dim, n, func(d, c lanes.Index) lanes.Value { return p.Mul(gamma.Get(c), e.At(d, c)) })
	p.addProducts(rows(0, 1), func(_, c lanes.Index) (_, _ lanes.Value) { return gamma.Get(c), p.Const(1) })
	p.addProducts(rows(1, dim), func(d, c lanes.Index) (_, _ lanes.Value) { return weighted.At(d, c), p.Const(1) })
	if g.Covariances == nil {
		variances := g.param(p, 1, dim, Gaussian.diagonal)
		p.addProducts(rows(g.productRow(0, 0), dim), func(d, c lanes.Index) (_, _ lanes.Value) {
			return gamma.Get(c), p.Select(lanes.IsNaN(y.Get(d)), variances(c).Get(d), p.Mul(e.At(d, c), e.At(d, c)))
		})
		return
	}
	for i := range dim {
		p.addProducts(rows(g.productRow(i, 0), i+1), func(j, c lanes.Index) (_, _ lanes.Value) {
			return weighted.At(lanes.I(i), c), e.At(j, c)
		})
	}
}

func (g Gaussian) mStep(s *statistics) Emission {
	const collapsed = "collapsed on tied or collinear values: its variance is held at a floor, on which the log-likelihood depends"
	next := Gaussian{Means: mat.DenseCopyOf(g.Means), Covariances: slices.Clone(g.Covariances)}
	if g.Variances != nil {
		next.Variances = mat.DenseCopyOf(g.Variances)
	}
	weights := s.emission.RawRowView(0)
	for c, weight := range weights {
		if !(weight > unvisited) {
			if g.Weights == nil {
				s.warn(ssm.Unobserved, c, neverSeen)
			}
			continue
		}
		averages := mat.Col(nil, c, s.emission)
		floats.Scale(1/weight, averages)
		if raised := next.reestimate(c, averages, s.columns); raised > 0 {
			s.collapsed = max(s.collapsed, raised)
			s.warn(ssm.Degenerate, c/g.perState(), collapsed)
		}
	}
	if g.Weights != nil {
		next.Weights = s.normalise(mat.NewDense(len(weights)/g.perState(), g.perState(), weights), g.Weights, neverSeen)
	}
	return next
}

// reestimate sets a component from its statistics over their weight. It returns in how many directions it is at its floor.
func (g Gaussian) reestimate(c int, averages []float64, columns []column) (raised int) {
	shift, floors := averages[1:][:len(columns)], make([]float64, len(columns))
	floats.Add(g.Means.RawRowView(c), shift)
	covariance := func(i, j int, _ float64) float64 {
		return averages[g.productRow(max(i, j), min(i, j))] - shift[i]*shift[j]
	}
	for d := range floors {
		floors[d] = columns[d].floor(g.Means.At(c, d), averages[g.productRow(d, d)], covariance(d, d, 0))
	}
	if g.Covariances != nil {
		g.Covariances[c] = mat.NewDense(len(floors), len(floors), nil)
		g.Covariances[c].Apply(covariance, g.Covariances[c])
		return raise(g.Covariances[c], floors)
	}
	for d, floor := range floors {
		g.Variances.Set(c, d, max(covariance(d, d, 0), floor))
		if covariance(d, d, 0) < floor {
			raised++
		}
	}
	return raised
}
