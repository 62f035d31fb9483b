package kalman

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
)

// denseModel is stable, and has noises of those ranks.
func denseModel(r *rand.Rand, states, seen, processRank, observationRank int) Model {
	normal := func(_, _ int, _ float64) float64 { return r.NormFloat64() }
	m := Model{Transition: identity(states), Observation: mat.NewDense(seen, states, nil), InitialCovariance: identity(states)}
	m.Transition.Apply(normal, m.Transition)
	m.Transition.Scale(0.95/mat.Norm(m.Transition, 2), m.Transition)
	m.Observation.Apply(normal, m.Observation)
	m.ProcessNoise, _ = roundedSquare(r, states, processRank)
	m.ObservationNoise, _ = roundedSquare(r, seen, observationRank)
	return m
}

// In these series a trace of rounding passes for a variance, and adds about 25 to the UD form's log-likelihood.
func TestATraceAmongExactSensorsWithGaps(t *testing.T) {
	for _, seed := range []uint64{1, 2, 6} {
		r := rand.New(rand.NewPCG(seed, 25))
		m := denseModel(r, 4, 4, 2, 1)
		d, e := simulated(r, m, 0.2, 100), must(New(device, m))
		want := must(precisely(m).Filter(t.Context(), d, MeansOnly))
		near(t, "the log-likelihood", must(e.Score(t.Context(), d)).LogLikelihoods, want.LogLikelihoods, 1e-9)

		tracker := follow(t, m, d)
		near(t, "a tracker's state", tracker.Mean(), want.Means.Values[99*4:], 1e-7)
		if got := tracker.LogLikelihood(); !math.IsNaN(got) {
			near(t, "a tracker's log-likelihood", []float64{got}, want.LogLikelihoods, 1e-9)
		}
	}
}

// In these series careful sums take the noises' factors for traces of the prior's.
func TestAHugePriorThatFades(t *testing.T) {
	for _, seed := range []uint64{10, 143, 187} {
		r := rand.New(rand.NewPCG(seed, 26))
		m := denseModel(r, 5, 2, 0, 2)
		m.ProcessNoise = randomCovariance(r, 5, 5)
		d := simulated(r, m, 0.2, 9)
		copy(d.Values, slices.Repeat([]float64{nan}, 4))
		m.InitialCovariance = randomCovariance(r, 5, 5)
		m.InitialCovariance.Scale(0x1p100, m.InitialCovariance)
		l, _, smoothed, _ := oracle(m, d.Values, nil)
		p := must(must(New(device, m)).Smooth(t.Context(), d, Covariances))
		near(t, "the log-likelihood", []float64{p.Total(), tracked(t, m, d)}, []float64{l, l}, 1e-9)
		near(t, "the covariances", p.Spreads.Values, smoothed.covariances, 1e-7)
	}
}

// Without process noise the state's variance dies away in a gap, until the exact combination of the sensors
// is predicted more finely than it is written. Only the noise of rank one is then left to count.
func TestAVarianceBelowTheDigitsOfTheData(t *testing.T) {
	const gap, steps = 60, 80
	m := denseModel(rand.New(rand.NewPCG(1, 27)), 2, 2, 0, 1)
	m.Transition.Scale(0.5, m.Transition)
	m.StateOffset = []float64{1, -2}
	states, data, _ := m.Simulate(1, []int{steps}, datasets.Series{})
	want, noise := 0.0, m.ObservationNoise.At(0, 0)
	for step := gap; step < steps; step++ {
		expected := make([]float64, 2)
		addProduct(expected, m.Observation, states.Values[2*step:])
		miss := data.Values[2*step] - expected[0]
		want -= (math.Log(2*math.Pi*noise) + miss*miss/noise) / 2
	}
	copy(data.Values, slices.Repeat([]float64{nan}, 2*gap))
	p := must(must(New(device, m)).Smooth(t.Context(), Data{Series: data}, MeansOnly))
	near(t, "the log-likelihood", p.LogLikelihoods, []float64{want}, 1e-9)
	near(t, "the states", p.Means.Values[2*gap:], states.Values[2*gap:], 1e-9)
}
