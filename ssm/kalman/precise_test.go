package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
)

func diffuseAR(weights ...float64) Model {
	n := len(weights)
	m := regressed(mat.NewDense(n, n, nil), mat.NewDense(1, n, nil))
	m.Transition.SetRow(0, weights)
	m.Transition.Slice(1, n, 0, n-1).(*mat.Dense).Copy(identity(n - 1))
	m.Observation.Set(0, 0, 1)
	m.ProcessNoise.Set(0, 0, 0.7)
	return m
}

func harmonics(count int, period float64) Model {
	m := regressed(identity(1+2*count), mat.NewDense(1, 1+2*count, nil))
	m.Observation.Set(0, 0, 1)
	for k := 1; k <= count; k++ {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / period)
		m.Transition.Slice(2*k-1, 2*k+1, 2*k-1, 2*k+1).(*mat.Dense).Copy(mat.NewDense(2, 2, []float64{cos, sin, -sin, cos}))
		m.Observation.Set(0, 2*k-1, 1)
	}
	return m
}

func follow(t *testing.T, m Model, d Data) *Tracker {
	t.Helper()
	tracker := must(NewTracker(m))
	for y := range slices.Chunk(d.Values, d.Dim) {
		if err := tracker.Step(y, nil); err != nil {
			t.Fatal(err)
		}
	}
	return tracker
}

func tracked(t *testing.T, m Model, d Data) float64 {
	t.Helper()
	return follow(t, m, d).LogLikelihood()
}

func TestThePreciseFilterIsTheJointGaussian(t *testing.T) {
	for seed := range 8 {
		r := rand.New(rand.NewPCG(uint64(seed), 21))
		s := sizes{1 + r.IntN(3), 1 + r.IntN(2), seed % 2}
		m := randomModel(r, s)
		for range s.states {
			m.Diffuse = append(m.Diffuse, r.IntN(3) > 0)
		}
		if seed%4 == 3 {
			m.ObservationNoise = randomCovariance(r, s.obsDim, s.obsDim-1)
		}
		d, e := simulated(r, m, 0.25, 6), precisely(m)
		inputs := noInputs(s, d, 1)
		l, filtered, smoothed, seen := oracle(m, slices.Concat(d.Values, slices.Repeat([]float64{nan}, s.obsDim)), slices.Concat(d.Inputs.Values, inputs.Values))
		same := func(what string, scores ssm.Scores, result Moments, want moments, from int) {
			got, n := moments{result.Means.Values, result.Spreads.Values}, result.Means.Dim
			want = moments{want.means[from*n:][:len(got.means)], want.covariances[from*n*n:][:len(got.covariances)]}
			near(t, fmt.Sprint(seed, what), append(got.determined(n), scores.Total()), append(want.determined(n), l), 1e-12)
		}
		f, sm := must(e.Filter(t.Context(), d, Covariances)), must(e.Smooth(t.Context(), d, Covariances))
		ahead := must(e.Forecast(t.Context(), d, 1, inputs, Covariances))
		same(" filtered", f.Scores, f.Moments, filtered, 0)
		same(" smoothed", sm.Scores, sm.Moments, smoothed, 0)
		same(" forecast", ahead.Scores, ahead.Observations, seen, 6)
	}
}

func TestDiffuseStartsThatArePinnedFaintly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 22))
	models := []Model{
		diffuseAR(0.4, -0.3, 0.2, 0.1, 2e-5), diffuseAR(0.6, 0.1, -0.2, 1e-4), diffuseAR(0.5, 0.2, 1e-9),
		diffuseAR(0.5, 0.2, 0), harmonics(2, 365.25), harmonics(1, 8766),
	}
	for range 8 { // whose modes fade at very different rates
		m := randomModel(r, sizes{3, 1, 0})
		m.Diffuse, m.Observation = []bool{true, true, true}, mat.NewDense(1, 3, []float64{1.25, 0.5, -1})
		m.Transition = mat.DenseCopyOf(mat.NewDiagDense(3, []float64{math.Pow(1e-5, r.Float64()), r.Float64(), math.Pow(1e-3, r.Float64())}))
		models = append(models, m)
	}
	for i, m := range models {
		d := simulated(r, m, 0.2*float64(i%2), 10)
		l, _, smoothed, _ := oracle(m, d.Values, nil)
		p := must(must(New(device, m)).Smooth(t.Context(), d, Covariances))
		near(t, fmt.Sprint("the log-likelihood of model ", i), []float64{p.Total(), tracked(t, m, d)}, []float64{l, l}, 1e-7)
		near(t, fmt.Sprint("the states of model ", i), moments{p.Means.Values, p.Spreads.Values}.determined(m.sizes().states), smoothed.determined(m.sizes().states), 1e-6)
	}
}

// A start that is flat stays so through a gap, which only changes its volume.
func TestAGapBeforeTheFirstObservation(t *testing.T) {
	for _, m := range []Model{diffuseAR(0.3, 0.2), diffuseAR(0.5, -0.2, 1e-3)} {
		d, e := simulated(rand.New(rand.NewPCG(2, 22)), m, 0, 12), must(New(device, m))
		near(t, "series with nothing", must(e.Smooth(t.Context(), Data{Series: datasets.NewSeries(1, nil, []float64{nan})}, Variances)).LogLikelihoods, []float64{0, 0}, 0)
		for _, gap := range []int{5, 100} {
			late := one(1, slices.Concat(slices.Repeat([]float64{nan}, gap), d.Values)...)
			want := must(e.Score(t.Context(), d)).Total() - float64(gap)*math.Log(math.Abs(mat.Det(m.Transition)))
			near(t, "the score", must(e.Score(t.Context(), late)).LogLikelihoods, []float64{want}, 1e-10)
		}
	}
}

// A wide prior that is centred on zero would pull at a level this far away.
func TestAFaintStartFarFromZero(t *testing.T) {
	m := harmonics(2, 365.25)
	d, e := simulated(rand.New(rand.NewPCG(3, 22)), m, 0, 200), must(New(device, m))
	want := must(e.Score(t.Context(), d)).LogLikelihoods
	for i := range d.Values {
		d.Values[i] += 1e8
	}
	near(t, "the score", must(e.Score(t.Context(), d)).LogLikelihoods, want, 1e-8)
}

// The sensors give the state, so the likelihood is that of as many of them as there are noises, given the last state.
func TestMoreExactSensorsThanNoises(t *testing.T) {
	const steps = 400
	for seed := range 12 {
		r := rand.New(rand.NewPCG(uint64(seed), 23))
		n := 2 + seed%3
		noises, normal := 1+r.IntN(n-1), func(_, _ int, _ float64) float64 { return r.NormFloat64() }
		m := Model{Transition: identity(n), Observation: identity(n), ObservationNoise: mat.NewDense(n, n, nil), InitialCovariance: identity(n)}
		m.Transition.Apply(normal, m.Transition)
		m.Transition.Scale(0.95/mat.Norm(m.Transition, 2), m.Transition)
		m.Observation.Apply(normal, m.Observation)
		m.ProcessNoise, _ = roundedSquare(r, n, noises)
		states, data, _ := m.Simulate(1, []int{steps}, datasets.Series{})
		density := func(y []float64, state *mat.Dense, mean []float64) float64 {
			z, expected := mat.DenseCopyOf(m.Observation.Slice(0, len(y), 0, n)), make([]float64, len(y))
			addProduct(expected, z, mean)
			var c mat.Dense
			c.Product(z, state, z.T())
			normal, _ := distmv.NewNormal(expected, mat.NewSymDense(len(y), c.RawMatrix().Data), nil)
			return normal.LogProb(y)
		}
		want := density(data.Values[:n], m.InitialCovariance, make([]float64, n))
		for step := 1; step < steps; step++ {
			predicted := make([]float64, n)
			addProduct(predicted, m.Transition, states.Values[(step-1)*n:])
			want += density(data.Values[step*n:][:noises], m.ProcessNoise, predicted)
		}
		d, e := Data{Series: data}, must(New(device, m))
		p := must(e.Smooth(t.Context(), d, Variances))
		near(t, "the log-likelihood", []float64{p.Total(), tracked(t, m, d)}, []float64{want, want}, 1e-9)
		near(t, "the states", p.Means.Values, states.Values, 1e-9)
		near(t, "their variances", p.Spreads.Values, make([]float64, steps*n), 0)
		data.Values[100*n-1] += 1e-4
		if failure := must(e.Score(t.Context(), d)).Failures[0]; failure == nil || failure.Step != 99 {
			t.Errorf("a wrong reading at step 99 gives %v", failure)
		}
	}
}

// The prior is huge in the units of the observation, though not beside its noise's number.
func TestAHugePriorInSmallUnits(t *testing.T) {
	for seed := range 6 {
		r := rand.New(rand.NewPCG(uint64(seed), 24))
		m := randomModel(r, sizes{4, 1, 0})
		m.Observation.Scale(0x1p27, m.Observation)
		m.ProcessNoise.Scale(0x1p-54, m.ProcessNoise)
		m.InitialMean, m.StateOffset, m.InitialCovariance = nil, nil, m.ProcessNoise
		d := simulated(r, m, 0.2, 9)
		m.InitialCovariance = identity(4)
		m.InitialCovariance.Scale(1e15, m.InitialCovariance)
		l, _, smoothed, _ := oracle(m, d.Values, nil)
		p := must(must(New(device, m)).Smooth(t.Context(), d, Variances))
		near(t, "the log-likelihood", p.LogLikelihoods, []float64{l}, 1e-9)
		for i, v := range p.Spreads.Values {
			want := smoothed.covariances[4*i+i%4]
			near(t, "a state", []float64{v / want, (p.Means.Values[i] - smoothed.means[i]) / math.Sqrt(want)}, []float64{1, 0}, 1e-8)
		}
	}
}

// damped has a slope that fades, and a season.
func damped(n int) Model {
	m := seasonal(n, 1)
	m.Transition.Set(1, 1, 0.5)
	m.Diffuse = slices.Repeat([]bool{true}, n)
	return m
}

// The start of a series that begins late has all but faded by then.
func TestThePreciseFilterHandsOverItsTail(t *testing.T) {
	t.Parallel()
	const gap, steps, ahead = 30, 110, 3
	r, driven, exact := rand.New(rand.NewPCG(4, 22)), damped(4), diffuseAR(0.7, -0.1)
	exact.StateOffset = make([]float64, 2)
	driven.StateOffset = make([]float64, 4)
	driven.Control = randomMatrix(r, 4, 1)
	exact.ObservationNoise.Zero()
	for _, m := range []Model{driven, exact} {
		e, d := must(New(device, m)), simulated(r, m, 0.1, 5, steps)
		floats.AddConst(nan, d.At(1)[:gap])
		_, d.Varying = varyingModels(r, m, steps+ahead, []Part{StateOffset})
		near(t, "all the results", everything(t, e, d), everything(t, precisely(m), d), 1e-10)
		if e.runner.tails.runner == nil {
			t.Error("no tail was run")
		}
		d.At(1)[100] = 1e300
		if failure := must(e.Score(t.Context(), d)).Failures[1]; failure == nil || failure.Step != 100 {
			t.Errorf("the failure is %v", failure)
		}
	}
}

// The season of a day that is always missing is never pinned down. That is no sign of a start that has faded.
func TestASeasonThatIsNeverSeenNeedsNoPreciseFilter(t *testing.T) {
	m := damped(5)
	d := simulated(rand.New(rand.NewPCG(5, 22)), m, 0, 14)
	for i := 1; i < len(d.Values); i += 4 {
		d.Values[i] = nan
	}
	if doubts(t, m, d, likelihoodTask) {
		t.Error("the covariance form is in doubt")
	}
	agreesWithOracle(t, m, d)
}
