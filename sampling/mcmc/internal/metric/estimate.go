package metric

// With C the covariance of a window's draws and G that of their gradients, the inverse mass matrix is the geometric
// mean of C and G⁻¹, which solves M⁻¹·G·M⁻¹ = C. That is nutpie's estimate (Seyboldt, 2022). For a Gaussian it is exact
// after a few draws, even from far out, where Stan's M⁻¹ = C needs hundreds. A sampler without gradients has only C.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// Window is some draws of some chains, in the whitened coordinates of a metric.
type Window struct {
	Metric
	Chains, Width int
	Rows          []float64 // [chain][draw][Width]: a position, and then its gradient if there is one
}

// Chain returns one chain's rows.
func (w Window) Chain(i int) []float64 {
	words := len(w.Rows) / w.Chains
	return w.Rows[i*words:][:words]
}

// Estimate returns the metric that a window suggests, and spoils its rows. cost is about the instructions
// of an evaluation: the metric is dense where that saves time. 0 rules a dense one out, and +∞ demands it.
func (w Window) Estimate(cost float64) Metric {
	d, distinct := len(w.Scales), w.centre()
	m, forced := w.diagonal(distinct), math.IsInf(cost, 1)
	if !mayBeDense(cost, d) || !forced && distinct < 3*d {
		return m
	}
	for row := range slices.Chunk(w.Rows, w.Width) {
		m.Whiten(row)
	}
	covariance := w.covariance(distinct)
	var cholesky mat.Cholesky
	if !cholesky.Factorize(covariance) || !forced && !repays(covariance, distinct, cost) {
		return m
	}
	m.Cholesky = mat.NewTriDense(d, mat.Lower, nil)
	cholesky.LTo(m.Cholesky)
	for i, scale := range m.Scales {
		floats.Scale(scale, m.Cholesky.RawTriangular().Data[i*d:][:d])
	}
	return m
}

func mayBeDense(cost float64, d int) bool {
	const maxAutomatic = 200 // Beyond this, a dense estimate needs more draws and time than warm-up has.
	return math.IsInf(cost, 1) || cost > 0 && d > 1 && d <= maxAutomatic
}

// Slowdown returns how many times as long a step takes with a dense metric. That has two products more,
// and the sampler itself takes about 100 instructions for a coordinate.
func Slowdown(cost float64, d int) float64 { return 1 + 2*float64(d*d)/(cost+100*float64(d)) }

// centre unwhitens the rows, and takes off the mean of their own chain, so that chains in different
// modes do not stretch the metric. It counts the rows that are not a rejection's repeat.
func (w Window) centre() (distinct int) {
	counts := make([]float64, w.Chains)
	parallel.Spans(w.Chains, len(w.Chain(0)), func(from, to int) {
		for i := from; i < to; i++ {
			chain := w.Chain(i)
			mean, last := make([]float64, w.Width), chain[:w.Width]
			for row := range slices.Chunk(chain, w.Width) {
				floats.AddScaled(mean, float64(w.Width)/float64(len(chain)), row)
				if !slices.Equal(row, last) {
					counts[i]++
				}
				last = row
			}
			for row := range slices.Chunk(chain, w.Width) {
				floats.Sub(row, mean)
				w.Unwhiten(row)
			}
		}
	})
	return int(floats.Sum(counts))
}

// diagonal estimates the scales from centred rows. A coordinate that never moved, or overflowed, keeps its old one.
func (w Window) diagonal(distinct int) Metric {
	// Without gradients, a few moves may by chance be tiny in one coordinate, which would then hardly move again.
	// So the old scales count as much as ten moves.
	weight := 1.0
	if w.Width == len(w.Scales) {
		weight = float64(distinct) / float64(distinct+10)
	}
	squares := make([]float64, w.Width)
	for row := range slices.Chunk(w.Rows, w.Width) {
		for j, v := range row {
			squares[j] += v * v
		}
	}
	d, m := len(w.Scales), Metric{Scales: slices.Clone(w.Scales)}
	for j := range d {
		variance := squares[j] / float64(len(w.Rows)/w.Width)
		if w.Width > d && squares[d+j] > 0 {
			variance = math.Sqrt(squares[j] / squares[d+j])
		}
		if variance > 1e-200 && variance < 1e200 {
			m.Scales[j] *= math.Pow(math.Sqrt(variance)/m.Scales[j], weight)
		}
	}
	return m
}

// covariance estimates M⁻¹ from centred rows.
func (w Window) covariance(distinct int) *mat.SymDense {
	// A ridge lets the directions that few draws leave unexplored keep the diagonal's scale. With
	// gradients, twice as many draws as coordinates are enough, and without them it takes about the square.
	d, n, ridge := len(w.Scales), len(w.Rows)/w.Width, 1e-9
	if w.Width == d {
		ridge = math.Pow(float64(d*d)/float64(distinct+d*d), 2)
	} else if distinct < 2*d {
		ridge = 1e-2
	}
	// Products of long vectors are quicker than those of many short ones.
	columns, scatters := mat.DenseCopyOf(mat.NewDense(n, w.Width, w.Rows).T()), make([]mat.SymDense, w.Width/d)
	parallel.Each(len(scatters), func(i int) {
		s := &scatters[i]
		s.SymOuterK(1/float64(n), columns.Slice(i*d, (i+1)*d, 0, n))
		for j := range d {
			s.SetSym(j, j, s.At(j, j)*(1+ridge)+1e-200)
		}
	})
	if len(scatters) == 1 {
		return &scatters[0]
	}
	return geometricMean(&scatters[0], &scatters[1])
}

// geometricMean returns that of C and G⁻¹, or C if G is singular. With G = K·Kᵀ, it is K⁻ᵀ·√(Kᵀ·C·K)·K⁻¹.
func geometricMean(c, g *mat.SymDense) *mat.SymDense {
	var cholesky mat.Cholesky
	if !cholesky.Factorize(g) {
		return c
	}
	var k mat.TriDense
	var inner mat.Dense
	var eigen mat.EigenSym
	cholesky.LTo(&k)
	inner.Product(k.T(), c, &k)
	if !eigen.Factorize(mat.NewSymDense(c.SymmetricDim(), inner.RawMatrix().Data), true) {
		return c
	}
	eigen.VectorsTo(&inner)
	values := eigen.Values(nil)
	least := 1e-16 * floats.Max(values) // A smaller eigenvalue is rounding.
	inner.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(math.Sqrt(max(values[j], least))) }, &inner)
	blas64.Trsm(blas.Left, blas.Trans, 1, k.RawTriangular(), inner.RawMatrix())
	var mean mat.SymDense
	mean.SymOuterK(1, &inner)
	return &mean
}

// repays reports whether a dense metric saves more steps than it adds to the cost of each.
func repays(covariance *mat.SymDense, distinct int, cost float64) bool {
	var eigen mat.EigenSym
	if !eigen.Factorize(covariance, false) {
		return false
	}
	values, d := eigen.Values(nil), float64(covariance.SymmetricDim())
	// A trajectory takes as many steps as the widest scale is times the narrowest. Sampling
	// error alone spreads the scales, up to the edges of the Marchenko-Pastur law.
	saved, noise := math.Sqrt(floats.Max(values)/floats.Min(values)), 1+2*math.Sqrt(d/float64(distinct))
	const margin = 1.3 // A near tie goes to the diagonal, whose estimate is the steadier.
	return saved > margin*noise*Slowdown(cost, len(values))
}
