//go:build gpu

package cuda

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/qmc"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/particle"
)

// seriesResults runs each recursion on series of unequal lengths with gaps.
func seriesResults(ctx context.Context, device lanes.Runner) map[string][]float64 {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([][]float64, 35)
	for i := range rows {
		for range 2 * (3 + i) {
			rows[i] = append(rows[i], []float64{r.NormFloat64(), math.NaN()}[r.IntN(10)/9])
		}
	}
	data, results := datasets.NewSeries(2, rows...), map[string][]float64{}
	for _, states := range []int{3, 40} { // unrolled, and in loops
		start := must(hmm.Starts(data, hmm.Family{States: states, Restarts: 1}))[0]
		e := must(hmm.New(device, start))
		results[fmt.Sprint("HMM smooth ", states)] = must(e.Smooth(ctx, data)).Probabilities.Values
		results[fmt.Sprint("HMM decode ", states)] = must(e.Decode(ctx, data)).States.Values
		if states == 3 {
			results["HMM draws"] = must(e.DrawPaths(ctx, data, 1, 2)).States.Values
			results["HMM fit"] = must(hmm.Fit(ctx, device, data, []hmm.Model{start}, hmm.FitOptions{Limits: ssm.Limits{Iterations: 2}})).Trace
		}
	}
	model, _, err := kalman.Preset(kalman.LocalTrend, data)
	e := must(kalman.New(device, must(model, err)))
	filtered := must(e.Filter(ctx, kalman.Data{Series: data}, kalman.Variances))
	smoothed := must(e.Smooth(ctx, kalman.Data{Series: data}, kalman.Covariances))
	results["Kalman filter"] = slices.Concat(filtered.Means.Values, filtered.Spreads.Values, filtered.LogLikelihoods)
	results["Kalman smooth"] = slices.Concat(smoothed.Means.Values, smoothed.Spreads.Values)
	parts := []kalman.Part{kalman.Transition, kalman.Observation, kalman.ProcessNoise, kalman.ObservationNoise, kalman.InitialMean}
	gradient := must(e.Gradient(ctx, kalman.Data{Series: data}, parts...))
	for _, part := range parts {
		results["Kalman gradient by "+string(part)] = gradient.Parts[part].Values
	}
	smoothed = must(must(kalman.New(device, movingAverage(11))).Smooth(ctx, kalman.Data{Series: datasets.NewSeries(2, rows[33:]...)}, kalman.Variances))
	results["Kalman smooth, in the covariance form"] = slices.Concat(smoothed.Means.Values, smoothed.Spreads.Values)
	return results
}

// movingAverage has few noises for its states, and a sensor that is exact.
func movingAverage(n int) kalman.Model {
	m := kalman.Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(2, n, nil), ProcessNoise: mat.NewDense(n, n, nil),
		ObservationNoise: mat.NewDense(2, 2, []float64{0, 0, 0, 1}), InitialCovariance: mat.NewDense(n, n, nil),
	}
	for i := range n {
		m.Transition.Set(i, (i+n-1)%n, float64(min(i, 1)))
		m.Observation.Set(i%2, i, 1/float64(1+i))
		m.InitialCovariance.Set(i, i, 1)
	}
	m.ProcessNoise.Set(0, 0, 1)
	return m
}

// samplingResults runs each sampler on a model with a bound and an index.
func samplingResults(ctx context.Context, device lanes.Runner) map[string][]float64 {
	f := must(formula.Load("../../examples/regression.mote"))
	model := must(f.Bind(must(tables.ReadVariables(ctx, "../../examples/regression.csv", f.Needs()))))
	results := map[string][]float64{}
	for _, sampler := range []mcmc.Sampler{mcmc.NUTS, mcmc.HMC, mcmc.MALA, mcmc.Metropolis, mcmc.Gibbs} {
		options := mcmc.Options{Sampler: sampler, Chains: 35, Warmup: mcmc.NoWarmup, Step: 0.01, Draws: 5, MaxDepth: 5}
		if sampler == mcmc.NUTS {
			options.Warmup, options.Metric = 25, mcmc.Dense
		}
		results[string(sampler)] = must(mcmc.Run(ctx, device, model, options)).Draws.Float64s()
	}
	results["Sobol"] = must(qmc.Sobol{Dim: 5}.Points(ctx, device, 3, 1000)).Float64s()
	return results
}

func laneResults(ctx context.Context, device lanes.Runner) map[string][]float64 {
	results := seriesResults(ctx, device)
	maps.Copy(results, samplingResults(ctx, device))
	return results
}

// particleResults filters and smooths a noisy random walk, with both ways to resample.
func particleResults(ctx context.Context, device kernels.Device) (results []particle.Posterior) {
	f := must(formula.Parse("walk", "state x\nx[1] ~ normal(0, 1)\nx[t] ~ normal(x[t-1], 1)\ny[t] ~ normal(x[t], 1)"))
	batch := particle.Batch{Series: datasets.NewSeries(1, []float64{math.NaN(), 2}, []float64{1})}
	for _, scheme := range []particle.Scheme{particle.Systematic, particle.Residual} {
		e := must(particle.New(device, must(f.BindDynamics(nil)), particle.Options{Particles: 20_000, Scheme: scheme, Threshold: 1}))
		if scheme == particle.Systematic {
			results = append(results, must(e.Smooth(ctx, batch, particle.Wanted{Quantiles: []float64{0.5}})))
		} else {
			results = append(results, must(e.Filter(ctx, batch, particle.Wanted{Quantiles: []float64{0.5}})))
		}
	}
	return results
}

func TestParticlesGiveTheKalmanAnswers(t *testing.T) {
	likelihoods := []float64{-2.0/3 - math.Log(6*math.Pi)/2, -0.25 - math.Log(4*math.Pi)/2}
	for i, p := range particleResults(t.Context(), open(t, Options{})) {
		want := []float64{2.0 / 3 * float64(1-i), 4.0 / 3, 0.5}
		if !floats.EqualApprox(p.Means.Values, want, 0.03) || !floats.EqualApprox(p.Quantiles.Values, want, 0.04) || !floats.EqualApprox(p.LogLikelihoods, likelihoods, 0.02) {
			t.Errorf("the means are %v and the medians %v, want %v; the log-likelihoods are %v, want %v", p.Means.Values, p.Quantiles.Values, want, p.LogLikelihoods, likelihoods)
		}
	}
}

func TestAShiftPastTheEndOfAWordGivesZero(t *testing.T) {
	b := lanes.NewBuilder(1, false)
	x := b.Read(0, 1, 1).Get(lanes.I(0))
	b.Write(1, b.List(b.ShiftLeft(x, 64), b.ShiftRight(x, 65)))
	got, starts := []float64{1, 1}, []int{0}
	streams := []lanes.Stream{{Values: []float64{-1.5}, Starts: starts}, {Values: got, Starts: starts}}
	check(t, lanes.Run(t.Context(), open(t, Options{}), lanes.Job{Lengths: []int{1}, Streams: streams, Passes: []lanes.Pass{{Program: b.Finish()}}}))
	if !slices.Equal(got, []float64{0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestAGoFunctionIsRefused(t *testing.T) {
	model := mcmc.Func([]string{"x"}, func(x []float64) float64 { return -x[0] * x[0] }, nil)
	if _, err := mcmc.Run(t.Context(), open(t, Options{}), model, mcmc.Options{}); err == nil || !strings.Contains(err.Error(), "Go function") {
		t.Errorf("got %v", err)
	}
}

func TestLaneProgramsGiveTheBitsOfTheCPU(t *testing.T) {
	want := laneResults(t.Context(), must(cpu.New(cpu.Options{})))
	for name, got := range laneResults(t.Context(), open(t, Options{})) {
		if len(got) == 0 || !slices.Equal(got, want[name]) {
			t.Errorf("%s differs from the CPU's, or holds NaN", name)
		}
	}
}

// sourceRecorder keeps the CUDA source of what another device runs.
type sourceRecorder struct {
	kernels.Device
	sources map[string]bool
}

func (r sourceRecorder) RunLanes(ctx context.Context, job lanes.Job) error {
	for _, pass := range job.Passes {
		shape := source.ShapeOf(source.Target{Processors: 132, SharedBytes: 227 << 10}, pass.Program, 1)
		for _, launch := range source.Lanes(pass.Program, shape, pass.Reverse, len(job.Lengths), source.LaneOperands{}) {
			r.sources[launch.Source] = true
		}
	}
	return r.Device.RunLanes(ctx, job)
}

func TestLaneProgramsCompileWithNVRTC(t *testing.T) {
	nvrtc, recorder := realNVRTC(t), sourceRecorder{must(cpu.New(cpu.Options{})), map[string]bool{}}
	particleResults(t.Context(), recorder)
	if laneResults(t.Context(), recorder); len(recorder.sources) < 10 {
		t.Fatalf("only %d programs ran", len(recorder.sources))
	}
	var group errgroup.Group
	for text := range recorder.sources {
		group.Go(func() error {
			_, _, err := nvrtc.Compile(text, 90)
			return err
		})
	}
	check(t, group.Wait())
}
