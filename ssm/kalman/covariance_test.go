package kalman

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
)

// only returns an engine that tries those forms, and then the UD form.
func only(m Model, forms ...formKind) *Engine {
	e := must(New(device, m))
	if e.states <= 6 { // Trying other layouts would take most of a test's time.
		e.runner.usualLanes = lanes.Many
	}
	e.try(forms...)
	return e
}

func (e *Engine) try(forms ...formKind) {
	for spread := range e.runner.forms {
		e.runner.forms[spread] = slices.Compact(append(slices.Clone(forms), udKind))
	}
}

// attempt runs one form alone, and returns its results with the series that it leaves in doubt.
func attempt(t *testing.T, m Model, d Data, v variant) (b *batch, doubtful []int) {
	e := must(New(device, m))
	b = must(e.newBatch(d, v, 0))
	must(0, e.runner.allocate(b))
	return b, must(e.runner.attempt(t.Context(), b, b.series))
}

func doubts(t *testing.T, m Model, d Data, task task) bool {
	_, doubtful := attempt(t, m, d, variant{task: task, spread: Variances, form: covarianceKind})
	return doubtful != nil
}

// precisely returns an engine that has only the precise filter.
func precisely(m Model) *Engine {
	e := must(New(device, m))
	clear(e.runner.forms[:])
	return e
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
	if doubts(t, seasonal(16, 2), d, smoothTask) {
		t.Error("the covariance form doubts a harmless model")
	}
}

// A vague prior is a part of δ, so it costs the covariance form no digits.
func TestPriorsOfEverySize(t *testing.T) {
	t.Parallel()
	d := one(1, 1, 3, nan, 2, 5, 4, 8, 7)
	for power := range 12 {
		m := seasonal(4, math.Pow(4.1, float64(power)))
		agreesWithOracle(t, m, d)
		if doubts(t, m, d, filterTask) {
			t.Errorf("the prior 4.1^%d is in doubt", power)
		}
	}
}

func TestTheCovarianceFormDoubts(t *testing.T) {
	for name, c := range map[string]struct {
		model                string
		data                 Data
		inFilter, inSmoother bool
	}{
		"a prior that fades over several steps": {`{"transition": [[0.52, -0.48], [-0.48, 0.52]], "observation": [[1, -1]], "observation_noise": [[1]],
			"process_noise": [[0.1, 0], [0, 0.1]], "initial_covariance": [[1000000000000.1, 1e12], [1e12, 1000000000000.1]]}`, one(1, nan, nan, nan, nan, nan, 1, 2), false, false},
		"two sensors that all but agree": {`{"transition": [[1]], "observation": [[1], [1]], "process_noise": [[1]], "initial_covariance": [[1]],
			"observation_noise": [[1, 0.9999999], [0.9999999, 1]]}`, one(2, 1, 1, 2, 2), true, true},
		"a past that the future pins down": {`{"transition": [[30]], "observation": [[1]], "process_noise": [[0]], "observation_noise": [[1]],
			"initial_covariance": [[1]]}`, one(1, 0, 1, 2, 3, 4), false, true},
	} {
		m := must(Parse([]byte(c.model)))
		near(t, name, everything(t, only(m, covarianceKind), c.data), everything(t, only(m), c.data), 1e-9)
		if doubts(t, m, c.data, filterTask) != c.inFilter || doubts(t, m, c.data, smoothTask) != c.inSmoother {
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
		d, e, ud := simulated(r, m, 0.1, slices.Repeat([]int{50}, 5)...), only(m, covarianceKind), only(m)
		alone := one(d.Dim, d.At(0)...)
		if m.Control != nil {
			alone.Inputs = datasets.NewSeries(1, d.Inputs.At(0))
		}
		want := numbers(t, ud, d)[0]
		near(t, "the UD form, alone", numbers(t, ud, alone)[0], want, 1e-9)
		near(t, "the covariance form, alone", numbers(t, e, alone)[0], want, 1e-9)
		near(t, "the covariance form, in a batch", numbers(t, e, d)[0], want, 1e-9)
	}
}

// Some series here pin their start down, some are too short to, and one fails.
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
		if _, doubtful := attempt(t, c.Model, d, variant{task: smoothTask, spread: Covariances}); !slices.Equal(doubtful, []int{0}) {
			t.Errorf("the series %v are in doubt", doubtful)
		}
		got, want := numbers(t, only(c.Model, covarianceKind), d), numbers(t, only(c.Model), d)
		near(t, "the series that fails", got[0][:2], want[0][:2], 0)
		near(t, "the others", slices.Concat(got[1:]...), slices.Concat(want[1:]...), 1e-9)
	}
}
