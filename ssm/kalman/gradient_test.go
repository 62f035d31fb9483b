package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm/internal/recur"
)

// direction returns a change to a part. That to a covariance is symmetric, and keeps its null space.
func direction(r *rand.Rand, part Part, m *mat.Dense) []float64 {
	rows, cols := m.Dims()
	change := randomMatrix(r, rows, cols)
	if part.isCovariance() {
		recur.Symmetrise(change)
		change.Product(m, mat.DenseCopyOf(change), m)
		change.Scale(1/max(mat.Norm(m, 1), 1), change)
	}
	return recur.Flat(change)
}

// slope is the derivative of f at 0, by central differences of the fourth order.
func slope(f func(h float64) float64) float64 {
	const h = 1e-4
	return (8*(f(h)-f(-h)) - f(2*h) + f(-2*h)) / (12 * h)
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	t.Parallel()
	parts := slices.DeleteFunc(Parts(), func(p Part) bool { return p == ProcessScale })
	for seed := range 20 {
		r := rand.New(rand.NewPCG(uint64(seed), 31))
		s := sizes{1 + r.IntN(4), 1 + r.IntN(3), 1 + r.IntN(2)}
		if seed < 2 {
			s.states, s.obsDim = 18, 3 // too large to unroll
		}
		m := randomModel(r, s)
		m.Transition.Scale(0.9/max(mat.Norm(m.Transition, 2), 0.1), m.Transition)
		m.Observation.Apply(func(_, _ int, _ float64) float64 { return r.NormFloat64() }, m.Observation)
		switch seed % 5 {
		case 1:
			m.Diffuse = make([]bool, s.states)
			m.Diffuse[0], m.Diffuse[r.IntN(s.states)] = true, true
			m.InitialCovariance = m.known()
		case 2:
			m.ProcessNoise = randomCovariance(r, s.states, r.IntN(s.states))
		case 3:
			m.ObservationNoise = randomCovariance(r, s.obsDim, s.obsDim-1)
		}
		d := simulated(r, m, 0.2, 12, 9, 0)
		d.Inputs.At(0)[12*s.inputs-1] = nan // It acts on nothing.
		if seed%5 == 4 {
			m.InitialCovariance.Scale(1e8, m.InitialCovariance)
		}
		results := []Gradient{must(only(m).Gradient(t.Context(), d, parts...)), must(must(New(device, m, m, m)).Gradient(t.Context(), d, parts...))}
		for _, part := range parts {
			change := direction(r, part, m.Part(part))
			var moved []Model // all in one engine, so that it compiles once
			for _, h := range []float64{1e-4, -1e-4, 2e-4, -2e-4} {
				at := m.Clone()
				floats.AddScaled(at.Part(part).RawMatrix().Data, h, change)
				moved = append(moved, at, at, at)
			}
			four := slices.Repeat(lists.Range(3), 4)
			l := must(must(New(device, moved...)).Score(t.Context(), Data{Series: pickSeries(d.Series, four, 0), Inputs: pickSeries(d.Inputs, four, 0)})).LogLikelihoods
			for i := range 3 {
				want := (8*(l[i]-l[3+i]) - l[6+i] + l[9+i]) / 12e-4
				for _, g := range results {
					near(t, fmt.Sprint(seed, " ", part), []float64{floats.Dot(g.Parts[part].At(i), change)}, []float64{want}, 1e-6)
				}
			}
		}
	}
}

// varyingModels returns a model for each step, and the data's form of some of their parts.
func varyingModels(r *rand.Rand, m Model, steps int, parts []Part) ([]Model, map[Part]datasets.Series) {
	models, rows, varying := make([]Model, steps), map[Part][]float64{}, map[Part]datasets.Series{}
	for t := range models {
		models[t] = m.Clone()
		other := randomModel(r, m.sizes())
		if t%3 == 2 {
			other.ProcessNoise = randomCovariance(r, m.sizes().states, 1)
		}
		for _, part := range parts {
			models[t].Part(part).Copy(other.Part(part))
			rows[part] = append(rows[part], recur.Flat(other.Part(part))...)
		}
	}
	for _, part := range parts {
		varying[part] = datasets.NewSeries(len(rows[part])/steps, rows[part])
	}
	return models, varying
}

func TestMatricesThatVaryWithTime(t *testing.T) {
	t.Parallel()
	const steps, ahead = 6, 2
	for seed := range 14 {
		r := rand.New(rand.NewPCG(uint64(seed), 32))
		s := sizes{1 + r.IntN(3), 1 + r.IntN(2), 1}
		m, parts := randomModel(r, s), partNames[:partA1]
		if seed%2 == 0 {
			parts = parts[seed/2:][:1]
		}
		if seed%3 == 0 {
			m.Diffuse = append([]bool{true}, make([]bool, s.states-1)...)
		}
		d := simulated(r, m, 0.2, steps)
		var models []Model
		models, d.Varying = varyingModels(r, m, steps+ahead, parts)
		if noise, varies := d.Varying[ObservationNoise]; varies && seed%4 == 1 {
			models[1].ObservationNoise = randomCovariance(r, s.obsDim, s.obsDim-1)
			copy(rowOf(noise, 0, 1), recur.Flat(models[1].ObservationNoise))
		}
		inputs := noInputs(s, d, ahead)
		l, filtered, smoothed, seen := varyingOracle(models, slices.Concat(d.Values, slices.Repeat([]float64{nan}, ahead*s.obsDim)), slices.Concat(d.Inputs.Values, inputs.Values))
		same := func(what string, result Moments, want moments, from int) {
			t.Helper()
			got, n := moments{result.Means.Values, result.Spreads.Values}, result.Means.Dim
			want = moments{want.means[from*n:][:len(got.means)], want.covariances[from*n*n:][:len(got.covariances)]}
			near(t, fmt.Sprint(seed, what), got.determined(n), want.determined(n), 1e-9)
		}
		for _, e := range []*Engine{only(m), only(m, covarianceKind), precisely(m)} {
			f, sm := must(e.Filter(t.Context(), d, Covariances)), must(e.Smooth(t.Context(), d, Covariances))
			forecast := must(e.Forecast(t.Context(), d, ahead, inputs, Covariances))
			near(t, "log-likelihoods", []float64{f.Total(), sm.Total(), forecast.Total()}, []float64{l, l, l}, 1e-9)
			same(" filtered", f.Moments, filtered, 0)
			same(" smoothed", sm.Moments, smoothed, 0)
			same(" forecast", forecast.Observations, seen, steps)
		}

		tracker := must(NewTracker(m, parts...))
		for step := range steps {
			for _, part := range parts {
				must(0, tracker.Set(part, rowOf(d.Varying[part], 0, step)))
			}
			must(0, tracker.Step(rowOf(d.Series, 0, step), rowOf(d.Inputs, 0, step)))
		}
		same(" tracked", Moments{datasets.NewSeries(s.states, tracker.Mean()), datasets.NewSeries(1, tracker.Covariance())}, filtered, steps-1)
		near(t, "a tracker's log-likelihood", []float64{tracker.LogLikelihood()}, []float64{l}, 1e-9)

		e := must(New(device, m))
		g := must(e.Gradient(t.Context(), d, parts...))
		for _, part := range parts {
			var change []float64
			for _, at := range models[:steps] {
				change = append(change, direction(r, part, at.Part(part))...)
			}
			values := d.Varying[part].Values[:len(change)]
			given := slices.Clone(values)
			want := slope(func(h float64) float64 {
				defer copy(values, given)
				floats.AddScaled(values, h, change)
				return must(e.Score(t.Context(), d)).Total()
			})
			near(t, fmt.Sprint(seed, " by ", part), []float64{floats.Dot(g.Parts[part].Values, change)}, []float64{want}, 1e-6)
		}
	}
}

// With fixed weights under a diffuse start, the best noise is the unbiased estimate of least squares.
func TestAFitToARegressionIsLeastSquares(t *testing.T) {
	const steps = 40
	r := rand.New(rand.NewPCG(1, 33))
	var series, regressors [][]float64
	var want []float64
	for _, size := range []float64{1, 1e6} {
		x, y := randomMatrix(r, steps, 3), mat.NewVecDense(steps, recur.Flat(randomMatrix(r, 1, steps)))
		x.Mul(x, mat.NewDiagDense(3, []float64{1, size, 1 / size}))
		var weights, errors mat.VecDense
		must(0, weights.SolveVec(x, y))
		errors.MulVec(x, &weights)
		errors.SubVec(y, &errors)
		series, regressors = append(series, y.RawVector().Data), append(regressors, recur.Flat(x))
		want = append(want, mat.Dot(&errors, &errors)/(steps-3))
	}
	d := Data{Series: datasets.NewSeries(1, series...), Varying: map[Part]datasets.Series{Observation: datasets.NewSeries(3, regressors...)}}
	start := regressed(identity(3), mat.NewDense(1, 3, []float64{1, 1, 1}))
	for i, fit := range must(FitEach(t.Context(), device, d, []Model{start}, FitOptions{})) {
		near(t, string(fit.Stop), recur.Flat(fit.Model.ObservationNoise), want[i:i+1], 1e-5)
	}
}

func TestBadVaryingParts(t *testing.T) {
	e, rows := engine(fmt.Sprintf(level, 1, 1, 1)), func(values ...float64) datasets.Series { return datasets.NewSeries(1, values) }
	for want, varying := range map[string]map[Part]datasets.Series{
		`the model has no matrix "initial_mean" that can vary with time`: {InitialMean: rows(1, 2)},
		`the model has no matrix "control" that can vary with time`:      {Control: rows(1, 2)},
		"the varying transition has 1 steps for series 0, and needs 2":   {Transition: rows(1)},
		"the varying observation holds NaN":                              {Observation: rows(1, math.NaN())},
		"the varying process_noise[0][0] is a variance, and is negative": {ProcessNoise: rows(1, -1)},
		"the varying transition has 2 values at a step, and must have 1": {Transition: datasets.NewSeries(2, []float64{1, 2, 3, 4})},
	} {
		if _, err := e.Score(t.Context(), Data{Series: rows(1, 2), Varying: varying}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADestinationKeepsItsMemory(t *testing.T) {
	e, d := engine(fmt.Sprintf(level, 1, 1, 1)), one(1, 1, 2, 3)
	p := must(e.Filter(t.Context(), one(1, 9, 8, 7, math.Inf(1)), Variances))
	memory := &p.Means.Values[0]
	must(0, e.SmoothInto(t.Context(), &p, d, MeansOnly))
	near(t, "the means", p.Means.Values, must(e.Smooth(t.Context(), d, MeansOnly)).Means.Values, 0)
	if &p.Means.Values[0] != memory || p.Err() != nil || p.Spreads.Dim != 0 {
		t.Errorf("got %+v", p)
	}
}

// The model's own matrix is wrong, and the data gives the right one at every step.
func TestAFitHonoursEachPartThatVaries(t *testing.T) {
	t.Parallel()
	const steps = 60
	r := rand.New(rand.NewPCG(1, 34))
	for i, part := range slices.Concat(partNames[:partA1], []Part{ObservationNoise, ObservationNoise}) {
		truth := randomModel(r, sizes{1, 1, 1})
		truth.Transition, truth.Observation, truth.Diffuse = identity(1), identity(1), []bool{true}
		start := truth.Clone()
		start.Part(part).Set(0, 0, truth.Part(part).At(0, 0)+0.5)
		switch partID(i) { // Only one of the two has exact observations.
		case partA1:
			truth.ObservationNoise.Zero()
		case partA1 + 1:
			start.ObservationNoise.Zero()
		}
		d := simulated(r, truth, 0.1, steps)
		options := FitOptions{Free: slices.DeleteFunc([]Part{ProcessNoise, ObservationNoise, Control}, func(p Part) bool { return p == part })}
		want := must(Fit(t.Context(), device, d, truth, options))
		d.Varying = map[Part]datasets.Series{part: datasets.NewSeries(1, slices.Repeat(recur.Flat(truth.Part(part)), steps))}
		got := must(Fit(t.Context(), device, d, start, options))
		near(t, fmt.Sprint(i, part, got.Stop), []float64{got.LogLikelihood}, []float64{want.LogLikelihood}, 1e-7)
		if len(got.Warnings) > 0 {
			t.Errorf("%d, %s: %v", i, part, got.Warnings)
		}
	}
}
