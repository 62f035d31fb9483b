package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
)

// only returns an engine that tries those forms, and then factors.
func only(m Model, forms ...form) *Engine {
	e := must(New(device, m))
	e.suits, e.room = slices.Concat(forms, []form{factors}), roomFor(e.programs.Models)
	return e
}

func doubts(t *testing.T, m Model, d Data, task task) bool {
	e := must(New(device, m))
	e.pinned[0] = 0 // from the first step
	return must(e.attempt(t.Context(), must(e.whole(d)), variant{task: task, spread: Variances, form: textbook})).doubtful[0]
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
	t.Parallel()
	diffuse := seasonal(16, 1)
	diffuse.Diffuse = append([]bool{true, true}, make([]bool, 14)...)
	d := one(1, 1, 3, nan, 2, 5)
	for _, m := range []Model{seasonal(16, 2), diffuse} {
		agreesWithOracle(t, m, d)
	}
	if doubts(t, seasonal(16, 2), d, smooth) {
		t.Error("the textbook doubts a harmless model")
	}
}

func TestTheTextbookOnBothSidesOfItsLimit(t *testing.T) {
	t.Parallel()
	d, trusted := one(1, 1, 3, nan, 2, 5, 4, 8, 7), 0
	for power := range 12 {
		m := seasonal(4, math.Pow(4.1, float64(power)))
		if agreesWithOracle(t, m, d, factors, textbook); !doubts(t, m, d, filter) {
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

// One series has its vectors along the rows, and many have them across the series.
func TestLargeModelsAloneAndInABatch(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(4, 4))
	dense, sparse := randomModel(r, sizes{19, 10, 1}), seasonal(35, 1)
	sparse.Diffuse = append([]bool{true, true}, make([]bool, 33)...)
	for _, m := range []Model{dense, sparse} {
		d, e, factors := simulated(r, m, 0.1, slices.Repeat([]int{50}, 5)...), only(m, textbook), only(m)
		alone := one(d.Dim, d.At(0)...)
		if m.Control != nil {
			alone.Inputs = datasets.NewSeries(1, d.Inputs.At(0))
		}
		for _, task := range []task{filter, expect} {
			numbers := func(e *Engine, d Data) []float64 {
				p := must(e.posterior(t.Context(), d, task, Covariances))
				return slices.Concat(p.LogLikelihoods[:1], p.Means.At(0), p.Spreads.At(0), p.lags.Values[:min(len(p.lags.Values), 49*p.lags.Dim)])
			}
			want := numbers(factors, d)
			near(t, "factors, alone", numbers(factors, alone), want, 1e-9)
			near(t, "the textbook, alone", numbers(e, alone), want, 1e-9)
			near(t, "the textbook, in a batch", numbers(e, d), want, 1e-9)
		}
	}
}

// Some series here are handed over, some are too short to be, and one fails.
func TestABatchOfMixedFates(t *testing.T) {
	t.Parallel()
	const n = 12
	r, diffuse := rand.New(rand.NewPCG(3, 3)), seasonal(n, 1)
	diffuse.Diffuse = slices.Repeat([]bool{true}, n)
	for _, c := range []struct {
		Model
		missing float64
	}{{seasonal(n, 1), 0}, {seasonal(n, 1e7), 0}, {diffuse, 0.05}} {
		d := simulated(r, seasonal(n, 1), c.missing, slices.Repeat([]int{15, 80}, 16)...)
		d.Values[1] = math.Inf(1)
		e, factors := only(c.Model, textbook), only(c.Model)
		first := must(e.attempt(t.Context(), must(e.whole(d)), variant{task: expect, spread: Covariances, form: textbook}))
		if first.doubtful[2] != (c.pinned() > 0) || first.doubtful[3] {
			t.Fatalf("the doubts are %v", first.doubtful)
		}
		for _, task := range []task{filter, expect} {
			got, want := must(e.posterior(t.Context(), d, task, Covariances)), must(factors.posterior(t.Context(), d, task, Covariances))
			near(t, fmt.Sprint(got.Err()), got.LogLikelihoods, want.LogLikelihoods, 1e-9)
			for i := 1; i < d.Count(); i++ {
				near(t, "moments", slices.Concat(got.Means.At(i), got.Spreads.At(i)), slices.Concat(want.Means.At(i), want.Spreads.At(i)), 1e-9)
				if task == expect {
					near(t, "lags", got.lags.At(i)[:(d.Len(i)-1)*n*n], want.lags.At(i)[:(d.Len(i)-1)*n*n], 1e-9)
				}
			}
		}
	}
}
