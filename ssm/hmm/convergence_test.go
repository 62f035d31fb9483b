package hmm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
)

func regimes(means, deviations []float64) Model {
	variances := mat.NewDense(len(means), 1, slices.Clone(deviations))
	variances.MulElem(variances, variances)
	return Model{stickyChain(len(means), 0.95), Gaussian{Means: mat.NewDense(len(means), 1, means), Variances: variances}}
}

func unaided(t *testing.T, data datasets.Series, f Family) Estimate {
	t.Helper()
	return must(Fit(t.Context(), device, data, must(Starts(data, f)), FitOptions{}))
}

// The regimes do not overlap, so the estimates are the moments of each one's own values.
func TestNarrowRegimesBesideABroadOne(t *testing.T) {
	for _, truth := range []Model{
		regimes([]float64{5, 5.02, 3e4}, []float64{1e-3, 1e-3, 900}),
		regimes([]float64{-1e9, 0, 1e-5, 7}, []float64{1e7, 1e-7, 2e-7, 1e-3}),
	} {
		states, data, _ := truth.Simulate(3, []int{900})
		fit := unaided(t, data, Family{States: len(truth.Start)})
		if fit.Stop != ssm.Converged || fit.Warnings != nil || fit.Starts != 8 || fit.Agreed < 2 {
			t.Errorf("got %+v", fit.Report)
		}
		for state := range truth.Start {
			var own []float64
			for step, s := range states.Values {
				if int(s) == state {
					own = append(own, data.Values[step])
				}
			}
			mean, variance := stat.PopMeanVariance(own, nil)
			g := fit.Model.Emission.(Gaussian)
			near(t, "moments", []float64{(g.Means.At(state, 0) - mean) / math.Sqrt(variance), g.Variances.At(state, 0) / variance}, []float64{0, 1}, 1e-6)
		}
	}
}

func TestStartsPassOverMissingSteps(t *testing.T) {
	truth := regimes([]float64{5, 5.02, 3e4}, []float64{1e-3, 1e-3, 900})
	_, data, _ := truth.Simulate(3, []int{1500})
	for i := range data.Values {
		if i%5 > 0 {
			data.Values[i] = nan
		}
	}
	starts := must(Starts(data, Family{States: 3, Restarts: 2}))
	near(t, "means", starts[1].Emission.(Gaussian).Means.RawMatrix().Data[:2], []float64{5, 5.02}, 1e-4)
}

func TestRegimesThatDifferOnlyInSpread(t *testing.T) {
	truth := regimes([]float64{0, 0, 0}, []float64{1e-4, 1, 1e4})
	_, data, _ := truth.Simulate(1, []int{900})
	want := must(Fit(t.Context(), device, data, []Model{truth}, FitOptions{}))
	near(t, "the maximum", []float64{unaided(t, data, Family{States: 3}).LogLikelihood}, []float64{want.LogLikelihood}, 1e-9)
}

func TestACollapseDoesNotWin(t *testing.T) {
	truth := regimes([]float64{0, 6}, []float64{1, 1})
	var changes []float64
	for price := 100.0; price < 400; price += 9 {
		changes = append(changes, (price+0.1)-price)
	}
	for name, tied := range map[string][]float64{"one point": {12}, "ties": make([]float64, 30), "ties but for rounding": changes} {
		_, data, _ := truth.Simulate(1, []int{300})
		copy(data.Values, tied)
		trap := regimes([]float64{data.Values[0], 3}, []float64{1e-3, 3})
		fit := must(Fit(t.Context(), device, data, []Model{trap, truth}, FitOptions{}))
		if fit.Warnings != nil || fit.Agreed != 1 || mat.Min(fit.Model.Emission.(Gaussian).Variances) < 0.5 {
			t.Errorf("%s: got %+v", name, fit.Report)
		}
		if alone := must(Fit(t.Context(), device, data, []Model{trap}, FitOptions{})); !strings.Contains(fmt.Sprint(alone.Warnings), "collapsed") {
			t.Errorf("%s: the trap alone gives %+v", name, alone.Report)
		}
	}
}

// A column that is constant, or follows from another, says nothing of the states.
func TestAnIdleColumnChangesNoState(t *testing.T) {
	_, data, _ := regimes([]float64{0, 3}, []float64{1, 0.7}).Simulate(2, []int{400})
	want := unaided(t, data, Family{States: 2}).Model
	for name, idle := range map[string]func(float64) float64{
		"constant":  func(float64) float64 { return 4 },
		"collinear": func(x float64) float64 { return 1.8*x + 32 },
	} {
		var values []float64
		for _, x := range data.Values {
			values = append(values, x, idle(x))
		}
		fit := unaided(t, datasets.NewSeries(2, values), Family{States: 2})
		if fit.Stop != ssm.Converged || fit.Warnings == nil {
			t.Errorf("%s: got %+v", name, fit.Report)
		}
		near(t, name, mat.Col(nil, 0, fit.Model.Emission.(Gaussian).Means), mat.Col(nil, 0, want.Emission.(Gaussian).Means), 1e-2)
	}
}

func TestUnitsDoNotChangeAFit(t *testing.T) {
	for seed := range 2 {
		r := rand.New(rand.NewPCG(uint64(seed), 5))
		_, data, _ := randomModel(r, "full", 3, 2, 0, 2).Simulate(1, []int{300})
		family, scale := Family{States: 3, Diagonal: seed == 0}, math.Pow10(6-12*(seed%2))
		want := unaided(t, data, family)
		for i := 1; i < len(data.Values); i += 2 {
			data.Values[i] *= scale
		}
		got := unaided(t, data, family)
		near(t, "the maximum", []float64{got.LogLikelihood + 300*math.Log(scale)}, []float64{want.LogLikelihood}, 1e-9)
		near(t, "transitions", got.Model.Transition.RawMatrix().Data, want.Model.Transition.RawMatrix().Data, 1e-4)
	}
}

// From these starts EM gains almost nothing for many iterations, far below the maximum.
func TestACrawlIsNotConvergence(t *testing.T) {
	truth := regimes([]float64{0, 2}, []float64{1, 1})
	_, data, _ := truth.Simulate(4, []int{500})
	want := must(Fit(t.Context(), device, data, []Model{truth}, FitOptions{}))
	mean, variance := stat.PopMeanVariance(data.Values, nil)
	saddle := regimes([]float64{mean - 1e-7, mean + 1e-7}, slices.Repeat([]float64{math.Sqrt(variance)}, 2))
	shut := regimes([]float64{0, 2}, []float64{1, 1})
	shut.Start, shut.Transition = []float64{1, 1e-60}, mat.NewDense(2, 2, []float64{1, 1e-90, 1, 1e-90})
	for name, start := range map[string]Model{"beside a saddle": saddle, "a state all but shut off": shut} {
		got := must(Fit(t.Context(), device, data, []Model{start}, FitOptions{}))
		if got.Stop != ssm.Converged || !(got.LogLikelihood > want.LogLikelihood-5) { // the first state may differ
			t.Errorf("%s: %s at %v, and the maximum is %v", name, got.Stop, got.LogLikelihood, want.LogLikelihood)
		}
	}
}

// The regimes do not overlap, so the estimates are the means of each one's own counts.
func TestLargeCountsConverge(t *testing.T) {
	for _, rate := range []float64{1e6, 1e9} {
		states, data, _ := Model{stickyChain(2, 0.9), Poisson{[]float64{rate, 1.1 * rate}}}.Simulate(6, []int{200})
		fit := unaided(t, data, Family{States: 2, Emission: poissonKind})
		near(t, "the higher rate", fit.Model.Emission.(Poisson).Rates[1:], []float64{stat.Mean(data.Values, states.Values)}, 1e-12)
		if spare := unaided(t, data, Family{States: 3, Emission: poissonKind}); fit.Stop != ssm.Converged || spare.Stop != ssm.Converged {
			t.Errorf("a rate of %g: %s, and with a spare state %s", rate, fit.Stop, spare.Stop)
		}
	}
}

func TestAFitThatCannotFitInMemory(t *testing.T) {
	wide := datasets.NewSeries(1<<17, make([]float64, 1<<18))
	if _, err := Starts(wide, Family{States: 4096}); !errors.As(err, new(*memory.TooLargeError)) {
		t.Errorf("got %v", err)
	}
}

func TestJSONIsTheModelFile(t *testing.T) {
	want := unaided(t, one(1, 2, 4, 8), Family{States: 1, Names: ssm.Names{Series: "north", Columns: []string{"rain"}}}).Model
	var got []Model
	if err := json.Unmarshal(must(json.Marshal([]Model{want})), &got); err != nil || !reflect.DeepEqual(got[0], want) || want.Series != "north" {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestRoundedProbabilitiesAreRescaled(t *testing.T) {
	for _, emission := range []string{
		`"kind": "categorical", "probabilities": [[P, P, P], [0.5, 0.25, 0.25], [0, 0, 1]]`,
		`"kind": "mixture", "weights": [[P, P, P], [1, 0, 0], [0, 0, 1]], "means": [[[0], [1], [2]], [[0], [1], [2]], [[0], [1], [2]]],
		 "variances": [[[1], [1], [1]], [[1], [1], [1]], [[1], [1], [1]]]`,
	} {
		score := func(third string) []float64 {
			text := `{"start": [P, P, P], "transition": [[P, P, P], [0, 1, 0], [P, P, P]], "emission": {` + emission + `}}`
			return must(must(New(device, must(Parse([]byte(strings.ReplaceAll(text, "P", third)))))).Score(t.Context(), one(0, 2, 1))).LogLikelihoods
		}
		near(t, "scores", score("0.333"), score("0.3333333333333333"), 1e-14)
	}
}
