package hmm

import (
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestMovesKeepTheFormOfTheStarts(t *testing.T) {
	truth := regimes([]float64{0, 40, 44}, []float64{1, 1, 1})
	_, data, _ := truth.Simulate(5, []int{500})
	starts := []Model{regimes([]float64{-1, 1, 42}, []float64{1, 1, 2}), regimes([]float64{0, 0, 0}, []float64{9, 9, 9})}
	for i, m := range starts {
		g := m.Emission.(Gaussian)
		starts[i].Emission = Gaussian{Means: g.Means, Covariances: []*mat.Dense{covarianceOf(g, 0), covarianceOf(g, 1), covarianceOf(g, 2)}}
	}
	if fit := must(Fit(t.Context(), device, data, starts, FitOptions{})); fit.Starts == 2 || fit.Model.shape() != starts[0].shape() {
		t.Errorf("got %+v", fit)
	}
}

// Each trap spends two states on the regime at 0, and one on the two far from it.
func TestAFitLeavesAMaximumThatSharesAState(t *testing.T) {
	counts := func(rates ...float64) Model { return Model{stickyChain(len(rates), 0.95), Poisson{rates}} }
	for name, models := range map[string][3]Model{
		"in place": {
			regimes([]float64{0, 40, 44}, []float64{1, 1, 1}),
			regimes([]float64{-1, 1, 42}, []float64{1, 1, 2}), regimes([]float64{0, 0, 0}, []float64{9, 9, 9}),
		},
		"in spread": {
			regimes([]float64{0, 60, 60}, []float64{1, 0.3, 3}),
			regimes([]float64{-1, 1, 60}, []float64{1, 1, 2}), regimes([]float64{0, 0, 0}, []float64{9, 9, 9}),
		},
		"in rate": {counts(5, 200, 260), counts(4, 6, 230), counts(9, 9, 9)},
	} {
		truth, traps := models[0], models[1:]
		_, data, _ := truth.Simulate(5, []int{500})
		fit := func(starts ...Model) Estimate { return must(Fit(t.Context(), device, data, starts, FitOptions{})) }
		want := fit(truth).LogLikelihood
		if got := fit(traps[0]).LogLikelihood; !(got < want-20) {
			t.Fatalf("%s: one start reaches %v of %v, and is no trap", name, got, want)
		}
		near(t, name, []float64{fit(traps...).LogLikelihood}, []float64{want}, 1e-7)

		for i := range traps {
			traps[i].Transition = mat.NewDense(3, 3, []float64{0.9, 0, 0.1, 0.1, 0.8, 0.1, 0.1, 0.1, 0.8})
		}
		if got := fit(traps...).Model.Transition.At(0, 1); got != 0 {
			t.Errorf("%s: a transition that is held at 0 is %v", name, got)
		}
	}
}
