package evaluate

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func matrix(rows ...[]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func between(t *testing.T, a, b *mat.Dense) Distances {
	return must(must(NewReference(t.Context(), a)).Distances(t.Context(), b))
}

func normals(n, d int, mean, sd float64, random *rand.Rand) *mat.Dense {
	m := mat.NewDense(n, d, nil)
	m.Apply(func(int, int, float64) float64 { return mean + sd*random.NormFloat64() }, m)
	return m
}

func TestDistancesMatchSciPy(t *testing.T) {
	var cases []struct {
		A, B [][]float64
		Distances
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/distances.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for _, c := range cases {
		for _, got := range []Distances{between(t, matrix(c.A...), matrix(c.B...)), between(t, matrix(c.B...), matrix(c.A...))} {
			near(t, "the Fréchet distance", got.Frechet, c.Frechet, 1e-10*c.Frechet)
			near(t, "the kernel distance", got.Kernel, c.Kernel, 1e-10*c.Kernel)
		}
	}
}

// Scaling a set by s and moving its mean by m takes it |m|² + (s-1)²·trace away, even if
// there are fewer images than features.
func TestFrechetOfAScaledSet(t *testing.T) {
	for _, n := range []int{2, 5, 200} {
		a, b := normals(n, 16, 0, 1, rand.New(rand.NewPCG(1, 2))), new(mat.Dense)
		mean, covariance, _ := moments(a, nil)
		b.Apply(func(_, j int, v float64) float64 { return mean[j] + 0.5 + 3*(v-mean[j]) }, a)
		near(t, "the distance", between(t, a, b).Frechet, 16*0.25+4*covariance.Trace(), 1e-5)
		near(t, "the distance to itself", between(t, a, a).Frechet, 0, 1e-5)
	}
}

// In one dimension the kernel distance is 3·Δ₁² + 3·Δ₂² + Δ₃², for the gaps between raw moments.
func TestKernelIsUnbiased(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ mean, sd float64 }{{0, 1}, {0.8, 0.5}} {
		var values []float64
		for range 3000 {
			values = append(values, between(t, normals(30, 1, 0, 1, random), normals(20, 1, c.mean, c.sd, random)).Kernel)
		}
		m, v, got := c.mean, c.sd*c.sd, estimate(values)
		near(t, "the mean distance", got.Mean, 3*m*m+3*square(m*m+v-1)+square(m*m*m+3*m*v), 4*got.StandardError)
	}
}

func TestUnusableFeatures(t *testing.T) {
	r := must(NewReference(t.Context(), matrix([]float64{1}, []float64{2})))
	for text, features := range map[string]*mat.Dense{
		"at least 2": matrix([]float64{1}), "not finite": matrix([]float64{1}, []float64{math.NaN()}), "2 features": mat.NewDense(2, 2, nil),
	} {
		_, err := r.Distances(t.Context(), features)
		wantError(t, err, text)
	}
}
