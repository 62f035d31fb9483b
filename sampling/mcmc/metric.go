package mcmc

import (
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// metric is a square root of a covariance: a point is that times its whitened form.
type metric struct {
	scales []float64
	root   *mat.TriDense // in place of the scales, if it is dense
}

func identity(dim int) metric { return metric{scales: slices.Repeat([]float64{1}, dim)} }

func (m metric) kind() Metric {
	if m.root != nil {
		return Dense
	}
	return Diagonal
}

func (m metric) transposed() []float64 { return mat.DenseCopyOf(m.root.T()).RawMatrix().Data }

// logVolume returns the log of the determinant.
func (m metric) logVolume() (sum float64) {
	for j, scale := range m.scales {
		if m.root != nil {
			scale = m.root.At(j, j)
		}
		sum += math.Log(scale)
	}
	return sum
}

// whiten and unwhiten change a point, and any gradient that follows it in the row.
func (m metric) whiten(row []float64) {
	m.divide(row[:len(m.scales)], blas.NoTrans)
	m.multiply(row[len(m.scales):], blas.Trans)
}

func (m metric) unwhiten(row []float64) {
	m.multiply(row[:len(m.scales)], blas.NoTrans)
	m.divide(row[len(m.scales):], blas.Trans)
}

func (m metric) multiply(x []float64, t blas.Transpose) {
	if m.root == nil || len(x) == 0 {
		floats.Mul(x, m.scales[:len(x)])
		return
	}
	blas64.Trmv(t, m.root.RawTriangular(), blas64.Vector{N: len(x), Data: x, Inc: 1})
}

func (m metric) divide(x []float64, t blas.Transpose) {
	if m.root == nil || len(x) == 0 {
		floats.Div(x, m.scales[:len(x)])
		return
	}
	blas64.Trsv(t, m.root.RawTriangular(), blas64.Vector{N: len(x), Data: x, Inc: 1})
}

// guess returns a first metric from the gradients at the starts, which are about the inverse variances.
func (r *run) guess() metric {
	m := identity(r.dim)
	for j := range m.scales {
		logs := 0.0
		for chain := range r.Chains {
			logs += math.Log1p(math.Abs(r.state(chain)[chainWords+r.dim+j]))
		}
		m.scales[j] = math.Exp(-logs / float64(2*r.Chains))
	}
	return m
}

// learn returns the metric that some chains' draws suggest. With gradients it is the
// geometric mean of the draws' covariance and the inverse of the gradients' (Seyboldt, 2022),
// which for a Gaussian is exact after a few draws, even from far out.
func (r *run) learn(seen history) metric {
	d, width := r.dim, r.dim+r.gradients
	rows, moves := seen.rows, r.centre(seen)
	squares, run := make([]float64, width), 512 // words of a row, which are read together
	parallel.Each((width+run-1)/run, func(i int) {
		sums := squares[i*run : min((i+1)*run, width)]
		for row := range slices.Chunk(rows, width) {
			for j, v := range row[i*run:][:len(sums)] {
				sums[j] += v * v
			}
		}
	})
	n, m := len(rows)/width, metric{scales: slices.Clone(r.metric.scales)}
	for j := range d {
		scale := math.Sqrt(squares[j] / float64(n))
		if r.gradients > 0 && squares[d+j] > 0 {
			scale = math.Sqrt(math.Sqrt(squares[j] / squares[d+j]))
		}
		if scale > 1e-100 && scale < 1e100 {
			m.scales[j] = scale
		}
	}
	const mostAutomatic = 200
	if r.Metric == Diagonal || r.Metric == Auto && (d == 1 || d > mostAutomatic || moves < 3*d) {
		return m
	}
	// Products of long vectors are quicker than those of many short ones.
	columns, factors := make([]float64, len(rows)), slices.Repeat([]float64{1}, width)
	m.whiten(factors)
	for j, factor := range factors {
		for i := range n {
			columns[j*n+i] = rows[i*width+j] * factor
		}
	}
	shape := r.shape(mat.NewDense(width, n, columns), moves)
	var root mat.Cholesky
	if !root.Factorize(shape) || r.Metric == Auto && !r.repays(shape, moves) {
		return m
	}
	m.root = mat.NewTriDense(d, mat.Lower, nil)
	root.LTo(m.root)
	for i, scale := range m.scales {
		floats.Scale(scale, m.root.RawTriangular().Data[i*d:][:d])
	}
	return m
}

// centre unwhitens the rows, and takes off the mean of their own chain, so that chains
// in different modes do not stretch the metric. It counts the rows that had moved.
func (r *run) centre(seen history) int {
	width := r.dim + r.gradients
	var all atomic.Int64
	parallel.Spans(seen.chains, len(seen.chain(0)), func(from, to int) {
		for i := from; i < to; i++ {
			chain := seen.chain(i)
			mean, last, moves := make([]float64, width), chain[0], int64(0)
			for row := range slices.Chunk(chain, width) {
				if floats.AddScaled(mean, float64(width)/float64(len(chain)), row); row[0] != last || r.Sampler == Gibbs {
					moves, last = moves+1, row[0]
				}
			}
			for row := range slices.Chunk(chain, width) {
				floats.Sub(row, mean)
				r.metric.unwhiten(row)
			}
			all.Add(moves)
		}
	})
	return int(all.Load())
}

// shape returns the covariance to use for draws, a column each, that are already scaled.
func (r *run) shape(draws *mat.Dense, moves int) *mat.SymDense {
	n, d := draws.RawMatrix().Cols, r.dim
	// Directions that few draws leave unexplored keep the diagonal's scale.
	ridge := 1e-9
	if r.gradients == 0 {
		ridge = math.Pow(float64(d*d)/float64(moves+d*d), 2)
	} else if moves < 2*d {
		ridge = 1e-2
	}
	scatter := func(from int) *mat.SymDense {
		var s mat.SymDense
		s.SymOuterK(1/float64(n), draws.Slice(from, from+d, 0, n))
		for j := range d {
			s.SetSym(j, j, s.At(j, j)*(1+ridge)+1e-200)
		}
		return &s
	}
	if r.gradients == 0 {
		return scatter(0)
	}
	// With the gradients' as L·Lᵀ, the mean is L⁻ᵀ·√(Lᵀ·points·L)·L⁻¹.
	var cholesky mat.Cholesky
	var l mat.TriDense
	var inner mat.Dense
	var eigen mat.EigenSym
	var mean mat.SymDense
	if !cholesky.Factorize(scatter(d)) {
		return scatter(0)
	}
	cholesky.LTo(&l)
	if inner.Product(l.T(), scatter(0), &l); !eigen.Factorize(mat.NewSymDense(d, inner.RawMatrix().Data), true) {
		return scatter(0)
	}
	eigen.VectorsTo(&inner)
	values := eigen.Values(nil)
	inner.Apply(func(_, j int, v float64) float64 { return v * math.Pow(max(values[j], 1e-16*values[d-1]), 0.25) }, &inner)
	blas64.Trsm(blas.Left, blas.Trans, 1, l.RawTriangular(), inner.RawMatrix())
	mean.SymOuterK(1, &inner)
	return &mean
}

// repays reports whether a dense metric saves more steps than it adds to the cost of each.
func (r *run) repays(shape *mat.SymDense, moves int) bool {
	var eigen mat.EigenSym
	if !eigen.Factorize(shape, false) {
		return false
	}
	values, d := eigen.Values(nil), float64(r.dim)
	saved, noise := math.Sqrt(values[r.dim-1]/values[0]), 1+2*math.Sqrt(d/float64(moves))
	return saved > 1.3*noise*(1+2*d*d/(float64(r.cost)+100*d))
}
