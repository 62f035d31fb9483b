package evaluate

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/internal/parallel"
)

// The kernel distance of Bińkowski et al. (2018), from images x to a reference r, is
//
//	mean k(r, r') + mean k(x, x') − 2 mean k(x, r), where k(x, y) = (x·y/d + 1)³
//
// and no image is paired with itself.

// kernelsOf returns k between x and each of the first rows of others.
func kernelsOf(x []float64, others *mat.Dense, rows int) []float64 {
	first, k := others.RawMatrix(), make([]float64, rows)
	first.Rows = rows
	blas64.Gemv(blas.NoTrans, 1/float64(len(x)), first, blas64.Vector{N: len(x), Inc: 1, Data: x}, 0, blas64.Vector{N: rows, Inc: 1, Data: k})
	for j, product := range k {
		k[j] = (product + 1) * (product + 1) * (product + 1)
	}
	return k
}

// meanKernel averages over all pairs of different rows. A pair has the product of its rows' weights.
func meanKernel(ctx context.Context, features *mat.Dense, weights []float64) float64 {
	n, _ := features.Dims()
	sums, pairs := make([]float64, n), make([]float64, n)
	parallel.Each(n, func(i int) {
		if ctx.Err() != nil {
			return
		}
		for j, k := range kernelsOf(features.RawRowView(i), features, i) {
			weight := weightOf(weights, i) * weightOf(weights, j)
			sums[i] += weight * k
			pairs[i] += weight
		}
	})
	return floats.Sum(sums) / floats.Sum(pairs)
}

// kernelDistance also returns the jackknife's standard error, which is NaN for two images.
func (r *Reference) kernelDistance(ctx context.Context, features *mat.Dense) (distance, standardError float64) {
	rows, _ := features.Dims()
	references, _ := r.features.Dims()
	n := float64(rows)
	own, across := make([]float64, rows), make([]float64, rows) // each image's mean kernel with its own set, and with the reference
	parallel.Each(rows, func(i int) {
		if ctx.Err() != nil {
			return
		}
		x := features.RawRowView(i)
		k := kernelsOf(x, features, rows)
		k[i] = 0
		own[i] = floats.Sum(k) / (n - 1)
		across[i] = stat.Mean(kernelsOf(x, r.features, references), r.weights)
	})
	without := make([]float64, rows) // the distance without each image, but for a constant
	for i := range without {
		without[i] = 2*across[i]/(n-1) - 2*own[i]/(n-2)
	}
	return r.within + stat.Mean(own, nil) - 2*stat.Mean(across, nil), math.Sqrt((n - 1) * stat.PopVariance(without, nil))
}

// Tied reports whether two kernel distances are within two standard errors of each other, so that they rank nothing.
func (d Distances) Tied(other Distances) bool {
	return !(math.Abs(d.Kernel-other.Kernel) > 2*math.Hypot(d.KernelError, other.KernelError))
}
