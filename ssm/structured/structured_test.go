package structured

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/peertest"
	"github.com/mote/mote/ssm/kalman"
)

var (
	device = must(cpu.New(cpu.Options{}))
	nan    = math.NaN()
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// example returns the start and the data of one of the fits in testdata/peers.py.
func example(t testing.TB, name string) ([]Model, kalman.Data) {
	if k, p, err := ParseFactor(name); err == nil {
		table := must(tables.Read(t.Context(), "../../examples/macro.csv", datasets.TableOptions{}))
		return must(Factor(k, p, table.Series, table.Columns, false)), kalman.Data{Series: table.Series}
	}
	models := must(Load("../../examples/" + name + ".json"))
	file := map[string]string{"airline": "log_airline", "okun": "macro"}[name]
	o := datasets.TableOptions{Columns: models[0].Columns, Inputs: models[0].Regressors()}
	table := must(tables.Read(t.Context(), "../../examples/"+file+".csv", o))
	return models, kalman.Data{Series: table.Series, Inputs: table.Inputs}
}

var examples = []string{"airline", "okun", "factor(1,2)", "factor(2,1)"}

func TestFitsReachStatsmodels(t *testing.T) {
	peers := peertest.ReadFits(t, "testdata/peers.json")
	for _, name := range examples {
		starts, data := example(t, name)
		fit := must(Fit(t.Context(), device, data, starts, FitOptions{}))[0]
		peers[name].Check(t, name, fit.Estimate)
		saved := must(Parse(must(fit.Model.JSON())))
		peertest.Agrees(t, name+", saved", filter(t, saved, data).LogLikelihoods, []float64{fit.LogLikelihood})
	}
}

func BenchmarkFit(b *testing.B) {
	for _, name := range examples {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				starts, data := example(b, name)
				must(Fit(b.Context(), device, data, starts, FitOptions{}))
			}
		})
	}
}

func filter(t *testing.T, m Model, data kalman.Data) kalman.Posterior {
	models, data, err := Resolve([]Model{m}, data, datasets.Series{}, 0)
	return must(must(kalman.New(device, must(models, err)...)).Filter(t.Context(), data, kalman.Covariances))
}

// everything has an expression in each kind of part, a diffuse state and two stationary ones.
const everything = `{"regressors": ["u"], "diffuse": [true, false, false], "stationary": true,
	"parameters": [{"name": "a", "value": 0.5, "lower": -1, "upper": 1}, {"name": "q", "value": 0.7, "lower": 0},
		{"name": "c", "value": 0.3}, {"name": "n", "value": -0.4, "upper": 0}, {"name": "k", "value": 2, "fixed": true}],
	"transition": [[1, "c * dt", 0], [0, "a", "n"], [0, 1, 0]], "process_noise": [["q * dt", 0, 0], [0, "k * q", 0], [0, 0, 0]],
	"state_offset": ["c * u", "c", 0], "control": [["n"], [0], [0]],
	"observation": [[1, "a * u", 1]], "observation_offset": ["c * t"], "observation_noise": [["-n"]]}`

func everythingsData() kalman.Data {
	data := kalman.Data{Series: datasets.NewSeries(1, []float64{1, 2, nan, 0.5, 3, 2.5, 4})}
	var inputs []float64
	for step := range 7 {
		inputs = append(inputs, math.Cos(float64(step)), math.Sin(float64(step+1)), 0.5*float64(step%3))
	}
	data.Inputs = datasets.NewSeries(3, inputs)
	return data
}

func TestGradientIsThatOfTheLikelihood(t *testing.T) {
	m, data := must(Parse([]byte(everything))), everythingsData()
	f := &fitter{structure: m.structure, data: data, controls: m.Controls(data.Inputs), pooled: true, free: []int{0, 1, 2, 3},
		starts: []Model{m}, scorer: kalman.NewScorer(device, m.pattern(), 1)}
	cost := func(x, gradient []float64) float64 {
		costs := []float64{0}
		must(0, f.costs(t.Context(), []int{0}, x, costs, gradient))
		return costs[0]
	}
	x, gradient := []float64{0.4, 1.2, 0.2, 0.9}, make([]float64, 4)
	cost(x, gradient)
	for j, got := range gradient {
		const h = 1e-5
		up, down := slices.Clone(x), slices.Clone(x)
		up[j], down[j] = x[j]+h, x[j]-h
		if want := (cost(up, nil) - cost(down, nil)) / (2 * h); !(math.Abs(got-want) < 1e-7) {
			t.Errorf("%s: got %v, want %v", m.Parameters[j].Name, got, want)
		}
	}
}

func TestTrackerIsTheFilterAndResumes(t *testing.T) {
	for _, text := range []string{everything, strings.ReplaceAll(everything, "dt", "2")} {
		m, all := must(Parse([]byte(text))), everythingsData()
		data := all
		if !m.timed {
			data.Inputs = (&structure{base: kalman.Model{Observation: m.base.Observation, Control: square(make([]float64, 4))}}).Controls(all.Inputs)
		}
		want, tracker := filter(t, m, data), must(NewTracker(m))
		for step := range data.Steps() {
			saved, row := must(json.Marshal(tracker)), all.Inputs.Values[3*step:]
			tracker = must(NewTracker(m))
			must(0, json.Unmarshal(saved, tracker))
			if tracker.Step(row[2], []float64{math.Inf(1)}, row[:2]) == nil {
				t.Error("an infinite reading is taken")
			}
			must(0, tracker.Step(row[2], data.Values[step:step+1], row[:2]))
			peertest.Agrees(t, "mean", tracker.Mean(), want.Means.Values[3*step:][:3])
			peertest.Agrees(t, "covariance", tracker.Covariance(), want.Spreads.Values[9*step:][:9])
		}
		peertest.Agrees(t, "likelihood", []float64{tracker.LogLikelihood()}, want.LogLikelihoods)
	}
}

// A long wait must equal many short ones at which nothing is seen.
func TestUnevenTimesAreExact(t *testing.T) {
	sparse := kalman.Data{Series: datasets.NewSeries(1, []float64{1, 4, 2, 7}), Inputs: datasets.NewSeries(1, []float64{0, 1.5, 0.5, 1})}
	dense := kalman.Data{Series: datasets.NewSeries(1, []float64{1, nan, nan, 4, 2, nan, 7}), Inputs: datasets.NewSeries(1, slices.Repeat([]float64{0.5}, 7))}
	for _, name := range []string{kalman.LocalLevel, kalman.LocalTrend, kalman.ConstantVelocity} {
		m := must(Continuous(name, sparse, 2, false))[0]
		got, want := filter(t, m, sparse), filter(t, m, dense)
		peertest.Agrees(t, name, got.LogLikelihoods, want.LogLikelihoods)
		peertest.Agrees(t, name, got.Means.Values[3*got.Means.Dim:], want.Means.Values[6*got.Means.Dim:])
	}
}

func TestEachSeriesIsFittedAlone(t *testing.T) {
	start := must(Parse([]byte(`{"parameters": [{"name": "q", "value": 1, "lower": 0}, {"name": "r", "value": 1, "lower": 0}],
		"transition": [[1]], "observation": [[1]], "process_noise": [["q"]], "observation_noise": [["r"]], "diffuse": true}`)))
	data := kalman.Data{Series: datasets.NewSeries(1, []float64{1, -1, 1, -1, 1, -1}, []float64{3, nan})}
	fits := must(Fit(t.Context(), device, data, []Model{start, start}, FitOptions{}))
	if q, r := fits[0].Estimates[0], fits[0].Estimates[1]; !(q.Value < 1e-8 && math.IsNaN(q.StandardError) && math.Abs(r.Value-1.2) < 1e-4) ||
		!(math.Abs(r.StandardError-1.2*math.Sqrt(0.4)) < 1e-3) {
		t.Errorf("got %+v", fits[0].Estimates)
	}
	if fits[1].Stop != ssm.Failed || fits[1].Model.Unfitted == "" {
		t.Errorf("got %+v for one value", fits[1].Report)
	}
}

func TestMistakes(t *testing.T) {
	okun := string(must(os.ReadFile("../../examples/okun.json")))
	for change, want := range map[[2]string]string{
		{`[["rho"]]`, `[["roh"]]`}:                              "roh",
		{`[["rho"]]`, `[["rho + 1"]]`}:                          "not stationary",
		{`[["rho"]]`, `[["rho * gdp"]]`}:                        "cannot vary with time",
		{`[["rho"]]`, `[[true]]`}:                               "transition[0][0] must be a number",
		{`[["variance"]]`, `[["-variance"]]`}:                   "negative",
		{`[["variance"]]`, `[["1 / rho"]]`}:                     "+Inf",
		{`"value": 0.1`, `"value": -1`}:                         "not within its bounds",
		{`"name": "slope"`, `"name": "rho"`}:                    "two variables named rho",
		{`"stationary": true`, `"initial_covariance": [["t"]]`}: "only on the parameters",
	} {
		if _, err := Parse([]byte(strings.Replace(okun, change[0], change[1], 1))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", change[1], err, want)
		}
	}
}
