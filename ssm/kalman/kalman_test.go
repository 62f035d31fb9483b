package kalman

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm/internal/recur"
)

var device, nan = must(cpu.New(cpu.Options{})), math.NaN()

// The oracle and the compiler make much garbage on a small heap, which the collector would otherwise chase all the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(300)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || got[i] != want[i] && (math.IsInf(want[i], 0) || !(math.Abs(got[i]-want[i]) <= tolerance*max(1, math.Abs(want[i])))) {
			t.Fatalf("%s, value %d of %d: got %v, want %v", what, i, len(want), got[i:min(i+4, len(got))], want[i:min(i+4, len(want))])
		}
	}
}

func engine(text string) *Engine { return must(New(device, must(Parse([]byte(text))))) }

func one(dim int, values ...float64) Data { return Data{Series: datasets.NewSeries(dim, values)} }

// randomMatrix holds eighths, so that products are exact and a singular covariance is exactly so.
func randomMatrix(r *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return math.Round(6*r.NormFloat64()) / 8 }, m)
	return m
}

func randomCovariance(r *rand.Rand, n, rank int) *mat.Dense {
	c := mat.NewDense(n, n, nil)
	if rank > 0 {
		root := randomMatrix(r, n, rank)
		c.Mul(root, root.T())
	}
	for i := 0; i < n && rank >= n; i++ {
		c.Set(i, i, c.At(i, i)+0.25)
	}
	return c
}

func randomModel(r *rand.Rand, s sizes) Model {
	n, vector := s.states, func(n int) []float64 { return recur.Flat(randomMatrix(r, 1, n)) }
	m := Model{
		Transition: randomMatrix(r, n, n), Observation: randomMatrix(r, s.obsDim, n),
		ProcessNoise: randomCovariance(r, n, n), ObservationNoise: randomCovariance(r, s.obsDim, s.obsDim),
		InitialMean: vector(n), InitialCovariance: randomCovariance(r, n, n), StateOffset: vector(n), ObservationOffset: vector(s.obsDim),
	}
	if n > 4 {
		m.Transition.Scale(0.25, m.Transition)
	}
	if s.inputs > 0 {
		m.Control = randomMatrix(r, n, s.inputs)
	}
	return m
}

func simulated(r *rand.Rand, m Model, missing float64, lengths ...int) (d Data) {
	if s := m.sizes(); s.inputs > 0 {
		d.Inputs = must(recur.NewSeries(lengths, s.inputs))
		copy(d.Inputs.Values, recur.Flat(randomMatrix(r, 1, len(d.Inputs.Values))))
	}
	_, d.Series, _ = m.Simulate(r.Uint64(), lengths, d.Inputs)
	for i := range d.Values {
		if r.Float64() < missing {
			d.Values[i] = nan
		}
	}
	return d
}

// agreesWithOracle tries each form, whatever the size.
func agreesWithOracle(t *testing.T, m Model, d Data) {
	t.Helper()
	engineAgreesWithOracle(t, only(m), m, d)
}

func engineAgreesWithOracle(t *testing.T, e *Engine, m Model, d Data) {
	t.Helper()
	ctx, s := t.Context(), m.sizes()
	const ahead, tolerance = 2, 1e-9
	l, filtered, smoothed, seen := oracle(m, slices.Concat(d.Values, slices.Repeat([]float64{nan}, ahead*s.obsDim)), slices.Concat(d.Inputs.Values, make([]float64, ahead*s.inputs)))
	for _, form := range []formKind{udKind, covarianceKind} {
		e.try(form)
		f, sm, forecast := must(e.Filter(ctx, d, Covariances)), must(e.Smooth(ctx, d, Covariances)), must(e.Forecast(ctx, d, ahead, noInputs(s, d, ahead), Covariances))
		near(t, "log-likelihood", []float64{f.Total(), sm.Total(), forecast.Total()}, []float64{l, l, l}, tolerance)
		same := func(what string, n int, got, want moments) {
			t.Helper()
			near(t, what, got.determined(n), want.determined(n), tolerance)
		}
		same("filtered", s.states, moments{slices.Concat(f.Means.Values, forecast.States.Means.Values), slices.Concat(f.Spreads.Values, forecast.States.Spreads.Values)}, filtered)
		same("smoothed", s.states, moments{sm.Means.Values, sm.Spreads.Values}, moments{smoothed.means[:len(sm.Means.Values)], smoothed.covariances[:len(sm.Spreads.Values)]})
		same("forecast", s.obsDim, moments{forecast.Observations.Means.Values, forecast.Observations.Spreads.Values}, moments{seen.means[len(d.Values):], seen.covariances[len(d.Values)*s.obsDim:]})
		for i, v := range must(e.Smooth(ctx, d, Variances)).Spreads.Values {
			near(t, "smoothed variances", []float64{v}, smoothed.covariances[i*s.states+i%s.states:][:1], tolerance)
		}
	}
}

func TestAgainstTheJointGaussian(t *testing.T) {
	for seed := range 120 {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		s := sizes{1 + r.IntN(4), 1 + r.IntN(3), r.IntN(3)}
		if seed%40 < 5 && seed < 80 {
			s.states, s.obsDim = 9, 8 // too large to unroll
		}
		m := randomModel(r, s)
		kind := []string{"plain", "singular process", "exact sensor", "diffuse", "known start"}[seed%5]
		switch kind {
		case "singular process":
			m.ProcessNoise = randomCovariance(r, s.states, r.IntN(s.states))
		case "exact sensor":
			m.ObservationNoise = randomCovariance(r, s.obsDim, r.IntN(s.obsDim))
		case "diffuse":
			for range s.states {
				m.Diffuse = append(m.Diffuse, r.IntN(3) > 0)
			}
		case "known start":
			m.InitialCovariance = randomCovariance(r, s.states, r.IntN(s.states))
		}
		t.Run(fmt.Sprint(seed, kind), func(t *testing.T) {
			t.Parallel()
			agreesWithOracle(t, m, simulated(r, m, 0.25, 1+r.IntN(20/(s.states+1)+1)))
			if again := must(Parse(must(m.JSON()))); string(must(again.JSON())) != string(must(m.JSON())) {
				t.Errorf("%s does not read back", must(m.JSON()))
			}
		})
	}
}

func TestModelsThatBreakTheTextbookFilter(t *testing.T) {
	t.Parallel()
	trend := `"transition": [[1, 1], [0, 1]], "observation": [[1, 0]], "process_noise": [[0.5, 0], [0, 0.01]], "observation_noise": [[1]], `
	for name, text := range map[string]string{
		"a prior of 1e16": trend + `"initial_covariance": [[1e16, 0], [0, 1e16]]`,
		"a prior of 1e40": trend + `"initial_covariance": [[1e40, 0], [0, 1e40]]`,
		"ARMA(1, 1) without sensor noise": `"transition": [[0.5, 1], [0, 0]], "observation": [[1, 0]], "observation_noise": [[0]],
			"process_noise": [[1, 0.25], [0.25, 0.0625]], "initial_covariance": [[1.75, 0.25], [0.25, 0.0625]]`,
		"a diffuse season": `"transition": [[1,0,0,0], [0,-1,-1,-1], [0,1,0,0], [0,0,1,0]], "observation": [[1,1,0,0]], "observation_noise": [[0.3]],
			"process_noise": [[0.1,0,0,0], [0,0.2,0,0], [0,0,0,0], [0,0,0,0]], "diffuse": true`,
		"two sensors on one diffuse sum": `"transition": [[1, 0.1], [0, 0.9]], "observation": [[0.3, 0.7], [0.6, 1.4]], "diffuse": true,
			"process_noise": [[1, 0], [0, 1]], "observation_noise": [[1, 0], [0, 2]]`,
	} {
		t.Run(name, func(t *testing.T) {
			m := must(Parse([]byte("{" + text + "}")))
			source := m
			source.InitialCovariance = m.ProcessNoise
			d := simulated(rand.New(rand.NewPCG(1, 2)), source, 0, 60/m.sizes().states)
			d.Values[2] = nan
			agreesWithOracle(t, m, d)
		})
	}
}

// The third state is the sum of two whose difference stays unknown.
func TestSmoothingBesideAHugeVariance(t *testing.T) {
	m := must(Parse([]byte(`{"transition": [[1,0,0], [0,1,0], [0.3,0.7,0]], "observation": [[0,0,1]], "observation_noise": [[1]],
		"process_noise": [[0.1,0,0], [0,0.2,0], [0,0,0.1]], "initial_covariance": [[1e12,0,0], [0,1e12,0], [0,0,1]]}`)))
	d := one(1, 1, 2, 4, 3, 5)
	_, _, want, _ := oracle(m, d.Values, nil)
	for i, v := range must(must(New(device, m)).Smooth(t.Context(), d, Variances)).Spreads.Values {
		near(t, "smoothed variances", []float64{v}, want.covariances[i*3+i%3:][:1], 1e-9)
	}
}

// The variances of such a model fade to nothing, and the smoother climbs back through them.
func TestSmoothingALongExactSeries(t *testing.T) {
	for seed := range 6 {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		m := randomModel(r, sizes{13, 1, 0})
		m.ProcessNoise = randomCovariance(r, 13, 1)
		m.ObservationNoise.Zero()
		d := simulated(r, m, 0.1, 70)
		// The covariance form may doubt its filtered variances, but these do not depend on their last digits.
		want, _ := attempt(t, m, d, variant{task: smoothTask, spread: Variances, form: covarianceKind})
		near(t, "smoothed variances", must(only(m).Smooth(t.Context(), d, Variances)).Spreads.Values, want.results[spreadSlot].Values, 1e-9)
	}
}

// The models of one shape share their programs, as in a list of models, since compiling would take most of the time.
func TestRandomDiffuseStarts(t *testing.T) {
	t.Parallel()
	engines := map[[3]int]*Engine{}
	for seed := range 200 {
		r := rand.New(rand.NewPCG(uint64(seed), 7))
		m := randomModel(r, sizes{1 + r.IntN(5), 1 + r.IntN(3), 0})
		for range m.InitialMean {
			m.Diffuse = append(m.Diffuse, r.IntN(4) > 0)
		}
		d := simulated(r, m, 0.3, 1+r.IntN(7))
		key := [3]int{len(m.Diffuse), d.Dim, countTrue(m.Diffuse)}
		if engines[key] == nil {
			engines[key] = only(m)
			engines[key].runner.shared = nil
			for _, id := range patterned {
				floats.AddConst(nan, engines[key].runner.pattern[id])
			}
		}
		engines[key].systems[0] = m.system()
		t.Run(fmt.Sprint(seed), func(t *testing.T) { engineAgreesWithOracle(t, engines[key], m, d) })
	}
}

const level = `{"transition": [[1]], "observation": [[1]], "process_noise": [[%v]], "observation_noise": [[%v]], "initial_covariance": [[%v]]}`

func TestSmallKnownAnswers(t *testing.T) {
	sensors := `{"transition": [[1]], "observation": [[1], [1]], "process_noise": [[1]], "observation_noise": [[1, %v], [%[1]v, 1]], "initial_covariance": [[1]]}`
	for _, c := range []struct {
		model string
		data  Data
		want  []float64
	}{
		{fmt.Sprintf(level, 1, 1, 1), one(1, 1), []float64{0.5, 0.5, -1.515512}},
		{fmt.Sprintf(level, 1, 1, 1e16), one(1, 3), []float64{3, 1, -19.339619}},
		{fmt.Sprintf(sensors, 0), one(2, 2, nan), []float64{1, 0.5, -2.265512}},
		{fmt.Sprintf(sensors, 0.9), one(2, nan, 2), []float64{1, 0.5, -2.265512}},
	} {
		p := must(engine(c.model).Filter(t.Context(), c.data, Variances))
		near(t, c.model, []float64{p.Means.Values[0], p.Spreads.Values[0], p.Total()}, c.want, 1e-6)
	}
}

func nile(t *testing.T, scale float64) Data {
	d := Data{Series: must(tables.Read(t.Context(), "../../examples/nile.csv", datasets.TableOptions{})).Series}
	floats.Scale(scale, d.Values)
	return d
}

// Durbin & Koopman's local level model.
func TestTheNile(t *testing.T) {
	for _, k := range []float64{1, 1e-8, 1e8} {
		m := must(Parse(fmt.Appendf(nil, level, 1469.1*k*k, 15099*k*k, 1e7*k*k)))
		p := must(must(New(device, m)).Smooth(t.Context(), nile(t, k), Variances))
		near(t, "with a prior", []float64{p.Total() + 100*math.Log(k), p.Means.Values[0] / k, p.Spreads.Values[0] / k / k}, []float64{-641.585578, 1111.220258, 4030.532767}, 1e-9)
		m.Diffuse = []bool{true}
		near(t, "diffuse", []float64{must(must(New(device, m)).Score(t.Context(), nile(t, k))).Total() + 99*math.Log(k)}, []float64{-632.5456}, 1e-7)
		start, free, _ := Preset(LocalLevel, nile(t, k).Series)
		for method, tolerance := range map[Method]float64{Direct: 3e-5, EM: 1e-3} {
			fit := must(Fit(t.Context(), device, nile(t, k), start, FitOptions{Free: free, Method: method}))
			near(t, string(fit.Stop), []float64{fit.Model.ObservationNoise.At(0, 0) / k / k, fit.Model.ProcessNoise.At(0, 0) / k / k}, []float64{15098.7, 1469.2}, tolerance)
		}
	}
}

// KFAS's results on US macro series with gaps, as statsmodels publishes them.
func TestMacroWithGaps(t *testing.T) {
	if os.Getenv("MOTE_DATA") == "" {
		t.Skip("MOTE_DATA names no folder of published data")
	}
	read := func(name string, columns ...string) []float64 {
		return must(tables.Read(t.Context(), filepath.Join(os.Getenv("MOTE_DATA"), "macro_missing", name), datasets.TableOptions{Columns: columns})).Values
	}
	levels := read("macrodata.csv", "realgdp", "realcons", "realinv")
	y := floats.SubTo(make([]float64, len(levels)-3), levels[3:], levels[:len(levels)-3])
	for _, gap := range [][3]int{{0, 1, 50}, {0, 120, 130}, {1, 20, 70}, {2, 40, 90}, {2, 120, 130}} {
		for row := gap[1]; row <= gap[2]; row++ {
			y[(row-1)*3+gap[0]] = nan
		}
	}
	identity, prior := mat.NewDense(3, 3, []float64{1, 0, 0, 0, 1, 0, 0, 0, 1}), new(mat.Dense)
	prior.Scale(1e6, identity)
	m := Model{Transition: identity, Observation: identity, ProcessNoise: identity, ObservationNoise: identity, InitialCovariance: prior}
	p := must(must(New(device, m)).Smooth(t.Context(), one(3, y...), MeansOnly))
	near(t, "log-likelihood", []float64{p.Total()}, []float64{-205310.9767}, 1e-9)
	near(t, "smoothed means", p.Means.Values, read("results_smoothing_R.csv", "alphahat1", "alphahat2", "alphahat3"), 1e-8)
}

// numbers lists, for each series, what the filter, the smoother and the gradient find.
func numbers(t *testing.T, e *Engine, d Data) (all [][]float64) {
	f, s := must(e.Filter(t.Context(), d, Covariances)), must(e.Smooth(t.Context(), d, Covariances))
	g := must(e.Gradient(t.Context(), d, Transition, ProcessNoise))
	determined := func(p Posterior, i int) []float64 {
		return moments{p.Means.At(i), p.Spreads.At(i)}.determined(e.states)
	}
	for i := range d.Count() {
		all = append(all, slices.Concat(f.LogLikelihoods[i:i+1], s.LogLikelihoods[i:i+1], determined(f, i),
			determined(s, i), g.Parts[Transition].At(i), g.Parts[ProcessNoise].At(i)))
	}
	return all
}

func TestBatchesEqualSeparateRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	m := randomModel(r, sizes{3, 2, 1})
	e := must(New(device, m))
	for name, d := range map[string]Data{
		"shared gaps": simulated(r, m, 0, slices.Repeat([]int{9, 4}, 30)...),
		"own gaps":    simulated(r, m, 0.3, 1, 2, 100, 0, 7, 7, 8, 30, 3, 12, 1),
	} {
		all := numbers(t, e, d)
		for i := range d.Count() {
			alone := numbers(t, e, Data{Series: datasets.NewSeries(2, d.At(i)), Inputs: datasets.NewSeries(1, d.Inputs.At(i))})
			near(t, name, all[i], alone[0], 1e-14)
		}
	}
}

func TestABadSeriesSpoilsNoOther(t *testing.T) {
	models := []Model{must(Parse(fmt.Appendf(nil, level, 0, 0, 1))), must(Parse(fmt.Appendf(nil, level, 1, 1, 1)))}
	data := Data{Series: datasets.NewSeries(1, []float64{2, 2, 3, 2}, []float64{1, math.Inf(1)}, []float64{1}, []float64{2, 2})}
	p := must(must(New(device, models[0], models[1], models[1], models[0])).Filter(t.Context(), data, Variances))
	near(t, "log-likelihoods", p.LogLikelihoods, []float64{math.Inf(-1), math.Inf(-1), -1.515512, -2.918939}, 1e-6)
	if p.Failures[0].Step != 2 || p.Failures[1].Error() != "step 1: the observation is too large" || p.Means.Values[1] != 2 || !math.IsNaN(p.Means.Values[2]) {
		t.Errorf("got %v and %v", p.Failures, p.Means.Values)
	}
}

func TestTracker(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	m := randomModel(r, sizes{4, 2, 1})
	d := simulated(r, m, 0.2, 20)
	want, tracker := must(must(New(device, m)).Filter(t.Context(), d, Covariances)), must(NewTracker(m))
	for step := range 20 {
		if err := tracker.Step(d.Values[2*step:][:2], d.Inputs.Values[step:][:1]); err != nil {
			t.Fatal(err)
		}
		near(t, "moments", slices.Concat(tracker.Mean(), tracker.Covariance()), slices.Concat(want.Means.Values[4*step:][:4], want.Spreads.Values[16*step:][:16]), 0)
	}
	near(t, "log-likelihood", []float64{tracker.LogLikelihood()}, want.LogLikelihoods, 0)
	if n := testing.AllocsPerRun(10, func() { _ = tracker.Step(d.Values[:2], d.Inputs.Values[:1]) }); n != 0 || tracker.Step(nil, nil) == nil {
		t.Errorf("a step makes %v allocations, or takes any size", n)
	}
}

// The two methods share nothing but the filter, so they check each other.
func TestEMAndDirectReachOneMaximum(t *testing.T) {
	t.Parallel()
	for i, free := range [][]Part{
		{ProcessNoise, ObservationNoise},
		{Transition, Control, StateOffset, ProcessScale},
		{Observation, ObservationOffset, ObservationNoise},
		{InitialMean, InitialCovariance, Control},
	} {
		r := rand.New(rand.NewPCG(uint64(i), 9))
		truth := randomModel(r, sizes{2, 3, 1})
		truth.Transition = mat.NewDense(2, 2, []float64{0.7, 0.2, -0.3, 0.5})
		truth.InitialCovariance.Scale(30, truth.InitialCovariance) // a faint one has its maximum at a singular matrix, where EM crawls
		d := simulated(r, truth, 0.2, slices.Repeat([]int{12, 5}, 70)...)
		em, direct := must(Fit(t.Context(), device, d, truth, FitOptions{Free: free, Method: EM})), must(Fit(t.Context(), device, d, truth, FitOptions{Free: free}))
		near(t, fmt.Sprint(free, em.Stop, direct.Stop), []float64{em.LogLikelihood}, []float64{direct.LogLikelihood}, 1e-7)
		if !slices.IsSorted(em.Trace) || em.LogLikelihood < em.Trace[0]+0.5 || mat.Equal(direct.Model.Transition, truth.Transition) == slices.Contains(free, Transition) {
			t.Errorf("%v: EM went from %v to %v, or a held matrix moved", free, em.Trace[0], em.LogLikelihood)
		}
	}
}

func TestAFitLeavesATinyVariance(t *testing.T) {
	t.Parallel()
	for _, start := range [][2]float64{{1e4, 0.01}, {1, 1e-4}, {1e-6, 1e4}, {1e-5, 1}} {
		m := must(Parse(fmt.Appendf(nil, level, start[0], start[1], 1)))
		m.Diffuse = []bool{true}
		for _, method := range []Method{Direct, EM} {
			fit := must(Fit(t.Context(), device, nile(t, 1), m, FitOptions{Method: method}))
			near(t, fmt.Sprint(start, method, fit.Stop), []float64{fit.LogLikelihood}, []float64{-632.5456}, 1e-7)
		}
	}
}

func TestAConstantSeriesWarns(t *testing.T) {
	d := one(1, 5, 5, 5, 5, 5, 5)
	start, free, _ := Preset(LocalLevel, d.Series)
	if fit := must(Fit(t.Context(), device, d, start, FitOptions{Free: free})); !strings.Contains(fmt.Sprint(fit.Warnings), "collapsed") {
		t.Errorf("the warnings are %v", fit.Warnings)
	}
}

func TestBadModels(t *testing.T) {
	good := fmt.Sprintf(level, 2, 3, 4)
	for _, c := range [][3]string{
		{"process_noise", "process_nois", `"process_nois"`},
		{"[[2]]", "[[-2]]", "negative"},
		{"[[3]]", "[[3, 0], [0, 3]]", "observation_noise is 2×2, and must be 1×1"},
		{"[[2]]", "[[null]]", "process_noise: a list holds null"},
		{"[[2]]", "[2]", "want [[number, …], …]"},
		{"[[4]]", "null", "initial_covariance is missing"},
		{"[[4]]", `[[4]], "initial_mean": [1, 2]`, "initial_mean has 2"},
		{"[[4]]", `[[4]], "initial_mean": []`, "initial_mean is empty"},
		{"[[4]]", `[[4]], "transition": [[2]]`, `"transition" is given twice`},
		{good, `{"transition": [[1]], "emission": {}}`, "this is a hidden Markov model, not a Kalman model: use mote hmm"},
		{good, `{"transition": [[1]], "start": [1]}`, "this is a plain Markov chain"},
		{"[[4]]", `[[4]], "diffuse": "yes"`, "diffuse"},
		{`"transition": [[1]]`, `"transition": [[1], [1, 2]]`, "transition[1]"},
	} {
		if _, err := Parse([]byte(strings.Replace(good, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}
