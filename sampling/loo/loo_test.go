package loo

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func score(i, n int) float64 { return distuv.UnitNormal.Quantile((float64(i) + 0.5) / float64(n)) }

func scores(n int) (y []float64) {
	for i := range n {
		y = append(y, score(i, n))
	}
	return y
}

// assess takes the likelihoods of normal data under means that are spread evenly over a normal distribution.
func assess(t *testing.T, y []float64, spread, scale float64) *Estimate {
	t.Helper()
	const draws = 2000
	logs := mat.NewDense(draws, len(y), nil)
	logs.Apply(func(s, i int, _ float64) float64 {
		return distuv.Normal{Mu: stat.Mean(y, nil) + spread*score(s*7%draws, draws)/math.Sqrt(float64(len(y))), Sigma: scale}.LogProb(y[i])
	}, logs)
	e, err := Assess(t.Context(), logs)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAgainstArviZ(t *testing.T) {
	var want []struct {
		Estimate
		DifferenceSE, Weight float64
	}
	text, _ := os.ReadFile("testdata/arviz.json")
	if err := json.Unmarshal(text, &want); err != nil {
		t.Fatal(err)
	}
	y := append(scores(19), 9)
	models := []*Estimate{assess(t, y, 1.5, 0.8), assess(t, y, 1.5, 3)}
	flat := func(e *Estimate) []float64 {
		return slices.Concat([]float64{e.ELPD, e.SE, e.Parameters}, e.K, e.Pointwise)
	}
	ranks, err := Compare(models)
	if err != nil || ranks[0].Model != 1 {
		t.Fatalf("got %+v, %v", ranks, err)
	}
	for _, r := range ranks {
		w := want[r.Model]
		if !floats.EqualApprox(flat(models[r.Model]), flat(&w.Estimate), 1e-9) {
			t.Errorf("got %+v, want %+v", models[r.Model], w)
		}
		w.DifferenceSE *= math.Sqrt(20.0 / 19) // Here alone, ArviZ divides by n where the paper and R have n - 1.
		if !(math.Abs(r.SE-w.DifferenceSE) < 1e-9 && math.Abs(r.Weight-w.Weight) < 1e-3 && math.Abs(r.Difference-w.ELPD+want[1].ELPD) < 1e-9) {
			t.Errorf("got %+v, want %+v", r, w)
		}
	}
	if !slices.Equal(models[0].Doubtful, []int{19}) || len(models[0].Warnings) != 1 || models[1].Warnings != nil {
		t.Errorf("only the narrow model's outlier is doubtful, but got %v and %v", models[0].Warnings, models[1].Warnings)
	}
}

func TestANormalMeanHasItsExactAnswer(t *testing.T) {
	y := scores(30)
	e := assess(t, y, 1, 1)
	for i, got := range e.Pointwise {
		others := distuv.Normal{Mu: (floats.Sum(y) - y[i]) / 29, Sigma: math.Sqrt(1 + 1.0/29)}
		if want := others.LogProb(y[i]); !(math.Abs(got-want) < 1e-3) {
			t.Errorf("observation %d: got %v, want %v", i, got, want)
		}
	}
}

func TestOddLikelihoods(t *testing.T) {
	logs := mat.NewDense(100, 2, nil)
	logs.Apply(func(s, i int, _ float64) float64 { return -1 - 1000*float64(s*i) }, logs)
	e, err := Assess(t.Context(), logs)
	if err != nil || math.Abs(e.Pointwise[0]+1) > 1e-12 || !slices.Equal(e.Doubtful, []int{1}) {
		t.Errorf("a constant is exact, and weights beyond a float64 are doubtful, but got %+v, %v", e, err)
	}
	for _, bad := range []float64{math.NaN(), math.Inf(-1), math.Inf(1)} {
		logs.Set(3, 1, bad)
		if _, err := Assess(t.Context(), logs); err == nil || !strings.Contains(err.Error(), "observation 2") {
			t.Errorf("%v gave %v", bad, err)
		}
	}
	if _, err := Compare([]*Estimate{e, assess(t, scores(3), 1, 1)}); err == nil {
		t.Error("models of different data were compared")
	}
}
