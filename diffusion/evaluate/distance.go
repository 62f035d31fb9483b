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

	"github.com/mote/mote/internal/numeric"
)

// Reference is the features of real images, a row for each, to measure others against.
type Reference struct {
	features *mat.Dense
	weights  []float64 // nil if they are equal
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
	// KernelError is the standard error of Kernel over the choice of the measured images. It is NaN for two.
	KernelError float64
}

// NewReference keeps the features.
func NewReference(ctx context.Context, features *mat.Dense) (*Reference, error) {
	return NewWeightedReference(ctx, features, nil)
}

// NewWeightedReference is [NewReference] with a weight on each image, as [MixWeights] gives.
func NewWeightedReference(ctx context.Context, features *mat.Dense, weights []float64) (*Reference, error) {
	if weights != nil {
		if n, _ := features.Dims(); len(weights) != n || !(floats.Min(weights) >= 0) {
			return nil, fmt.Errorf("the reference needs %d weights, none negative", n)
		}
		// Scaled to add up to Kish's effective size, they give an unbiased covariance.
		weights = floats.ScaleTo(make([]float64, len(weights)), floats.Sum(weights)/floats.Dot(weights, weights), weights)
	}
	mean, covariance, err := moments(features, weights)
	if err != nil {
		return nil, err
	}
	r := &Reference{features: features, weights: weights, mean: mean, trace: covariance.Trace(), root: new(mat.Dense)}
	r.within = meanKernel(ctx, features, weights)
	roots, err := rootEigenvalues(covariance, r.root)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	r.root.Mul(r.root, mat.NewDiagDense(len(roots), roots))
	return r, nil
}

// Distances measures features against the reference.
func (r *Reference) Distances(ctx context.Context, features *mat.Dense) (Distances, error) {
	mean, covariance, err := moments(features, nil)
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
	kernel, kernelError := r.kernelDistance(ctx, features)
	return Distances{
		Frechet: max(square(floats.Distance(mean, r.mean, 2))+r.trace+covariance.Trace()-2*floats.Sum(roots), 0),
		Kernel:  kernel, KernelError: kernelError,
	}, cmp.Or(err, ctx.Err())
}

// weightOf returns an image's weight, which is 1 if there are none.
func weightOf(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

func moments(features *mat.Dense, weights []float64) (mean []float64, covariance *mat.SymDense, err error) {
	n, d := features.Dims()
	total := float64(n)
	if weights != nil {
		total = floats.Sum(weights)
	}
	if !(total > 1) {
		return nil, nil, errors.New("a distance needs at least 2 images on each side")
	}
	mean, covariance = make([]float64, d), new(mat.SymDense)
	for i := range n {
		floats.AddScaled(mean, weightOf(weights, i)/total, features.RawRowView(i))
	}
	if sum := floats.Sum(mean); numeric.NotFinite(sum) {
		return nil, nil, errors.New("a feature is not finite")
	}
	stat.CovarianceMatrix(covariance, features, weights)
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
