package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// everything lists what each task finds, less what depends on how a prior is taken to infinity.
func everything(t *testing.T, e *Engine, d Data) (all []float64) {
	f, s := must(e.Filter(t.Context(), d, Covariances)), must(e.Smooth(t.Context(), d, Covariances))
	ahead := must(e.Forecast(t.Context(), d, 3, noInputs(e.sizes, d, 3), Covariances))
	for _, m := range []Moments{f.Moments, s.Moments, ahead.States, ahead.Observations} {
		all = append(all, moments{m.Means.Values, m.Spreads.Values}.determined(m.Means.Dim)...)
	}
	return slices.Concat(f.LogLikelihoods, s.LogLikelihoods, all, must(e.Smooth(t.Context(), d, MeansOnly)).Means.Values, must(e.Smooth(t.Context(), d, Variances)).Spreads.Values)
}

func TestTheFormsAgreeOnModelsWithFewNoises(t *testing.T) {
	t.Parallel()
	r, stationary, structural := rand.New(rand.NewPCG(6, 6)), airline().withPrior(slices.Repeat([]float64{1}, 13), 1), seasonal(20, 1)
	structural.Diffuse = slices.Repeat([]bool{true}, 20)
	panel := randomModel(r, sizes{18, 3, 1})
	panel.Transition.Scale(0.8, panel.Transition)
	panel.ProcessNoise, panel.ObservationNoise = randomCovariance(r, 18, 2), randomCovariance(r, 3, 2)
	for name, c := range map[string]struct {
		Model
		Data
	}{
		"ARIMA":         {airline(), simulated(r, stationary, 0.2, 300, 120)},
		"under a prior": {airline().withPrior(slices.Repeat([]float64{1}, 13), 1e5), simulated(r, stationary, 0.1, 200)},
		"a structural":  {structural, simulated(r, seasonal(20, 1), 0.05, 150, 400)},
		"three sensors": {panel, simulated(r, panel, 0.3, 60)},
		"without gaps":  {airline(), simulated(r, stationary, 0, slices.Repeat([]int{20}, 16)...)},
	} {
		if doubts(t, c.Model, c.Data, smoothTask) {
			t.Errorf("%s: the covariance form is in doubt", name)
		}
		near(t, name, everything(t, must(New(device, c.Model)), c.Data), everything(t, only(c.Model), c.Data), 1e-9)
	}
}

func TestTinyVariancesKeepTheirDigits(t *testing.T) {
	trend := `"transition": [[1, 1], [0, 1]], "observation": [[1, 0]], "process_noise": [[0.5, 0], [0, 0]], "observation_noise": [[1]], `
	for _, text := range []string{
		trend + `"initial_covariance": [[1e8, 0], [0, 1e8]]`,
		trend + `"initial_covariance": [[1e40, 0], [0, 1e40]]`,
		trend + `"diffuse": true`,
		`"transition": [[30, 1], [0, 0.5]], "observation": [[1, 1]], "process_noise": [[0, 0], [0, 0]], "observation_noise": [[1]],
			"initial_covariance": [[1, 0], [0, 1]]`,
		`"transition": [[1, 0], [0, 1]], "observation": [[1, 1]], "process_noise": [[1, 0], [0, 1]], "observation_noise": [[1]], "diffuse": true`,
	} {
		m, d := must(Parse([]byte("{"+text+"}"))), one(1, 1, 3, nan, 2, 5, 4, 8, 7)
		e := only(m, covarianceKind)
		_, _, want, _ := oracle(m, d.Values, nil)
		for i, v := range must(e.Smooth(t.Context(), d, Variances)).Spreads.Values {
			near(t, text, []float64{math.Log(v)}, []float64{math.Log(want.covariances[i*2+i%2])}, 1e-10)
		}
	}
}

// autoregression has its lags as states, and one more.
func autoregression(noise float64, weights ...float64) Model {
	n := len(weights) + 1
	m := Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(1, n, nil),
		ProcessNoise: mat.NewDense(n, n, nil), ObservationNoise: mat.NewDense(1, 1, []float64{noise}),
	}
	for i, weight := range weights {
		m.Transition.Set(0, i, weight)
		m.Transition.Set(i+1, i, 1)
	}
	m.Observation.Set(0, 0, 1)
	m.ProcessNoise.Set(0, 0, 1)
	return m
}

// The last lag has so little weight that an observation loads under 1e-16 on the last diffuse source.
func TestAFaintDiffuseSourceIsNoTrace(t *testing.T) {
	t.Parallel()
	m := autoregression(1, append(slices.Repeat([]float64{0.125, -0.25}, 7), 0.5, 0.03125)...)
	m.Diffuse = slices.Repeat([]bool{true}, 17)
	d := one(1, recur.Flat(randomMatrix(rand.New(rand.NewPCG(1, 1)), 1, 20))...)
	want, _, _, _ := oracle(m, d.Values, nil)
	near(t, "log-likelihood", must(must(New(device, m)).Score(t.Context(), d)).LogLikelihoods, []float64{want}, 1e-9)
}

// No observation's variance has cancelled when a series ends before its state is pinned down.
func TestAShortSeriesUnderAHugePrior(t *testing.T) {
	m := autoregression(0, slices.Repeat([]float64{0.05}, 16)...)
	m.InitialCovariance = randomCovariance(rand.New(rand.NewPCG(1, 1)), 17, 17)
	m.InitialCovariance.Scale(1e40, m.InitialCovariance)
	variances := must(must(New(device, m)).Filter(t.Context(), one(1, 1, 2, 3), Variances)).Spreads.Values
	near(t, "the variances of what was observed", variances[2*17:][:3], []float64{0, 0, 0}, 1e-12)
}

// The covariances settle between the gaps. In the second model only the variances do: unseen states pass their links round.
func TestTheFormsAgreeOnceCovariancesSettle(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(8, 8))
	dense := randomModel(r, sizes{14, 4, 0})
	dense.Transition.Scale(0.5, dense.Transition)
	turning := dense.Clone()
	turning.Transition.Apply(func(i, j int, v float64) float64 {
		if i < 3 && j == (i+1)%3 {
			return 1
		}
		return v * float64(min(i/3, j/3, 1))
	}, turning.Transition)
	for _, m := range []*mat.Dense{turning.ProcessNoise, turning.Observation} {
		m.Apply(func(_, j int, v float64) float64 { return v * float64(min(j/3, 1)) }, m)
	}
	turning.ProcessNoise.Slice(0, 3, 0, 14).(*mat.Dense).Zero()
	turning.InitialCovariance = identity(14)
	turning.InitialCovariance.Slice(0, 2, 0, 2).(*mat.Dense).Copy(mat.NewDense(2, 2, []float64{1, 0.5, 0.5, 1}))
	for i, m := range []Model{dense, turning} {
		d := simulated(r, m, 0.0005, 500, 0, 300, 350, 200)
		floats.AddConst(nan, d.Values[4*100:4*170])
		if !d.maySettle(m.sizes()) {
			t.Fatal("there are too many gaps for a steady state")
		}
		want := everything(t, only(m), d)
		near(t, fmt.Sprint("model ", i), everything(t, only(m, covarianceKind), d), want, 1e-11)
		if doubts(t, m, d, smoothTask) {
			t.Errorf("model %d is in doubt", i)
		}
	}
}
