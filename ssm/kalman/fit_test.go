package kalman

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

func transformed(y []float64, scale, offset float64) []float64 {
	y = slices.Clone(y)
	floats.Scale(scale, y)
	floats.AddConst(offset, y)
	return y
}

func TestUnitsAndOrderChangeNoFit(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 1))
		name, scale := rapid.SampledFrom(presetNames).Draw(rt, "preset"), rapid.SampledFrom([]float64{1e-6, -1, 1e6}).Draw(rt, "scale")
		y, other := awkward(r), awkward(r)
		for i := range y {
			y[i] = math.Round(y[i]*0x1p16) / 0x1p16 // so that the offset rounds nothing
		}
		fits := fitPresets(t, name, Data{Series: datasets.NewSeries(1, y, other, transformed(y, scale, 0), transformed(y, 1, 1e9))})
		spare := float64(len(y) - len(presetStates[name]))
		got := []float64{fits[2].LogLikelihood + spare*math.Log(math.Abs(scale)), fits[3].LogLikelihood}
		near(t, "rescaled and moved", got, []float64{fits[0].LogLikelihood, fits[0].LogLikelihood}, 1e-7)
		swapped := fitPresets(t, name, Data{Series: datasets.NewSeries(1, other, y)})
		if !mat.Equal(swapped[1].Model.ProcessNoise, fits[0].Model.ProcessNoise) || swapped[0].LogLikelihood != fits[1].LogLikelihood {
			rt.Fatal("a series' fit depends on its batch")
		}
	})
}

// A fit's own lanes, one for each column, must agree with the engine on gaps, inputs, held parts and linked noises.
func TestAFitAgreesWithTheEngine(t *testing.T) {
	frees := [][]Part{{ProcessNoise, ObservationNoise, Control}, {ProcessScale, Control}, {ObservationNoise}, {ProcessScale, ObservationNoise}}
	for seed := range 24 {
		r, dim := rand.New(rand.NewPCG(uint64(seed), 2)), 1+seed/12
		m := preset(presetNames[seed%3], datasets.NewSeries(dim, recur.Flat(randomMatrix(r, 9, dim))))
		m.Control = randomMatrix(r, len(m.States), 2)
		if seed >= 20 { // It links the columns, but is of diffuse states only.
			m.InitialCovariance = randomCovariance(rand.New(rand.NewPCG(1, 1)), len(m.States), 1)
		}
		data := simulated(r, m, 0.4, 40, 25, 3, 2, 1, 0)
		fit := must(Fit(t.Context(), device, data, m, FitOptions{Free: frees[seed%4]}))
		near(t, fmt.Sprint(seed, fit.Stop), []float64{fit.LogLikelihood}, []float64{must(must(New(device, fit.Model)).Score(t.Context(), data)).Total()}, 1e-9)
		if fit.Stop != ssm.Converged {
			t.Errorf("seed %d: %s", seed, fit.Stop)
		}
	}
}

// An offset of 0 changes nothing, but makes the model no preset.
func TestAnyStartAndMethodReachTheMaximum(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(10, 11))
	for tried := 0; tried < 4; {
		data := one(1, transformed(awkward(r), 1e4, 1e9)...)
		want := fitPresets(t, LocalTrend, data)[0]
		if want.Agreed == want.Starts {
			continue // it has one maximum
		}
		start := want.Model.Clone()
		start.ObservationOffset = []float64{0}
		start.ProcessNoise, start.ObservationNoise = identity(2), identity(1)
		start.ProcessNoise.Scale(math.Pow10(10*tried-10), start.ProcessNoise)
		tried++
		for _, method := range []Method{Direct, EM} {
			got := must(Fit(t.Context(), device, data, start, FitOptions{Method: method}))
			near(t, string(method), []float64{got.LogLikelihood}, []float64{want.LogLikelihood}, 1e-8)
			if got.Stop != ssm.Converged || got.Starts < 5 || got.Agreed < 1 {
				t.Errorf("%s: got %+v", method, got.Report)
			}
		}
	}
}

func TestInputsOfAnySizeGetTheirWeights(t *testing.T) {
	r := rand.New(rand.NewPCG(12, 13))
	y, u := wandering(r, 100, 0.3, 0, 1), recur.Flat(randomMatrix(r, 1, 100))
	for step := range y {
		y[step] += 1e5 * floats.Sum(u[:step])
	}
	for _, name := range presetNames {
		var want Estimate
		for _, scale := range []float64{1, 1e-6, 1e6} {
			data := one(1, y...)
			data.Inputs = datasets.NewSeries(1, transformed(u, scale, 0))
			got := fitPresets(t, name, data)[0]
			if scale == 1 {
				want = got
			}
			near(t, name, []float64{got.LogLikelihood}, []float64{want.LogLikelihood}, 1e-7)
			near(t, name, []float64{got.Model.Control.At(0, 0) * scale}, []float64{1e5}, 1e-5)
			if got.Stop != ssm.Converged {
				t.Errorf("%s at %g: %s", name, scale, got.Stop)
			}
		}
	}
}

// An autoregression under noise, from a start that knows nothing of the data's units or of the weight's sign.
func TestFreeWeightsInAnyUnits(t *testing.T) {
	t.Parallel()
	model := func(weight float64) Model {
		return must(Parse(fmt.Appendf(nil, `{"transition": [[%g]], "observation": [[1]], "process_noise": [[1]], "observation_noise": [[1]],
			"initial_covariance": [[0]]}`, weight)))
	}
	y := simulated(rand.New(rand.NewPCG(14, 15)), model(-0.8), 0.1, 150).Values
	free := []Part{Transition, ProcessNoise, ObservationNoise, ObservationOffset}
	want := must(Fit(t.Context(), device, one(1, y...), model(-0.8), FitOptions{Free: free, Starts: 1}))
	for _, units := range [][2]float64{{1, 0}, {1e-6, 0}, {1e6, 0}, {1, 1e7}} {
		got := must(Fit(t.Context(), device, one(1, transformed(y, units[0], units[1])...), model(0.9), FitOptions{Free: free}))
		near(t, fmt.Sprint(units, got.Stop), []float64{got.LogLikelihood + float64(got.Steps)*math.Log(units[0])}, []float64{want.LogLikelihood}, 1e-7)
		near(t, "the weight", recur.Flat(got.Model.Transition), recur.Flat(want.Model.Transition), 1e-3)
		if got.Stop != ssm.Converged {
			t.Errorf("in units %v: %s", units, got.Stop)
		}
	}
}

func TestAFitThatIsCutShortSaysSo(t *testing.T) {
	start, free, _ := Preset(LocalTrend, nile(t, 1).Series)
	for _, method := range []Method{Direct, EM} {
		fit := must(Fit(t.Context(), device, nile(t, 1), start, FitOptions{Free: free, Method: method, Limits: ssm.Limits{Iterations: 2}}))
		if fit.Stop != ssm.Capped || len(fit.Trace) != 3 {
			t.Errorf("%s: got %+v", method, fit.Report)
		}
	}
}

func TestSeriesThatCannotBeFittedFailAlone(t *testing.T) {
	good := awkward(rand.New(rand.NewPCG(16, 17)))
	series := [][]float64{good, {}, {nan, nan}, {1, 3, nan, 2}, {7, 7, nan, 7}, {1, 2, math.Inf(1), 4, 3, 9}, transformed(good, 1e40, 0)}
	reasons := []string{"", "no values", "no values", "too few values to fit: 3, for 5", "too few values", "too large", "rescale"}
	data := Data{Series: datasets.NewSeries(1, series...)}
	fits := fitPresets(t, LocalTrend, data)
	path := filepath.Join(t.TempDir(), "list.json")
	if err := SaveList(path, Models(fits)); err != nil {
		t.Fatal(err)
	}
	f := must(must(New(device, must(Load(path))...)).Forecast(t.Context(), data, 1, datasets.Series{}, Variances))
	near(t, "the good series", f.LogLikelihoods[:1], []float64{fitPresets(t, LocalTrend, one(1, good...))[0].LogLikelihood}, 1e-9)
	for i := 1; i < len(series); i++ {
		if fits[i].Stop != ssm.Failed || f.Failures[i] == nil || !strings.Contains(f.Failures[i].Reason, reasons[i]) || !math.IsNaN(f.Observations.Spreads.Values[i]) {
			t.Errorf("series %d: %s, with the failure %v and the variance %v", i, fits[i].Stop, f.Failures[i], f.Observations.Spreads.Values[i])
		}
	}
	must(json.Marshal(fits))
}

func TestSeriesWithoutNoiseAreForecastAsTheyAre(t *testing.T) {
	good := awkward(rand.New(rand.NewPCG(16, 17)))
	for _, name := range presetNames {
		series, want := [][]float64{good, {7.3, 7.3, nan, 7.3, 7.3, 7.3}, make([]float64, 9)}, []float64{7.3, 7.3, 0, 0}
		if name != LocalLevel {
			series, want = append(series, []float64{0.1, 0.2, 0.3, nan, 0.5, 0.6, 0.7}), append(want, 0.8, 0.9)
		}
		data := Data{Series: datasets.NewSeries(1, series...)}
		fits := fitPresets(t, name, data)
		f := must(must(New(device, Models(fits)...)).Forecast(t.Context(), data, 2, datasets.Series{}, Variances))
		if f.Err() != nil || fits[0].Warnings != nil || len(fits[1].Warnings) != 1 {
			t.Errorf("%s: got %v, and the warnings %q", name, f.Err(), fits[1].Warnings)
		}
		near(t, "the means", f.Observations.Means.Values[2:], want, 1e-12)
		near(t, "the variances", f.Observations.Spreads.Values[2:], make([]float64, len(want)), 0)
		near(t, "the good series", f.LogLikelihoods[:1], []float64{fitPresets(t, name, one(1, good...))[0].LogLikelihood}, 1e-9)
	}
}

func TestAConstantOrEmptyColumnSpoilsNoOther(t *testing.T) {
	y := awkward(rand.New(rand.NewPCG(18, 19)))
	data := sideBySide(slices.Repeat([]float64{0.3}, len(y)), y, slices.Repeat([]float64{nan}, len(y)))
	for _, name := range presetNames {
		fit := fitPresets(t, name, data)[0]
		got := []float64{fit.LogLikelihood, must(must(New(device, fit.Model)).Score(t.Context(), data)).Total()}
		near(t, name, got, slices.Repeat([]float64{fitPresets(t, name, one(1, y...))[0].LogLikelihood}, 2), 1e-8)
		if len(fit.Warnings) != 2 || !strings.Contains(fit.Warnings[0].Error(), "column 1") || !strings.Contains(fit.Warnings[1].Error(), "column 3") {
			t.Errorf("%s: the warnings are %q", name, fit.Warnings)
		}
	}
}

// These are exact only once the fit has found the weights.
func TestAnExactFitIsNoMaximum(t *testing.T) {
	u := recur.Flat(randomMatrix(rand.New(rand.NewPCG(20, 21)), 1, 30))
	data := Data{Series: datasets.NewSeries(1, make([]float64, len(u))), Inputs: datasets.NewSeries(1, u)}
	for step := range u {
		data.Values[step] = 4 + 0.3*floats.Sum(u[:step])
	}
	if fit := fitPresets(t, LocalLevel, data)[0]; fit.Stop != ssm.Failed {
		t.Errorf("with an input: got %+v", fit.Report)
	}
	start := must(Parse([]byte(`{"transition": [[1]], "observation": [[1]], "process_noise": [[1]], "observation_noise": [[1]], "diffuse": true}`)))
	free := []Part{ProcessNoise, ObservationNoise, StateOffset}
	if fit := must(Fit(t.Context(), device, one(1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7), start, FitOptions{Free: free})); fit.Stop != ssm.Failed {
		t.Errorf("with a drift: got %+v", fit.Report)
	}
}

func TestAFitGoesOnFromAVarianceOfAllButZero(t *testing.T) {
	r := rand.New(rand.NewPCG(22, 23))
	still := Data{Series: datasets.NewSeries(1, []float64{1, -1, 1, -1, 1, -1, 1, -1}, wandering(r, 30, 1, 0, 1))}
	moving := Data{Series: datasets.NewSeries(1, wandering(r, 50, 1, 0, 1), wandering(r, 50, 1, 0, 1))}
	before := fitPresets(t, LocalLevel, still)
	if q := before[0].Model.ProcessNoise.At(0, 0); !(q > 0 && q < 1e-8) {
		t.Fatalf("the level's variance is %v", q)
	}
	for i, want := range fitPresets(t, LocalLevel, moving) {
		got := must(FitEach(t.Context(), device, moving, Models(before), FitOptions{Starts: 1}))[i]
		near(t, "going on", []float64{got.LogLikelihood}, []float64{want.LogLikelihood}, 1e-8)
	}
}

func TestAModelIsItsFileInJSON(t *testing.T) {
	m := randomModel(rand.New(rand.NewPCG(24, 25)), sizes{2, 2, 1})
	m.Names = ssm.Names{Series: "a", Columns: []string{"x", "y"}, Inputs: []string{"u"}}
	var back []Model
	if err := json.Unmarshal(must(json.Marshal([]Model{m})), &back); err != nil {
		t.Fatal(err)
	}
	if got, want := string(must(back[0].JSON())), string(must(m.JSON())); got != want || !strings.Contains(got, `"columns"`) {
		t.Errorf("got %s, want %s", got, want)
	}
	if m.Columns = m.Columns[:1]; m.Check() == nil {
		t.Error("one name passed for two columns")
	}
}

// With no noise and no prior variance, a free mean can predict the first value exactly. The likelihood then has no bound.
func TestTheSpikeAtTheFirstStepIsNoEstimate(t *testing.T) {
	start := must(Parse([]byte(`{"transition": [[1]], "observation": [[1]], "process_noise": [[1]], "observation_noise": [[1]], "initial_covariance": [[0]]}`)))
	options := FitOptions{Free: []Part{ProcessNoise, ObservationNoise, InitialMean}}
	r := rand.New(rand.NewPCG(26, 27))
	noisy := must(Fit(t.Context(), device, one(1, wandering(r, 100, 1, 0, 1)...), start, options))
	if noise := noisy.Model.ObservationNoise.At(0, 0); noisy.Stop != ssm.Converged || !(noise > 0.4 && noise < 2) {
		t.Errorf("with noise: %s at the variance %v", noisy.Stop, noise)
	}
	if smooth := must(Fit(t.Context(), device, one(1, wandering(r, 100, 0, 1, 0)...), start, options)); smooth.Stop != ssm.Unbounded || len(smooth.Warnings) != 1 {
		t.Errorf("without: %s, with the warnings %q", smooth.Stop, smooth.Warnings)
	}
}
