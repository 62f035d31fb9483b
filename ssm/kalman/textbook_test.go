package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func doubts(t *testing.T, m Model, d Data, task task) bool {
	e := must(New(device, m))
	return must(e.attempt(t.Context(), must(e.whole(d)), variant{task: task, spread: Variances, textbook: true}, nil)).doubtful[0]
}

// seasonal has a trend, and a season that fills the other states.
func seasonal(n int, prior float64) Model {
	m := Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(1, n, nil), ProcessNoise: mat.NewDense(n, n, nil),
		ObservationNoise: mat.NewDense(1, 1, []float64{0.5}), InitialCovariance: mat.NewDense(n, n, nil),
	}
	for i := range n {
		if m.InitialCovariance.Set(i, i, prior); i < 3 {
			m.ProcessNoise.Set(i, i, 0.1)
		} else {
			m.Transition.Set(i, i-1, 1)
		}
		m.Transition.Set(2, max(i, 2), -1)
	}
	for _, at := range [][2]int{{0, 0}, {0, 1}, {1, 1}} {
		m.Transition.Set(at[0], at[1], 1)
	}
	m.Observation.Set(0, 0, 1)
	m.Observation.Set(0, 2, 1)
	return m
}

func TestLargeSparseModels(t *testing.T) {
	diffuse := seasonal(16, 1)
	diffuse.Diffuse = append([]bool{true, true}, make([]bool, 14)...)
	d := one(1, 1, 3, nan, 2, 5)
	for _, m := range []Model{seasonal(16, 2), diffuse} {
		agreesWithOracle(t, m, d, 1e-9)
	}
	if doubts(t, seasonal(16, 2), d, smooth) {
		t.Error("the textbook doubts a harmless model")
	}
}

func TestTheTextbookOnBothSidesOfItsLimit(t *testing.T) {
	d, trusted := one(1, 1, 3, nan, 2, 5, 4, 8, 7), 0
	for power := range 12 {
		m := seasonal(4, math.Pow(4.1, float64(power)))
		if agreesWithOracle(t, m, d, 1e-9); !doubts(t, m, d, filter) {
			trusted++
		}
	}
	if trusted < 6 || trusted > 9 {
		t.Errorf("%d of the 12 priors are trusted", trusted)
	}
}

func TestTheTextbookDoubts(t *testing.T) {
	for name, c := range map[string]struct {
		model    string
		data     Data
		inFilter bool
	}{
		"a prior that fades over several steps": {`{"transition": [[0.52, -0.48], [-0.48, 0.52]], "observation": [[1, -1]], "observation_noise": [[1]],
			"process_noise": [[0.1, 0], [0, 0.1]], "initial_covariance": [[1000000000000.1, 1e12], [1e12, 1000000000000.1]]}`, one(1, nan, nan, nan, nan, nan, 1, 2), true},
		"two sensors that all but agree": {`{"transition": [[1]], "observation": [[1], [1]], "process_noise": [[1]], "initial_covariance": [[1]],
			"observation_noise": [[1, 0.9999999], [0.9999999, 1]]}`, one(2, 1, 1, 2, 2), true},
		"a past that the future pins down": {`{"transition": [[30]], "observation": [[1]], "process_noise": [[0]], "observation_noise": [[1]],
			"initial_covariance": [[1]]}`, one(1, 0, 1, 2, 3, 4), false},
	} {
		if m := must(Parse([]byte(c.model))); doubts(t, m, c.data, filter) != c.inFilter || !doubts(t, m, c.data, smooth) {
			t.Errorf("%s: the doubts are wrong", name)
		}
	}
}

func TestOnlyDoubtfulLanesAreRunAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	m := seasonal(12, 1e6) // a short series does not use up its prior
	for _, missing := range []float64{0, 0.1} {
		d := simulated(r, seasonal(12, 1), missing, slices.Repeat([]int{2, 30}, 20)...)
		d.Values[1] = math.Inf(1)
		e, factors := must(New(device, m)), must(New(device, m))
		factors.textbook = false
		first := must(e.attempt(t.Context(), must(e.whole(d)), variant{task: expect, spread: Covariances, textbook: true}, nil))
		if !e.textbook || first.doubtful[2] || !first.doubtful[3] {
			t.Fatalf("the doubts are %v", first.doubtful)
		}
		got, want := must(e.posterior(t.Context(), d, expect, Covariances)), must(factors.posterior(t.Context(), d, expect, Covariances))
		near(t, fmt.Sprint(got.Err()), got.LogLikelihoods, want.LogLikelihoods, 1e-9)
		for i := 1; i < d.Count(); i++ {
			all := func(p Posterior) []float64 {
				return slices.Concat(p.Means.At(i), p.Spreads.At(i), p.lags.At(i)[:(d.Len(i)-1)*12*12])
			}
			near(t, "moments", all(got), all(want), 1e-9*float64(1-i%2))
		}
	}
}
