package dist

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/mote/mote/kernels/lanes"
)

func part(a lanes.Array, first, n int) Vector {
	return VectorOf(a.View(lanes.I(0), lanes.I(first), 1, n))
}

func TestCategorical(t *testing.T) {
	chances := []float64{0, 0.25, 0, 0.5, 0.125, 0.125, 0}
	us, categories := []float64{0, 0.25, 0.26, 0.8, 1, 2, nan}, []float64{2, 2, 4, 5, 6, nan, nan}
	xs, logs := []float64{0, 1, 2, 2.5, 4, 8, nan}, []float64{-inf, -inf, math.Log(0.25), -inf, math.Log(0.5), -inf, nan}
	d := must(NewCategorical(chances))
	wantAll(t, "quantiles", must(d.Quantiles(t.Context(), host, us)), categories, 0)
	wantAll(t, "log-densities", must(d.LogDensities(t.Context(), host, xs)), logs, 1e-15)
	checkCounts(t, "draws", must(d.Sample(t.Context(), host, 1, 100_000)).Float64s(), d.LogDensities)

	quantile := stepper(8, func(b *lanes.Builder, in lanes.Array) {
		b.Write(1, b.Scalar(CategoricalQuantile(b, in.Get(lanes.I(0)), part(in, 1, 7))))
	})
	logDensity := differentiated(8, func(b *lanes.Builder, in lanes.Array) value {
		return CategoricalLogDensity(b, in.Get(lanes.I(0)), part(in, 1, 7))
	})
	for i := range us {
		wantAll(t, us[i], quantile(slices.Concat(us[i:i+1], chances)...)[0], categories[i:i+1], 0)
		wantAll(t, xs[i], logDensity(slices.Concat(xs[i:i+1], chances)...), logs[i:i+1], 1e-15)
	}
	wantAll(t, "gradient", logDensity(slices.Concat([]float64{2}, chances)...)[1:], []float64{0, 0, 4, 0, 0, 0, 0, 0}, 0)
	wantAll(t, "too much", logDensity(2, 0.5, 0.6, 0, 0, 0, 0, 0), []float64{-inf}, 0)
	wantAll(t, "negative", logDensity(2, -0.5, 1.5, 0, 0, 0, 0, 0), []float64{-inf}, 0)

	rows := differentiated(7, func(b *lanes.Builder, in lanes.Array) value {
		all, seen := CategoricalLogDensities(b, VectorOf(in)), calc{Builder: b}.Table(1, 3, []float64{3, 1, 3})
		return b.Sum(3, func(i lanes.Index) value { return all.Get(b.Indirect(seen, i)) })
	})
	wantAll(t, "rows", rows(chances...), []float64{math.Log(1.0 / 16), 0, 4, 0, 4, 0, 0, 0}, 1e-15)

	_, err := NewCategorical([]float64{0.5, 0.6})
	wantError(t, err, "sum to 1, not 1.1")
	_, err = NewCategorical([]float64{0.5, -0.5, 1})
	wantError(t, err, "probability 2")
}

// banded returns a mean and a covariance with unlike scales.
func banded(n int) ([]float64, *mat.SymDense) {
	mean, covariance := make([]float64, n), mat.NewSymDense(n, nil)
	for i := range n {
		mean[i] = float64(i) - 1
		for j := range i + 1 {
			covariance.SetSym(i, j, float64((i+1)*(j+1))*math.Pow(-0.7, float64(i-j)))
		}
	}
	return mean, covariance
}

func TestMultiNormal(t *testing.T) {
	const n = 50_000
	for _, dim := range []int{1, 3, 21} {
		mean, covariance := banded(dim)
		d := must(NewMultiNormal(mean, covariance))
		draws := must(d.Sample(t.Context(), host, 1, n)).Float64s()
		var found mat.SymDense
		stat.CovarianceMatrix(&found, mat.NewDense(n, dim, draws), nil)
		for i := range dim {
			checkFit(t, i, mat.Col(nil, i, mat.NewDense(n, dim, draws)), of("normal", mean[i], float64(i+1)))
			for j := range i {
				if !near(found.At(i, j), covariance.At(i, j), 6/math.Sqrt(n), float64((i+1)*(j+1))) {
					t.Errorf("the covariance at %d,%d is %v, want %v", i, j, found.At(i, j), covariance.At(i, j))
				}
			}
		}
		peer, _ := distmv.NewNormal(mean, covariance, nil)
		wantAll(t, dim, must(d.LogDensities(t.Context(), host, draws[:2*dim])), []float64{peer.LogProb(draws[:dim]), peer.LogProb(draws[dim : 2*dim])}, 1e-13)
		fixed := differentiated(dim, func(b *lanes.Builder, in lanes.Array) value { return d.LogDensity(b)(VectorOf(in)) })
		wantAll(t, dim, fixed(draws[:dim]...)[1:], peer.ScoreInput(nil, draws[:dim]), 1e-10)
	}
	_, err := NewMultiNormal(nil, mat.NewDense(2, 2, []float64{1, 2, 2, 1}))
	wantError(t, err, "positive definite")
	_, err = NewMultiNormal(nil, mat.NewDense(2, 2, []float64{1, 0.2, 0.3, 1}))
	wantError(t, err, "symmetric", "0.3 at [2,1]", "0.2 at [1,2]")
	_, err = NewMultiNormal([]float64{0}, mat.NewDense(2, 2, nil))
	wantError(t, err, "1×1, not 2×2")
}

func TestMultiNormalWithComputedCovariance(t *testing.T) {
	f := differentiated(15, func(b *lanes.Builder, in lanes.Array) value {
		return MultiNormalLogDensity(b, part(in, 0, 3), part(in, 3, 3), func(i, j int) value { return in.Get(lanes.I(6 + 3*i + j)) })
	})
	mean, covariance := banded(3)
	x := []float64{0.3, -2, 4}
	at := slices.Concat(x, mean, mat.DenseCopyOf(covariance).RawMatrix().Data)
	peer, _ := distmv.NewNormal(mean, covariance, nil)
	wantAll(t, "value", f(at...), []float64{peer.LogProb(x)}, 1e-14)
	checkGradient(t, "multi_normal", f, at, func(int) bool { return false })
	at[14] = 1
	wantAll(t, "not positive definite", f(at...), []float64{-inf}, 0)
}
