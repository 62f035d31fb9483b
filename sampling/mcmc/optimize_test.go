package mcmc

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
)

func optimum(t *testing.T, text string) *Optimum {
	t.Helper()
	return must(Optimize(t.Context(), must(cpu.New(cpu.Options{})), must(must(formula.Parse("m", text)).Bind(nil)), Options{}))
}

// A line through years near 2000 has a slope and an intercept whose correlation is within a millionth of -1.
func TestANarrowRidgeHasItsExactModeAndCovariance(t *testing.T) {
	top := optimum(t, "param a, b; x = seq(1998, 2002); [1, 3, 2, 5, 4] ~ normal(a + b * x, 1)")
	if !floats.EqualApprox(top.Values, []float64{3 - 0.8*2000, 0.8}, 1e-8) || !top.Converged || top.Warnings != nil {
		t.Errorf("got %+v", top)
	}
	result, k, err := top.Laplace(t.Context(), Options{Draws: 10_000})
	if err != nil || !math.IsNaN(k) || result.Warnings != nil {
		t.Fatal(k, err)
	}
	for j, sd := range []float64{math.Sqrt(0.2 + 2000*2000/10), math.Sqrt(0.1)} {
		if got := result.Parameters[j].SD; !(math.Abs(got/sd-1) < 0.03) {
			t.Errorf("got a deviation of %v, want %v", got, sd)
		}
	}
}

func TestDoubtfulOptimaAreNamed(t *testing.T) {
	for text, want := range map[string]advice.Kind{
		"param x; target += x":                  NoMaximum,
		"param a, b; 1 ~ normal(a + b, 1)":      FlatMaximum,
		"param x; target += -(x^2 - 1)^2 + x/9": OtherMaxima,
	} {
		if got := optimum(t, text).Warnings; !slices.ContainsFunc(got, func(w advice.Warning) bool { return w.Kind == want }) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	result, k, err := optimum(t, "param x[5]; x ~ cauchy(0, 1)").Laplace(t.Context(), Options{})
	if err != nil || len(result.Warnings) != 1 || result.Warnings[0].Kind != NotGaussian {
		t.Errorf("heavy tails gave k = %v, %v", k, err)
	}
}
