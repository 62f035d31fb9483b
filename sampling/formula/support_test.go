package formula

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
)

func TestAParameterTakesTheLimitsOfItsDensities(t *testing.T) {
	inf := math.Inf(1)
	for text, want := range map[string][2]float64{
		"param a; a ~ uniform(300, 500)":                               {300, 500},
		"param a; low = 2 * k; high = low + 1; a ~ uniform(low, high)": {14, 15},
		"param a > 1; target += uniform_lpdf(a | -3, 20)":              {1, 20},
		"param a; a ~ gamma(2, 1)":                                     {0, inf},
		"param a; a ~ beta(2, 2)":                                      {0, 1},
		"param a; a ~ normal(0, 1); y ~ normal(0, a)":                  {0, inf},
		"param a; y ~ uniform(0, a); a ~ normal(0, 9)":                 {4, inf},
		"param a; a ~ uniform(0, 1e12)":                                {0, inf},
		"param a; a ~ uniform(-1e20, 1e20)":                            {-inf, inf},
		"param a; target += log_mix(0.5, gamma_lpdf(a | 2, 1), -a^2)":  {-inf, inf},
	} {
		at := evaluator(must(bindText(text, datasets.Variables{"k": scalar(7), "y": vector(1, 4, 2)})), layouts[0])
		if got := [2]float64{at([]float64{-inf}).report[0], at([]float64{inf}).report[0]}; got != want {
			t.Errorf("%s: got the bounds %v, want %v", text, got, want)
		}
	}
}

func TestImpliedBoundsKeepThePriorAndTheStart(t *testing.T) {
	at := evaluator(must(bindText("param a; a ~ uniform(-400, 900)", nil)), layouts[0])
	if got := at([]float64{1.5}).report[0]; !near(got, 1.5, 0.01) {
		t.Errorf("a vague prior moves the start 1.5 to %v", got)
	}
	const step = 20
	mass := total(2000, func(i int) float64 { return step * math.Exp(at([]float64{step * float64(i-1000)}).density) })
	if !near(mass, 1, 1e-9) {
		t.Errorf("the prior has the mass %v", mass)
	}
}

func TestUnconstrainInvertsTheBounds(t *testing.T) {
	m := must(bindText("param a, s; param b[2] < a; param c; [a, b] ~ normal(0, 1); s ~ uniform(0, 50); c ~ uniform(a, a + s)", nil))
	values := datasets.Variables{"a": scalar(-1), "s": scalar(7), "b": vector(-2, -9), "c": scalar(5)}
	got := evaluator(m, layouts[0])(must(m.Unconstrain(values))).report
	if !floats.EqualApprox(got, []float64{-1, 7, -2, -9, 5}, 1e-13) || !slices.Equal(m.Parameters(), []string{"a", "s", "b", "c"}) {
		t.Errorf("got %v for %v", got, m.Parameters())
	}
	for want, c := range map[string]datasets.Variable{"strictly between -1 and": scalar(6.5), "give it as one number": vector(1, 2)} {
		values["c"] = c
		_, err := m.Unconstrain(values)
		wantError(t, "c", err, want)
	}
	if point := must(m.Unconstrain(datasets.Variables{"a": scalar(2)})); point[0] != 2 || floats.Count(math.IsNaN, point) != 4 {
		t.Errorf("what has no value should be NaN, but got %v", point)
	}
	_, err := m.Unconstrain(datasets.Variables{"b": values["b"]})
	wantError(t, "b", err, "depend on a parameter that has no value")
}
