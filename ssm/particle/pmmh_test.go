package particle

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

const freeLevel = `param q > 0; param r > 0; q ~ gamma(2, 0.04); r ~ normal(0, 200); state level
	level[1] ~ normal(1000, 300); level[t] ~ normal(level[t-1], q); volume[t] ~ normal(level[t], r)`

// exactPosterior returns the means and deviations of freeLevel's parameters, by the midpoint rule over the Kalman likelihood.
func exactPosterior(t *testing.T, data datasets.Series) (means, deviations [2]float64) {
	const cells, width = 50, 5.0
	var grid [2][]float64
	var models []kalman.Model
	var weights []float64
	for cell := range cells * cells {
		q, r := (float64(cell/cells)+0.5)*width, (float64(cell%cells)+0.5)*width
		grid[0], grid[1], weights = append(grid[0], q), append(grid[1], r), append(weights, math.Log(q)-0.04*q-r*r/(2*200*200))
		models = append(models, localLevel(q*q, r*r))
	}
	exact := must(kalman.New(device(t, cpu.Options{}), models...))
	for i := range data.Count() {
		copies := datasets.NewSeries(1, slices.Repeat([][]float64{data.At(i)}, len(models))...)
		floats.Add(weights, must(exact.Score(t.Context(), kalman.Data{Series: copies})).LogLikelihoods)
	}
	peak := floats.Max(weights)
	for i, log := range weights {
		weights[i] = math.Exp(log - peak)
	}
	for j := range grid {
		means[j], deviations[j] = stat.PopMeanStdDev(grid[j], weights)
	}
	return means, deviations
}

func TestAFitFindsTheExactPosteriorOfALinearModel(t *testing.T) {
	flow := nile(t).Values
	b := Batch{Series: datasets.NewSeries(1, flow[:45], flow[45:70])}
	means, deviations := exactPosterior(t, b.Series)
	f := must(Fit(t.Context(), device(t, cpu.Options{Threads: 1}), b, written(freeLevel), FitOptions{}))
	for j, s := range f.Parameters {
		if !(math.Abs(s.Mean-means[j]) < 3.5*s.MCSE && math.Abs(s.SD/deviations[j]-1) < 3.5/math.Sqrt(s.ESSBulk)) {
			t.Errorf("got %+v, want %v ± %v", s, means[j], deviations[j])
		}
	}
	if len(f.Warnings) > 0 || !(f.Noise > 0.8 && f.Noise < 1.4) || f.Particles > 200 || f.Draws.Shape()[1] != DefaultDraws {
		t.Errorf("%d particles give the noise %v, and the warnings %q", f.Particles, f.Noise, f.Warnings)
	}
}

func TestAFitWarnsOfNoiseAndRepeatsItself(t *testing.T) {
	fit := func(threads int) Estimate {
		d := device(t, cpu.Options{Threads: threads})
		return must(Fit(t.Context(), d, nile(t), written(freeLevel), FitOptions{Options{Particles: 4}, mcmc.Options{Warmup: 50, Draws: 30}}))
	}
	f := fit(1)
	if f.Particles != 4 || !strings.Contains(f.Warnings[0].Error(), "too noisy") || !slices.Equal(f.Draws.Float64s(), fit(2).Draws.Float64s()) {
		t.Errorf("got %+v and %q", f, f.Warnings)
	}
}

func TestAFitRetriesStartsThatCollapse(t *testing.T) {
	m, d := written("param w > 0; w ~ exponential(0.01); state x; x[1] ~ normal(0, 1); x[t] ~ normal(0, 1); y[t] ~ uniform(x[t] - w, x[t] + w)"), device(t, cpu.Options{Threads: 1})
	short := mcmc.Options{Warmup: 100, Draws: 100}
	if s := must(Fit(t.Context(), d, observing(90, -100, 3, 40, -7, 12), m, FitOptions{Chains: short})).Parameters[0]; !(s.Q5 > 96 && s.Median < 130) {
		t.Errorf("got %+v", s)
	}
	_, err := Fit(t.Context(), d, observing(1, math.Inf(1)), m, FitOptions{Chains: short})
	if _, ok := errors.AsType[*ssm.SeriesError](err); !ok {
		t.Errorf("got %v", err)
	}
	if _, err := Fit(t.Context(), d, observing(1), numbered(), FitOptions{Chains: short}); err == nil {
		t.Error("a model without parameters was fitted")
	}
}

// Most periods are local maxima, hundreds of nats down, where a filter would need thousands of particles.
func TestAFitFindsAPeriodAmongFalseOnes(t *testing.T) {
	const model = "state x; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1], 0.1); y[t] ~ normal(x[t] + 3 * cos(2 * pi * t / period), 0.6)"
	_, data, err := engine(t, written("period = 3.7; "+model), Options{}).Simulate(t.Context(), []int{30}, datasets.Series{}, nil)
	b, m, d := Batch{Series: must(data, err)}, written("param 2 < period < 25; "+model), device(t, cpu.Options{Threads: 1})
	for seed := range uint64(3) {
		f := must(Fit(t.Context(), d, b, m, FitOptions{Options{Seed: seed}, mcmc.Options{Seed: seed, Warmup: 200, Draws: 100}}))
		if s := f.Parameters[0]; !(math.Abs(s.Mean-3.7) < 0.02 && s.SD < 0.02) || f.Particles > 128 || f.Point[0] != s.Mean {
			t.Errorf("seed %d: got %+v with %d particles", seed, s, f.Particles)
		}
	}
}

func TestAFitsPointIsInAModeAndNotBetweenTwo(t *testing.T) {
	m := written("param a; a ~ normal(0, 5); state x; x[1] ~ normal(0, 0.1); x[t] ~ normal(0, 0.1); y[t] ~ normal(x[t] + abs(a), 0.2)")
	f := must(Fit(t.Context(), device(t, cpu.Options{Threads: 1}), observing(3, 3.2, 2.8, 3), m, FitOptions{Chains: mcmc.Options{Warmup: 200, Draws: 100}}))
	if len(f.Modes) != 2 || !(math.Abs(math.Abs(f.Point[0])-3) < 0.2) {
		t.Errorf("the modes are %+v, and the point %v", f.Modes, f.Point)
	}
}
