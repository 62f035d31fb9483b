package hmm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Zucchini & MacDonald's Poisson models of the yearly counts of earthquakes.
func TestEarthquakes(t *testing.T) {
	if os.Getenv("MOTE_DATA") == "" {
		t.Skip("MOTE_DATA names no folder of published data")
	}
	data := must(tables.Read(t.Context(), filepath.Join(os.Getenv("MOTE_DATA"), "earthquakes.csv"), datasets.TableOptions{})).Series
	for _, c := range []struct{ start, costs, rates []float64 }{
		{[]float64{10, 30}, []float64{413.27542, 343.76023, 343.13618, 341.87870}, []float64{15.421, 26.018}},
		{[]float64{10, 20, 30}, []float64{342.90781, 332.12143, 330.63689, 328.52748}, []float64{13.134, 19.713, 29.710}},
	} {
		k := len(c.start)
		fit := must(Fit(t.Context(), device, data, []Model{{stickyChain(k, 1-0.1*float64(k)), Poisson{c.start}}}, FitOptions{}))
		unaided := must(Fit(t.Context(), device, data, must(Starts(data, Family{States: k, Emission: "poisson"})), FitOptions{}))
		near(t, "-log L", []float64{-fit.Trace[0], -fit.Trace[1], -fit.Trace[2], -fit.LogLikelihood, -unaided.LogLikelihood}, append(c.costs, c.costs[3]), 2e-8)
		if near(t, "rates", fit.Model.Emission.(Poisson).Rates, c.rates, 4e-5); fit.Stop != ssm.Converged || fit.Parameters != k*k+k-1 {
			t.Errorf("got %+v", fit.Report)
		}
	}
}

func TestEMClimbsPastTheTruth(t *testing.T) {
	for i, kind := range kinds {
		r := rand.New(rand.NewPCG(uint64(i), 7))
		truth := randomModel(r, kind, 2, 2, 0, 3)
		_, data, _ := truth.Simulate(1, []int{300, 1, 0, 500, 200})
		for range len(data.Values) / 8 {
			data.Values[r.IntN(len(data.Values))] = nan
		}
		family := Family{States: 2, Diagonal: !strings.HasPrefix(kind, "full"), Restarts: 4}
		if kind == "categorical" || kind == "poisson" {
			family.Emission = kind
		} else if strings.HasSuffix(kind, "mixture") {
			family.Components = 2
		}
		fit := func(data datasets.Series) Estimate {
			return must(Fit(t.Context(), device, data, append(must(Starts(data, family)), truth), FitOptions{ssm.Limits{Iterations: 150}}))
		}
		got, atTruth := fit(data), must(must(New(device, truth)).Score(t.Context(), data)).Total()
		if got.Stop == ssm.Fell || !(got.LogLikelihood > atTruth && got.LogLikelihood < atTruth+2*float64(got.Parameters)) {
			t.Errorf("%s: %s at %v, and the truth has %v", kind, got.Stop, got.LogLikelihood, atTruth)
		}
		near(t, "the reported score", []float64{must(must(New(device, got.Model)).Score(t.Context(), data)).Total()}, []float64{got.LogLikelihood}, 1e-12)
		shuffled := fit(datasets.NewSeries(data.Dim, data.At(4), data.At(2), data.At(0), data.At(3), data.At(1)))
		if string(must(shuffled.Model.JSON())) != string(must(got.Model.JSON())) {
			t.Errorf("%s: the order of the series changed the fit", kind)
		}
	}
}

func TestEMOnFiftyZerosAndAHundred(t *testing.T) {
	data := one(append(make([]float64, 50), 100)...)
	fit := must(Fit(t.Context(), device, data, must(Starts(data, Family{States: 2})), FitOptions{}))
	warnings := fmt.Sprint(fit.Warnings)
	if err := fit.Model.Check(); err != nil || !strings.Contains(warnings, "collapsed") || !strings.Contains(warnings, "never left") {
		t.Errorf("got %v, with %q", err, warnings)
	}
	near(t, "means", fit.Model.Emission.(Gaussian).Means.RawMatrix().Data, []float64{0, 100}, 1e-9)
}

func TestStopsAreTrueAndZerosStay(t *testing.T) {
	start := must(Parse([]byte(`{"start": [1, 0, 0], "transition": [[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]], "emission": {"kind": "poisson", "rates": [1, 4, 9]}}`)))
	_, data, _ := start.Simulate(1, slices.Repeat([]int{400}, 5))
	fit := must(Fit(t.Context(), device, data, []Model{start}, FitOptions{ssm.Limits{Iterations: 2}}))
	if a := fit.Model.Transition; fit.Stop != ssm.Capped || len(fit.Trace) != 3 || a.At(0, 2)+a.At(1, 0)+a.At(2, 0)+a.At(2, 1)+fit.Model.Start[1] != 0 {
		t.Errorf("%s, with\n%v", fit.Stop, mat.Formatted(a))
	}
	if stop := recur.Judge(recur.WithDefaults(ssm.Limits{}), []float64{-10, -10.001}, 5); stop != ssm.Fell {
		t.Errorf("a fall is judged as %q", stop)
	}
	if _, err := Fit(t.Context(), device, one(1, 2.5), []Model{start}, FitOptions{}); err == nil || !strings.Contains(err.Error(), "step 1: 2.5 is not a count") {
		t.Errorf("got %v", err)
	}
}

func TestAConstantSeriesConverges(t *testing.T) {
	for _, data := range []datasets.Series{one(5), one(5, 5, 5, 5), one(0, 0, 0)} {
		fit := must(Fit(t.Context(), device, data, must(Starts(data, Family{States: 2})), FitOptions{}))
		if fit.Stop != ssm.Converged || len(fit.Warnings) == 0 {
			t.Errorf("%v: %s, with the warnings %v", data.Values, fit.Stop, fit.Warnings)
		}
	}
}

// One step of EM, beside its formulas in gonum. Models of 24 states run wide.
func TestAStepOfEMWithGaps(t *testing.T) {
	for seed, size := range [][2]int{{2, 1}, {2, 2}, {3, 5}, {24, 3}, {2, 17}, {24, 17}} {
		for _, kind := range []string{"diagonal", "full"} {
			r, k, dim := rand.New(rand.NewPCG(uint64(seed), 11)), size[0], size[1]
			m := randomModel(r, kind, k, dim, 0, 0.1)
			_, data, _ := m.Simulate(1, []int{900, 300})
			for range len(data.Values) / 10 {
				data.Values[r.IntN(len(data.Values))] = nan
			}
			posterior := must(must(New(device, m)).Smooth(t.Context(), data)).Probabilities
			got := must(Fit(t.Context(), device, data, []Model{m}, FitOptions{ssm.Limits{Iterations: 1}})).Model.Emission.(Gaussian)
			mean, covariance := expectedMoments(m.Emission.(Gaussian), data, posterior, k-1)
			near(t, kind+" mean", got.Means.RawRowView(k-1), mean, 1e-10)
			for i := range dim * dim {
				if kind == "full" || i/dim == i%dim {
					near(t, kind+" covariance", []float64{covarianceOf(got, k-1).At(i/dim, i%dim)}, []float64{covariance.At(i/dim, i%dim)}, 1e-10)
				}
			}
		}
	}
}

func expectedMoments(g Gaussian, data, posterior datasets.Series, state int) ([]float64, *mat.SymDense) {
	whole, _ := distmv.NewNormal(g.Means.RawRowView(state), mat.NewSymDense(data.Dim, covarianceOf(g, state).RawMatrix().Data), nil)
	total, mean, squares := 0.0, make([]float64, data.Dim), mat.NewSymDense(data.Dim, nil)
	for t := range data.Steps() {
		y, w := slices.Clone(data.Values[t*data.Dim:][:data.Dim]), posterior.Values[t*posterior.Dim+state]
		gone, _ := floats.Find(nil, math.IsNaN, y, -1)
		seen, _ := floats.Find(nil, func(v float64) bool { return !math.IsNaN(v) }, y, -1)
		if len(seen) == 0 {
			continue
		}
		if len(gone) > 0 {
			given, _ := whole.ConditionNormal(seen, lists.Pick(y, seen), nil)
			var spread mat.SymDense
			given.CovarianceMatrix(&spread)
			for i, d := range gone {
				y[d] = given.Mean(nil)[i]
				for j, e := range gone[:i+1] {
					squares.SetSym(d, e, squares.At(d, e)+w*spread.At(i, j))
				}
			}
		}
		total += w
		floats.AddScaled(mean, w, y)
		squares.SymRankOne(squares, w, mat.NewVecDense(len(y), y))
	}
	floats.Scale(1/total, mean)
	squares.ScaleSym(1/total, squares)
	squares.SymRankOne(squares, -1, mat.NewVecDense(len(mean), mean))
	return mean, squares
}
