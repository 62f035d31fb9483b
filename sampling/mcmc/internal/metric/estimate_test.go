package metric

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// The draws are not of the Gaussian at all, but their gradients are its own.
func TestAGaussianIsEstimatedExactlyFromAFewGradients(t *testing.T) {
	covariance := mat.NewDense(3, 3, []float64{4, 1.9, 0, 1.9, 1, 0.01, 0, 0.01, 0.25})
	random, w := rand.New(rand.NewPCG(1, 2)), Window{Metric: Identity(3), Chains: 2, Width: 6}
	for range 12 {
		x := []float64{100 + random.Float64(), 7 * random.Float64(), random.Float64()}
		var slope mat.VecDense
		if err := slope.SolveVec(covariance, mat.NewVecDense(3, x)); err != nil {
			t.Fatal(err)
		}
		slope.ScaleVec(-1, &slope)
		w.Rows = append(append(w.Rows, x...), slope.RawVector().Data...)
	}
	m := w.Estimate(math.Inf(1))
	var got mat.Dense
	got.Mul(m.Cholesky, m.Cholesky.T())
	if !mat.EqualApprox(&got, covariance, 1e-4) {
		t.Errorf("got %v", mat.Formatted(&got))
	}
}
