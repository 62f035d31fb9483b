package analysis

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
)

// The scripts of cmd/mote test these calls on files. These tests are of what only a Go caller can do.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onCPU(t *testing.T) session.Session {
	device := must(cpu.New(cpu.Options{}))
	t.Cleanup(func() { _ = device.Close() })
	return session.On(device)
}

func TestATableInMemoryIsMatchedByNameAndLeftAlone(t *testing.T) {
	// The state is known to be 0, so a is N(0, 1) and b is N(0, 4).
	model := must(kalman.Parse([]byte(`{"columns": ["a", "b"], "transition": [[1]], "observation": [[1], [1]],
		"process_noise": [[0]], "observation_noise": [[1, 0], [0, 4]], "initial_covariance": [[0]]}`)))
	table := &datasets.Table{Series: datasets.NewSeries(2, []float64{6, 1}), Columns: []string{"b", "a"}}
	k := Kalman{Session: onCPU(t), Data: Data{Table: table}, Model: Models[kalman.Model]{List: []kalman.Model{model}}}
	want := -math.Log(2*math.Pi*2) - (1+36.0/4)/2
	for range 2 {
		if got := must(k.Score(t.Context())).Scores.Total(); !(math.Abs(got-want) < 1e-12) {
			t.Errorf("the log-likelihood is %v, want %v", got, want)
		}
	}
	if !slices.Equal(table.Values, []float64{6, 1}) || table.Columns[0] != "b" {
		t.Errorf("the table became %v %v", table.Columns, table.Values)
	}
}

func TestAFailedSeriesIsATypedError(t *testing.T) {
	model := must(hmm.Parse([]byte(`{"transition": [[1]], "emission": {"kind": "categorical", "probabilities": [[1, 0]]}}`)))
	table := &datasets.Table{Series: datasets.NewSeries(1, []float64{0}, []float64{0, 1}), SeriesNames: []string{"north", "south"}}
	r := must(HMM{Session: onCPU(t), Data: Data{Table: table}, Model: Models[hmm.Model]{List: []hmm.Model{model}}}.Filter(t.Context()))
	batch, ok := errors.AsType[*BatchError](r.Err())
	if !ok || batch.Failed != 1 || !strings.HasPrefix(batch.First[0], "series south at step 1") || r.Array("probabilities")[0] != 1 {
		t.Errorf("got %v, and %v", r.Err(), r.Array("probabilities"))
	}
}

func TestWarningsHaveKindsAndNameOptions(t *testing.T) {
	table := &datasets.Table{Series: datasets.NewSeries(1, []float64{0, 0, 1}), Symbols: []string{"home", "exit"}}
	fit := must(Markov{Session: onCPU(t)}.Fit(t.Context(), Data{Table: table}, markov.FitOptions{}))
	if len(fit.Warnings) != 1 || fit.Warnings[0].Kind != ssm.Unobserved || !strings.Contains(fit.Warnings[0].Error(), "(PseudoCount would") {
		t.Errorf("the warnings are %q", fit.Warnings)
	}
	_, err := Kalman{Session: onCPU(t), Data: Data{Table: table}}.Forecast(t.Context(), Horizon{Steps: 1, Level: 95})
	if _, usage := errors.AsType[advice.UsageError](err); !usage || !strings.HasPrefix(err.Error(), "Level must") {
		t.Errorf("got %v", err)
	}
}

func TestAFitWithDefaultSizesWritesItsDraws(t *testing.T) {
	model := must(formula.Parse("level", "param m; m ~ normal(0, 1); state x; x[1] ~ normal(m, 1); x[t] ~ normal(m, 1); y[t] ~ normal(x[t], 1)"))
	p := Particle{Session: onCPU(t), Model: Models[*formula.Formula]{List: []*formula.Formula{model}}}
	p.Data.Table = &datasets.Table{Series: datasets.NewSeries(1, []float64{3}), Columns: []string{"y"}}
	p.Options.Particles = 16
	fit := must(p.Fit(t.Context(), mcmc.Options{}, posterior.Output{Out: filepath.Join(t.TempDir(), "draws.npy")}))
	// Given m, y is N(m, 2), so the posterior mean is a third of y.
	if mean := fit.Chains.Parameters[0].Mean; !(math.Abs(mean-1) < 0.1) {
		t.Errorf("the posterior mean is %v, want 1", mean)
	}
}

func TestAMissingModelIsAMistakeInTheOptions(t *testing.T) {
	_, err := Markov{}.Stationary(t.Context())
	if _, usage := errors.AsType[advice.UsageError](err); !usage {
		t.Errorf("got %v", err)
	}
}

func TestAResultCanBePlottedLater(t *testing.T) {
	walk := must(formula.Parse("walk", "state x; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1], 1); y[t] ~ normal(x[t], 1)"))
	p := Particle{Session: onCPU(t), Model: Models[*formula.Formula]{List: []*formula.Formula{walk}}}
	p.Data.Table = must(p.Simulate(t.Context(), Simulation{Length: 5})).Table
	r := must(p.Filter(t.Context(), Wanted{}))
	if err := r.Plot(t.Context(), filepath.Join(t.TempDir(), "cloud.svg")); err != nil || len(r.Array("means")) != 5 {
		t.Errorf("got %v, and the means %v", err, r.Array("means"))
	}
}
