package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Reference is the features of real images, a row for each, to measure others against.
type Reference struct {
	features *mat.Dense
	mean     []float64
	trace    float64    // of the covariance
	root     *mat.Dense // times its own transpose, the covariance
	within   float64    // the mean kernel of two different images
}

// Distances are from one set of features to another. Both are 0 in the limit for equal distributions.
type Distances struct {
	// Frechet is the squared 2-Wasserstein distance between normals fitted to the sets
	// (Heusel et al., 2017). Its bias grows as the sets shrink.
	Frechet float64
	// Kernel is the squared maximum mean discrepancy under (x·y/d + 1)³ (Bińkowski et al., 2018).
	// It is unbiased, so it can be negative.
	Kernel float64
}

// NewReference keeps the features.
func NewReference(ctx context.Context, features *mat.Dense) (*Reference, error) {
	mean, covariance, err := moments(features)
	if err != nil {
		return nil, err
	}
	r := &Reference{features: features, mean: mean, trace: covariance.Trace(), root: new(mat.Dense), within: meanKernel(ctx, features, nil)}
	roots, err := rootEigenvalues(covariance, r.root)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	r.root.Mul(r.root, mat.NewDiagDense(len(roots), roots))
	return r, nil
}

// Distances measures features against the reference.
func (r *Reference) Distances(ctx context.Context, features *mat.Dense) (Distances, error) {
	mean, covariance, err := moments(features)
	if err != nil {
		return Distances{}, err
	}
	if len(mean) != len(r.mean) {
		return Distances{}, fmt.Errorf("there are %d features, and the reference has %d", len(mean), len(r.mean))
	}
	// This has the eigenvalues of the covariances' product, and is symmetric, so singular ones are safe.
	var product mat.Dense
	product.Product(r.root.T(), covariance, r.root)
	roots, err := rootEigenvalues(mat.NewSymDense(len(mean), product.RawMatrix().Data), new(mat.Dense))
	return Distances{
		Frechet: max(square(floats.Distance(mean, r.mean, 2))+r.trace+covariance.Trace()-2*floats.Sum(roots), 0),
		Kernel:  r.within + meanKernel(ctx, features, nil) - 2*meanKernel(ctx, features, r.features),
	}, cmp.Or(err, ctx.Err())
}

func moments(features *mat.Dense) (mean []float64, covariance *mat.SymDense, err error) {
	n, d := features.Dims()
	if n < 2 {
		return nil, nil, errors.New("a distance needs at least 2 images on each side")
	}
	mean, covariance = make([]float64, d), new(mat.SymDense)
	for i := range n {
		floats.AddScaled(mean, 1/float64(n), features.RawRowView(i))
	}
	if sum := floats.Sum(mean); sum-sum != 0 {
		return nil, nil, errors.New("a feature is not finite")
	}
	stat.CovarianceMatrix(covariance, features, nil)
	return mean, covariance, nil
}

// rootEigenvalues returns the square roots of a semidefinite matrix's eigenvalues, and fills vectors.
func rootEigenvalues(m *mat.SymDense, vectors *mat.Dense) ([]float64, error) {
	var eigen mat.EigenSym
	if !eigen.Factorize(m, true) {
		return nil, errors.New("the features' covariance has no eigenvalues")
	}
	eigen.VectorsTo(vectors)
	roots := eigen.Values(nil)
	for i, value := range roots {
		roots[i] = math.Sqrt(max(value, 0))
	}
	return roots, nil
}

// meanKernel averages over all pairs of a row of a and one of b or, if b is nil, another of a.
func meanKernel(ctx context.Context, a, b *mat.Dense) float64 {
	n, d := a.Dims()
	var sum, pairs float64
	for i := 0; i < n && ctx.Err() == nil; i++ {
		others, count := a, i
		if b != nil {
			others, count = b, b.RawMatrix().Rows
		}
		row := a.RawRowView(i)
		for j := range count {
			k := floats.Dot(row, others.RawRowView(j))/float64(d) + 1
			sum += k * k * k
		}
		pairs += float64(count)
	}
	return sum / pairs
}
