package hmm

import (
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// A step that is partly missing has its own factor of a covariance Σ. Let M be the diagonal matrix that is 1 for the elements
// that are seen, and e the residuals. Then with the Cholesky factor L·Lᵀ = M·Σ·M + I - M, z = L⁻¹·M·e and B = L⁻¹·M·Σ:
//
//	log density = -½ zᵀz - Σ log(√(2π)·Lᵢᵢ), over what is seen
//	E(e | seen) = Bᵀz      Cov(e | seen) = Σ - BᵀB

// hasGaps reports whether some step is partly missing.
func hasGaps(data datasets.Series) bool {
	var found atomic.Bool
	parallel.Spans(data.Steps(), data.Dim, func(from, to int) {
		for row := range slices.Chunk(data.Values[from*data.Dim:to*data.Dim], data.Dim) {
			if floats.HasNaN(row) && slices.ContainsFunc(row, func(v float64) bool { return !math.IsNaN(v) }) {
				found.Store(true)
				return
			}
		}
	})
	return found.Load()
}

func (p *program) countSeen(y lanes.Array) lanes.Value {
	return p.Over(y.Cols, lanes.Sum, func(d lanes.Index) lanes.Value { return p.ifSeen(y.Get(d), p.Const(1)) })
}

// conditional is a component at such a step.
type conditional struct {
	y, sigma, seenRows, l, z lanes.Array // seenRows is M·Σ
}

// atGaps runs use for each component, at the steps that are partly missing.
func (g Gaussian) atGaps(p *program, y lanes.Array, e func(d, c lanes.Index) lanes.Value, use func(lanes.Index, conditional)) {
	if !p.gaps {
		return
	}
	dim, seen := y.Cols, p.countSeen(y)
	sigma := g.param(p, dim, dim, func(g Gaussian, c int) []float64 { return recur.Flat(g.Covariances[c]) })
	p.When(p.Above(p.Mul(seen, p.Sub(p.Const(float64(dim)), seen)), 0), func() {
		p.For(g.shape(0).size, func(c lanes.Index) {
			seenRows := p.Map(dim, dim, func(i, j lanes.Index) lanes.Value { return p.ifSeen(y.Get(i), sigma(c).At(i, j)) })
			l := p.Cholesky(p.Map(dim, dim, func(i, j lanes.Index) lanes.Value {
				return p.Select(lanes.IsNaN(y.Get(j)), p.Flag(lanes.IsEqual(p.Number(i), p.Number(j))), seenRows.At(i, j))
			}))
			z := p.SolveLower(l, p.Map(dim, 1, func(d, _ lanes.Index) lanes.Value { return e(d, c) }))
			use(c, conditional{y, sigma(c), seenRows, l, z.T()})
		})
	})
}

func (c conditional) logDensity(p *program) lanes.Value {
	return p.Neg(p.Over(c.y.Cols, lanes.Sum, func(d lanes.Index) lanes.Value {
		logScale := p.Log(p.Mul(p.Const(math.Sqrt(2*math.Pi)), c.l.At(d, d)))
		return p.ifSeen(c.y.Get(d), p.MulAdd(p.Mul(p.Const(0.5), c.z.Get(d)), c.z.Get(d), logScale))
	}))
}

// fillIn sets the missing elements of a row of residuals to their means, and returns the lower triangle of their covariance.
func (c conditional) fillIn(p *program, residuals lanes.Array) (covariance lanes.Array) {
	dim, zero := c.y.Cols, func(_, _ lanes.Index) lanes.Value { return p.Const(0) }
	covariance, bT := p.Map(dim, dim, zero), p.Map(dim, dim, zero)
	p.For(dim, func(i lanes.Index) {
		p.When(lanes.IsNaN(c.y.Get(i)), func() {
			column := p.SolveLower(c.l, c.seenRows.T().Row(i).T())
			bT.Row(i).Fill(column.T().At)
			residuals.Put(i, p.Product(c.z, column).Get(first))
			explained := p.Product(bT, column).T()
			covariance.Row(i).Fill(func(_, j lanes.Index) lanes.Value {
				return p.Select(lanes.IsNaN(c.y.Get(j)), p.Sub(c.sigma.At(i, j), explained.Get(j)), p.Const(0))
			})
		})
	})
	return covariance
}
