package regime

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/peertest"
)

var device = must(cpu.New(cpu.Options{}))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// examples has the fits of testdata/peers.py.
var examples = map[string]Family{
	"regression":     {States: 2, Names: ssm.Names{Columns: []string{"unemployment"}, Inputs: []string{"gdp"}}},
	"autoregression": {States: 2, Order: 1, Names: ssm.Names{Columns: []string{"gdp"}}},
	"both":           {States: 2, Order: 2, Switching: []Part{Mean, Weights}, Names: ssm.Names{Columns: []string{"unemployment"}, Inputs: []string{"gdp"}}},
}

func dataOf(t testing.TB, f Family) Data {
	table := must(tables.Read(t.Context(), "../../examples/macro.csv", f.Names.Select(datasets.TableOptions{})))
	return Data{table.Series, table.Inputs}
}

func TestFitsReachStatsmodels(t *testing.T) {
	peers := peertest.ReadFits(t, "testdata/peers.json")
	var smoothed map[string]struct{ Smoothed []float64 }
	must(0, json.Unmarshal(must(os.ReadFile("testdata/peers.json")), &smoothed))
	for name, family := range examples {
		data := dataOf(t, family)
		fit := must(Fit(t.Context(), device, data, family, ssm.Limits{}))
		peers[name].Check(t, name, fit.Estimate)
		p := must(must(New(device, must(Parse(must(fit.Model.JSON()))))).Smooth(t.Context(), data))
		peertest.Agrees(t, name+", saved", p.LogLikelihoods, []float64{fit.LogLikelihood})
		for i, want := range smoothed[name].Smoothed {
			if got := p.Probabilities.Values[2*(data.Steps()-20+i)+1]; !(math.Abs(got-want) < 1e-3) {
				t.Errorf("%s: got the probability %v, want %v", name, got, want)
			}
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for name, family := range examples {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(Fit(b.Context(), device, dataOf(b, family), family, ssm.Limits{}))
			}
		})
	}
}

// Both filters must give the sum over all sequences of regimes, with gaps too.
func TestLikelihoodIsASumOverPaths(t *testing.T) {
	m := must(Parse([]byte(`{"start": [0.75, 0.25], "transition": [[0.9, 0.1], [0.3, 0.7]], "emission": {"kind": "regression",
		"means": [0, 2], "weights": [[1], [-1]], "ar": [[0.5, -0.2], [0.1, 0.3]], "variances": [1, 4]}}`)))
	e := must(New(device, m))
	hamilton := e.newScorer(device, datasets.Series{})
	rapid.Check(t, func(r *rapid.T) {
		number := rapid.Float64Range(-4, 4)
		y := rapid.SliceOfN(rapid.OneOf(number, number, number, rapid.Just(math.NaN())), 1, 7).Draw(r, "y")
		x, sum := rapid.SliceOfN(number, len(y), len(y)).Draw(r, "x"), 0.0
		for path := range 1 << len(y) {
			s := func(t int) int { return path >> t & 1 }
			rest := func(t int) float64 { return y[t] - m.Means[s(t)] - m.Weights.At(s(t), 0)*x[t] }
			chance := m.Start[s(0)]
			for t := 1; t < len(y); t++ {
				chance *= m.Transition.At(s(t-1), s(t))
				if t >= 2 && !math.IsNaN(y[t]+y[t-1]+y[t-2]) {
					mean := m.AR.At(s(t), 0)*rest(t-1) + m.AR.At(s(t), 1)*rest(t-2)
					chance *= distuv.Normal{Mu: mean, Sigma: math.Sqrt(m.Variances[s(t)])}.Prob(rest(t))
				}
			}
			sum += chance
		}
		data := Data{datasets.NewSeries(1, y), datasets.NewSeries(1, x)}
		hamilton.windows = must(e.windows(data))
		got, _, err := hamilton.score(t.Context(), [][]float64{append(m.words(), m.Start...)})
		got = append(must(got, err), must(e.Score(t.Context(), data)).Total())
		peertest.Agrees(t, "likelihoods", got, []float64{math.Log(sum), math.Log(sum)})
	})
}

func TestFitsThatAreRefused(t *testing.T) {
	ramp := datasets.NewSeries(1, []float64{1, 3, 2, 5, 4, 7, 5, 9, 8, 9, 12, 10})
	flat := datasets.NewSeries(1, make([]float64, 12))
	for want, c := range map[string]struct {
		Data
		Family
	}{
		"values are constant":     {Data{Series: flat}, Family{States: 2}},
		"a regressor is constant": {Data{ramp, flat}, Family{States: 2}},
		"need more than":          {Data{Series: ramp}, Family{States: 2, Order: 3}},
		"histories":               {Data{Series: ramp}, Family{States: 3, Order: 12}},
		"none of the parts":       {Data{Series: ramp}, Family{States: 2, Switching: []Part{AR}}},
	} {
		if _, err := Fit(t.Context(), device, c.Data, c.Family, ssm.Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
