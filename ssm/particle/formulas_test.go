package particle

import (
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
)

func written(text string) *Model {
	return must(must(formula.Parse("test.mote", text)).BindDynamics(nil))
}

func nile(t *testing.T) Batch {
	return Batch{Series: must(tables.Read(t.Context(), "../../examples/nile.csv", datasets.TableOptions{})).Series}
}

// localLevel is the model of nile.mote, with any variances.
func localLevel(level, observation float64) kalman.Model {
	one := func(x float64) *mat.Dense { return mat.NewDense(1, 1, []float64{x}) }
	return kalman.Model{Transition: one(1), Observation: one(1), ProcessNoise: one(level), ObservationNoise: one(observation),
		InitialMean: []float64{1000}, InitialCovariance: one(300 * 300)}
}

func TestTheNileAsAFormulaConvergesToTheKalmanAnswers(t *testing.T) {
	const guides = `
		gain = 1469.1 / (1469.1 + 15099)
		propose level[1] ~ normal(volume[1], 150)
		propose level[t] ~ normal(level[t-1] + gain * (volume[t] - level[t-1]), sqrt(1469.1 * (1 - gain)))`
	b, text := nile(t), string(must(os.ReadFile("../../examples/nile.mote")))
	b.Values[30] = math.NaN()
	exact, data := must(kalman.New(device(t, cpu.Options{}), localLevel(1469.1, 15099))), kalman.Data{Series: b.Series}
	filtered, smoothed := must(exact.Filter(t.Context(), data, kalman.Variances)), must(exact.Smooth(t.Context(), data, kalman.Variances))
	var spreads []float64
	for guided, m := range []*Model{written(text), written(text + guides)} {
		for _, n := range []int{400, 40_000} {
			e, unit := engine(t, m, Options{Particles: n, Unchecked: true}), 1/math.Sqrt(float64(n))
			f := must(e.Filter(t.Context(), b, Wanted{}))
			means, variances := distance(f, filtered)
			later, laterVariances := distance(must(e.Smooth(t.Context(), b, Wanted{})), smoothed)
			if !(max(means, variances) < 4*unit && max(later, laterVariances) < 6*unit && math.Abs(f.Total()-filtered.Total()) < 30*unit) {
				t.Errorf("guided %d, %d particles: the errors are %v", guided, n, []float64{means, variances, later, laterVariances, f.Total() - filtered.Total()})
			}
		}
		r := must(engine(t, m, Options{Particles: 200}).Repeat(t.Context(), b, 1000, nil))
		// The mean of the logs is too low by half their variance, and the log of the mean is not.
		if spreads = append(spreads, r.Spreads[0]); !(math.Abs(r.Total()-filtered.Total()) < 0.09 && stat.Mean(r.Runs[0], nil) < filtered.Total()-0.1) {
			t.Errorf("guided %d: the repeats give %v ± %v, want %v", guided, r.Total(), r.Spreads, filtered.Total())
		}
	}
	if !(spreads[1] < 0.95*spreads[0]) {
		t.Errorf("the guide takes the noise from %v to %v", spreads[0], spreads[1])
	}
}

func TestADiscreteFormulaConvergesToTheHMMsAnswers(t *testing.T) {
	m := written(`P = [[0.9, 0.1], [0.3, 0.7]]; rates = [2, 5]; state z
		z[1] ~ categorical([0.2, 0.8]); z[t] ~ categorical(P[z[t-1]]); y[t] ~ poisson(rates[z[t]])`)
	_, counts, err := engine(t, m, Options{}).Simulate(t.Context(), []int{40, 25}, datasets.Series{}, nil)
	b := Batch{Series: must(counts, err)}
	b.Values[7] = math.NaN()
	exact := must(hmm.New(device(t, cpu.Options{}), hmm.Model{
		Chain:    markov.Chain{Start: []float64{0.2, 0.8}, Transition: mat.NewDense(2, 2, []float64{0.9, 0.1, 0.3, 0.7})},
		Emission: hmm.Poisson{Rates: []float64{2, 5}},
	}))
	wants := []hmm.Posterior{must(exact.Filter(t.Context(), counts)), must(exact.Smooth(t.Context(), counts))}
	for _, n := range []int{500, 50_000} {
		e, unit := engine(t, m, Options{Particles: n, Unchecked: true}), 1/math.Sqrt(float64(n))
		for i, got := range []Posterior{must(e.Filter(t.Context(), b, Wanted{})), must(e.Smooth(t.Context(), b, Wanted{}))} {
			squares := 0.0
			for step, mean := range got.Means.Values {
				gap := mean - 1 - wants[i].Probabilities.Values[2*step+1]
				squares += gap * gap / 65
			}
			if !(math.Sqrt(squares) < unit && math.Abs(got.Total()-wants[i].Total()) < 25*unit) {
				t.Errorf("pass %d, %d particles: the probabilities err by %v, and the log-likelihood is %v for %v", i, n, math.Sqrt(squares), got.Total(), wants[i].Total())
			}
		}
	}
}

func TestAMissingInputIsNotHiddenByAComparison(t *testing.T) {
	const start, move, sensor = "state x; x[1] ~ normal(0, 1); ", "x[t] ~ normal(x[t-1], 1); ", "y[t] ~ normal(x[t], 1)"
	b := observing(1, 2, 3)
	b.Inputs = datasets.NewSeries(1, []float64{1, 1, math.NaN()})
	for _, rest := range []string{
		"x[t] ~ normal(x[t-1] + (u[t] > 0), 1); " + sensor, "x[t] = x[t-1] + fmax(u[t], 0); " + sensor,
		"x[t] ~ categorical(u[t] ? [0.5, 0.5] : [1, 0]); " + sensor, "x[t] ~ normal(0, u[t] > 0 ? 1 : 2); propose x[t] ~ normal(y[t], 1); " + sensor,
		move + "y[t] ~ normal(x[t], u[t] > 0 ? 1 : 2)",
	} {
		s := must(engine(t, written(start+rest), Options{Particles: 50}).Score(t.Context(), b))
		if f := s.Failures[0]; f == nil || f.Step != 2 || f.Reason != "the input u is missing or infinite" {
			t.Errorf("%s: the failure is %v", rest, f)
		}
	}
	b.Values[2] = math.NaN() // so nothing needs that input
	if s := must(engine(t, written(start+move+"y[t] ~ normal(x[t], u[t])"), Options{Particles: 50}).Score(t.Context(), b)); s.Err() != nil {
		t.Error(s.Err())
	}
}
