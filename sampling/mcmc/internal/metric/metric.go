// Package metric holds a sampler's mass matrix M, and estimates it from the draws of warm-up.
//
// M is kept as a square root L of the inverse mass matrix, M⁻¹ = L·Lᵀ, which should be near the posterior's covariance.
// A sampler with unit mass in the whitened coordinates z = L⁻¹·x is the same as one with the mass M in x (Neal, 2011,
// section 4.1). So the kernels move in z, where the gradient is Lᵀ·∇, and know nothing else of M.
package metric

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Metric is L.
type Metric struct {
	Scales   []float64     // its diagonal, unless it is dense
	Cholesky *mat.TriDense // nil unless it is dense
}

// Identity returns the unit metric.
func Identity(dim int) Metric { return Metric{Scales: slices.Repeat([]float64{1}, dim)} }

// Dense reports whether the metric has correlations.
func (m Metric) Dense() bool { return m.Cholesky != nil }

// Matrix returns L, even if it is diagonal.
func (m Metric) Matrix() mat.Matrix {
	if m.Dense() {
		return m.Cholesky
	}
	return mat.NewDiagDense(len(m.Scales), m.Scales)
}

// Placeholder returns a metric with no 0 or 1 that a program could fold in, so that any other can take its place there.
func Placeholder(dim int, dense bool) Metric {
	m := Metric{Scales: slices.Repeat([]float64{2}, dim)}
	if dense {
		m.Cholesky = mat.NewTriDense(dim, mat.Lower, slices.Repeat([]float64{2}, dim*dim))
	}
	return m
}

// pivot returns an element of L's diagonal: the scale of a coordinate, given those before it.
func (m Metric) pivot(j int) float64 {
	if m.Dense() {
		return m.Cholesky.At(j, j)
	}
	return m.Scales[j]
}

// LogDet returns the log of L's determinant.
func (m Metric) LogDet() (sum float64) {
	for j := range m.Scales {
		sum += math.Log(m.pivot(j))
	}
	return sum
}

// Near reports whether no scale of one metric is twice the other's.
func (m Metric) Near(other Metric) bool {
	for j := range m.Scales {
		if math.Abs(math.Log(m.pivot(j)/other.pivot(j))) > math.Ln2 {
			return false
		}
	}
	return true
}

// Whiten changes a position, and any gradient that follows it in the row, from x to z.
func (m Metric) Whiten(row []float64) {
	m.apply(row[:len(m.Scales)], floats.Div, blas64.Trsv, blas.NoTrans)
	m.apply(row[len(m.Scales):], floats.Mul, blas64.Trmv, blas.Trans)
}

// Unwhiten is the inverse of [Metric.Whiten].
func (m Metric) Unwhiten(row []float64) {
	m.apply(row[:len(m.Scales)], floats.Mul, blas64.Trmv, blas.NoTrans)
	m.apply(row[len(m.Scales):], floats.Div, blas64.Trsv, blas.Trans)
}

type triangularOperation func(blas.Transpose, blas64.Triangular, blas64.Vector)

func (m Metric) apply(x []float64, diagonal func(x, scales []float64), dense triangularOperation, t blas.Transpose) {
	if m.Dense() && len(x) > 0 {
		dense(t, m.Cholesky.RawTriangular(), blas64.Vector{N: len(x), Data: x, Inc: 1})
	} else {
		diagonal(x, m.Scales[:len(x)])
	}
}
