package hmm

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
)

func TestPoissonOfSeveralColumns(t *testing.T) {
	m := must(Parse([]byte(`{"start": [0.25, 0.75], "transition": [[0.9, 0.1], [0.2, 0.8]],
		"emission": {"kind": "poisson", "rates": [[1, 20, 3], [9, 2, 3]]}}`)))
	chance := func(rate, n float64) float64 { return distuv.Poisson{Lambda: rate}.Prob(n) }
	scores := must(must(New(device, m)).Score(t.Context(), datasets.NewSeries(3, []float64{4, 8, math.NaN()}, []float64{1, 2.5, 0})))
	want := math.Log(0.25*chance(1, 4)*chance(20, 8) + 0.75*chance(9, 4)*chance(2, 8))
	if near(t, "likelihood", scores.LogLikelihoods[:1], []float64{want}, 1e-12); scores.Failures[1] == nil {
		t.Error("2.5 passes for a count")
	}

	_, data, err := m.Simulate(1, []int{4000})
	fit := must(Fit(t.Context(), device, must(data, err), must(Starts(data, Family{States: 2, Emission: poissonKind})), FitOptions{}))
	rates := must(Parse(must(fit.Model.JSON()))).Emission.(Poisson).Rates
	if rates[0] > rates[3] {
		rates = append(rates[3:], rates[:3]...)
	}
	if near(t, "rates", rates, m.Emission.(Poisson).Rates, 0.1); fit.Parameters != 9 {
		t.Errorf("got %d parameters", fit.Parameters)
	}
}
