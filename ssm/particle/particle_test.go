package particle

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
)

var schemes = []Scheme{Systematic, Stratified, Residual, Multinomial}

func TestErrorsFallToTheKalmanAnswersAtTheMonteCarloRate(t *testing.T) {
	b, filtered, smoothed := driftingData(t, 60, 1, 2, 45, 60, 33)
	for i, o := range []Options{
		{Bootstrap: true}, {}, {Scheme: Stratified, Threshold: 1}, {Scheme: Residual, Bootstrap: true}, {Scheme: Multinomial, Threshold: 1},
	} {
		var errs [2][]float64
		for size, n := range []int{250, 25_003} {
			o.Particles, o.Unchecked = n, true
			e := engine(t, drifting(), o)
			f, s := must(e.Filter(t.Context(), b, Wanted{})), must(e.Smooth(t.Context(), b, Wanted{}))
			a, b := distance(f, filtered)
			c, d := distance(s, smoothed)
			errs[size] = []float64{a, b, c, d}
			if !slices.Equal(f.LogLikelihoods, s.LogLikelihoods) || !floats.EqualApprox(f.LogLikelihoods, filtered.LogLikelihoods, 0.7/math.Sqrt(float64(n))) {
				t.Errorf("options %d: the log-likelihoods are %v and %v, want %v", i, f.LogLikelihoods, s.LogLikelihoods, filtered.LogLikelihoods)
			}
		}
		for j, name := range []string{"means", "variances", "smoothed means", "smoothed variances"} {
			if ratio := errs[0][j] / errs[1][j]; !(ratio > 5 && ratio < 20 && errs[1][j] < 0.04) {
				t.Errorf("options %d: with 100 times the particles, the error of the %s goes from %v to %v", i, name, errs[0][j], errs[1][j])
			}
		}
	}
}

func TestTheLikelihoodIsUnbiased(t *testing.T) {
	b, exact, _ := driftingData(t, 4)
	b.Filters = make([]Filter, 20_000)
	for _, scheme := range schemes {
		for _, o := range []Options{{Particles: 13, Threshold: 1}, {Particles: 50, Bootstrap: true}} {
			o.Scheme, o.Unchecked = scheme, true
			ratios := must(engine(t, drifting(), o).Score(t.Context(), b)).LogLikelihoods
			for i, l := range ratios {
				ratios[i] = math.Exp(l - exact.LogLikelihoods[0])
			}
			if mean, sd := stat.MeanStdDev(ratios, nil); !(math.Abs(mean-1) < 4*sd/math.Sqrt(20_000) && sd > 0.1 && sd < 2) {
				t.Errorf("%+v: the estimate over the truth is %v ± %v", o, mean, sd)
			}
		}
	}
}

func TestQuantilesCloudsAndPaths(t *testing.T) {
	b, filtered, smoothed := driftingData(t, 20, 7)
	e, w := engine(t, drifting(), Options{Particles: 100_000}), Wanted{Quantiles: []float64{0.05, 0.5, 0.9}, Cloud: 2000}
	f := must(e.Filter(t.Context(), b, w))
	w.Paths = 2000
	s := must(e.Smooth(t.Context(), b, w))
	for i := range filtered.Means.Values {
		for p, got := range []Posterior{f, s} {
			want := []distuv.Normal{{Mu: filtered.Means.Values[i], Sigma: math.Sqrt(filtered.Spreads.Values[i])}, {Mu: smoothed.Means.Values[i], Sigma: math.Sqrt(smoothed.Spreads.Values[i])}}[p]
			for j, q := range w.Quantiles {
				if x := got.Quantiles.Values[3*i+j]; !(math.Abs(want.CDF(x)-q) < 0.02) {
					t.Errorf("posterior %d, value %d: the quantile %v is %v, want %v", p, i, q, x, want.Quantile(q))
				}
			}
			sum := 0.0
			for k := range w.Cloud {
				sum += got.Cloud.Values[(i/2*w.Cloud+k)*2+i%2]
			}
			if !(math.Abs(sum/2000-want.Mu) < 0.15*want.Sigma) {
				t.Errorf("posterior %d, value %d: the cloud's mean is %v, want %v", p, i, sum/2000, want.Mu)
			}
		}
	}
	// A path is one trajectory: its moves are no wider than the model's noise. Separate draws would give 0.75 or so.
	var moves []float64
	for p := range w.Paths {
		path := s.Paths.At(w.Paths + p)
		moves = append(moves, path[6]-path[4]-path[5])
	}
	if sd := stat.StdDev(moves, nil); s.Paths.Len(w.Paths) != 7 || !(sd > 0.3 && sd < 0.5) {
		t.Errorf("a path's moves have the spread %v", sd)
	}
}

func TestVarietyIsTheEffectiveNumberOfThePathsParticles(t *testing.T) {
	// The state never moves, and only ten or so particles survive the second step.
	m := &Model{
		States: []string{"x"}, Observed: []string{"y"},
		Move: func(s Step, previous []lanes.Value) []lanes.Value {
			if previous != nil {
				return previous
			}
			return []lanes.Value{s.Random.Uniform()}
		},
		Weigh: func(s Step, x []lanes.Value) lanes.Value {
			return s.Select(lanes.IsLess(x[0], s.Observed[0]), s.Const(0), s.Const(impossible))
		},
	}
	p := must(engine(t, m, Options{Particles: 10_000, Unchecked: true}).Smooth(t.Context(), observing(1, 0.001, 1), Wanted{}))
	survivors, got := p.Effective.Values[1], p.Variety.Values
	if !(survivors < 30 && math.Abs(got[0]/survivors-1) < 0.15 && got[1] == got[0] && got[2] > 1000) {
		t.Errorf("with %v survivors, the variety is %v", survivors, got)
	}
}

func TestWeightedQuantilesAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		var x, w []float64
		var s sample
		for k := range 1 + r.IntN(3000) + trial/196*20_000 {
			value, weight := []float64{r.NormFloat64(), float64(r.IntN(3)) * 5e-324, math.Exp(100 * r.NormFloat64()), 1e308 * (2*r.Float64() - 1)}[trial%4], float64(1+r.IntN(9))
			if trial%8 == 1 {
				value = float64(r.IntN(3))
			}
			if k%7 == 6 {
				value, weight = math.NaN(), 0
			} else {
				x, w = append(x, value), append(w, weight)
			}
			s = sample{append(s.values, value), append(s.weights, weight)}
		}
		got, q := make([]float64, 3), []float64{0, r.Float64(), 1}
		guess := [][2]float64{{-3, 3}, {1, 1}, {5, 6}, {math.NaN(), math.NaN()}, {math.Inf(-1), math.Inf(1)}}[trial%5]
		s.quantiles(got, q, guess[0], guess[1])
		stat.SortWeighted(x, w)
		for i := range q {
			if want := stat.Quantile(q[i], stat.Empirical, x, w); got[i] != want {
				t.Fatalf("trial %d: the quantile %v is %v, want %v", trial, q[i], got[i], want)
			}
		}
	}
}

func observing(y ...float64) Batch { return Batch{Series: datasets.NewSeries(1, y)} }

func TestMeanOffspringIsTheShareOfTheWeight(t *testing.T) {
	const filters = 4000
	for _, weights := range [][]float64{{0.4, 0.3, 0.2, 0.1}, slices.Repeat([]float64{0.1}, 10), {0, 0, 0.7, 0, 0, 0, 0, 0, 0.25, 0.05, 0, 0}, {1}, append(make([]float64, 31), 1)} {
		n, logs := len(weights), slices.Clone(weights)
		for i, w := range weights {
			logs[i] = math.Log(w)
		}
		for _, scheme := range schemes {
			b := observing(0, math.NaN())
			b.Filters = make([]Filter, filters)
			p := must(engine(t, numbered(logs...), Options{Particles: n, Scheme: scheme, Threshold: 1, Unchecked: true}).Filter(t.Context(), b, Wanted{Cloud: n}))
			offspring := make([]float64, n)
			for f := range filters {
				own := make([]float64, n)
				for _, parent := range p.Cloud.At(f)[n:] {
					own[int(parent)]++ // which panics past the end
				}
				for i, count := range own {
					share := float64(n) * weights[i]
					if offspring[i] += count / filters; scheme == Systematic && math.Abs(count-share) > 1 || scheme == Residual && count < math.Floor(share-1e-9) {
						t.Fatalf("%s gave %v offspring for a share of %v", scheme, count, share)
					}
				}
			}
			for i, w := range weights {
				if want := float64(n) * w; !(math.Abs(offspring[i]-want) <= 4*math.Sqrt(want*(1-w)/filters)+1e-9*want) {
					t.Errorf("%s, weights %v: the mean offspring is %v", scheme, weights, offspring)
				}
			}
		}
	}
}

func TestAMissingObservationWeighsNothing(t *testing.T) {
	p := must(engine(t, numbered(0, -1, -2), Options{Particles: 3, Unchecked: true}).Filter(t.Context(), observing(math.NaN(), 0.3), Wanted{}))
	total := 1 + math.Exp(-1) + math.Exp(-2)
	got, want := []float64{p.Effective.Values[0], p.Means.Values[0], p.Means.Values[1], p.LogLikelihoods[0]}, []float64{3, 1, (math.Exp(-1) + 2*math.Exp(-2)) / total, math.Log(total / 3)}
	if !floats.EqualApprox(got, want, 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNaNIsCountedAndHugeLogsAreFine(t *testing.T) {
	for _, level := range []float64{0, 1e5, -1e5} {
		p := must(engine(t, numbered(level, math.NaN(), level), Options{Particles: 3}).Filter(t.Context(), observing(0), Wanted{}))
		if p.Invalid[0] != 1 || p.Err() != nil || p.Effective.Values[0] != 2 || p.Variances.Values[0] != 1 || !(math.Abs(p.Total()-level-math.Log(2.0/3)) < 1e-10) {
			t.Errorf("got %+v", p)
		}
	}
}

func TestACollapseNamesItsStepAndSparesTheOthers(t *testing.T) {
	b, _, _ := driftingData(t, 9, 9, 9, 9)
	for _, scheme := range schemes {
		e, w := engine(t, drifting(), Options{Particles: 700, Scheme: scheme, Bootstrap: true}), Wanted{Quantiles: []float64{0.5}, Cloud: 3}
		spoilt := Batch{Series: b.Series, Inputs: b.Inputs}
		spoilt.Values, spoilt.Inputs.Values = slices.Clone(b.Values), slices.Clone(b.Inputs.Values)
		spoilt.At(1)[2*4], spoilt.Inputs.At(2)[6] = math.Inf(1), math.NaN()
		for i, run := range []func(context.Context, Batch, Wanted) (Posterior, error){e.Filter, e.Smooth} {
			want, got := must(run(t.Context(), b, w)), must(run(t.Context(), spoilt, w))
			f := got.Failures
			if f[0] != nil || f[3] != nil || f[1].Step != 4 || !strings.Contains(f[1].Reason, "a = +Inf") || f[2].Step != 6 || !strings.Contains(f[2].Reason, "push") || !math.IsInf(got.LogLikelihoods[1], -1) {
				t.Errorf("%s: the failures are %v", scheme, f)
			}
			if !slices.Equal(got.Means.At(3), want.Means.At(3)) || !math.IsNaN(got.Quantiles.At(1)[2*4]) || math.IsNaN(got.Means.At(1)[0]) != (i == 1) {
				t.Errorf("%s: the means are %v", scheme, got.Means.Values)
			}
		}
	}
}

func TestResultsDependOnlyOnTheSeedAndTheFilter(t *testing.T) {
	b, _, _ := driftingData(t, 40, 3, 21)
	o, w := Options{Particles: 2500, Seed: 7}, Wanted{Quantiles: []float64{0.3}}
	want := must(engine(t, drifting(), o).Smooth(t.Context(), b, w))
	defer func(old int) { lanes.MaxTemporaryWords = old }(lanes.MaxTemporaryWords)
	lanes.MaxTemporaryWords = 1 // the history is made again, a stretch at a time
	for i, set := range cpu.InstructionSets() {
		b.Filters, b.First = []Filter{{Series: 2}}, 2
		got := must(must(New(device(t, cpu.Options{Instructions: set, Threads: 1 + 2*i}), drifting(), o)).Smooth(t.Context(), b, w))
		if !slices.Equal(got.Means.Values, want.Means.At(2)) || !slices.Equal(got.Quantiles.Values, want.Quantiles.At(2)) || got.Total() != want.LogLikelihoods[2] {
			t.Errorf("%s gives other results", set)
		}
	}
}

func TestADestinationKeepsItsMemoryAndNothingElse(t *testing.T) {
	long, _, _ := driftingData(t, 9, 12)
	short, _, _ := driftingData(t, 7)
	long.Values[4] = math.Inf(1)
	e, w := engine(t, drifting(), Options{Particles: 500}), Wanted{Quantiles: []float64{0.3}}
	got := must(e.Smooth(t.Context(), long, Wanted{Quantiles: []float64{0.1, 0.9}, Cloud: 2, Paths: 3}))
	memory := &got.Means.Values[0]
	if err := e.FilterInto(t.Context(), &got, short, w); err != nil || memory != &got.Means.Values[0] {
		t.Errorf("got %v, or else the means have moved", err)
	}
	if want := must(e.Filter(t.Context(), short, w)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATrackerIsTheFilter(t *testing.T) {
	b, _, _ := driftingData(t, 15)
	e, w := engine(t, drifting(), Options{Particles: 999}), Wanted{Quantiles: []float64{0.1}}
	want, tracker := must(e.Filter(t.Context(), b, w)), e.NewTracker(nil, w)
	for step := range 15 {
		// Neither an infinite reading nor a wild one leaves a trace.
		for _, reading := range []float64{math.Inf(1), 1e6} {
			_, err := tracker.Step(t.Context(), []float64{reading, math.NaN()}, []float64{0})
			if f, ok := errors.AsType[*ssm.Failure](err); !ok || f.Step != step {
				t.Errorf("a reading of %v at step %d got %v", reading, step, err)
			}
		}
		got := must(tracker.Step(t.Context(), b.Values[2*step:][:2], b.Inputs.Values[step:][:1]))
		same := func(got []float64, want datasets.Series) bool { return slices.Equal(got, want.Values[2*step:][:2]) }
		if !same(got.Means, want.Means) || !same(got.MeanErrors, want.MeanErrors) || !same(got.Quantiles, want.Quantiles) {
			t.Fatalf("step %d is %+v", step, got)
		}
		if step == 14 && (got.LogLikelihood != want.Total() || got.LogLikelihoodError != want.LogLikelihoodErrors[0]) {
			t.Errorf("the last step is %+v", got)
		}
	}
}

func TestPlainFunctionsWithParameters(t *testing.T) {
	// x is a random walk from N(0, 1), and y is x plus noise of the parameter's size.
	density := func(x, mean, sd float64) float64 { return distuv.Normal{Mu: mean, Sigma: sd}.LogProb(x) }
	m := Funcs{
		States: []string{"x"}, Observed: []string{"y"}, Parameters: []string{"sd"},
		Move: func(dst []float64, r *rand.Rand, _ Now, previous []float64) {
			dst[0] = floats.Sum(previous) + r.NormFloat64()
		},
		Weigh:      func(now Now, x []float64) float64 { return density(now.Observed[0], x[0], now.Parameters[0]) },
		Transition: func(_ Now, previous, x []float64) float64 { return density(x[0], previous[0], 1) },
	}.Model()
	b := observing(math.NaN(), 2)
	b.Filters = []Filter{{0, []float64{1}}, {0, []float64{2}}}
	p := must(engine(t, m, Options{Particles: 40_000}).Smooth(t.Context(), b, Wanted{}))
	if want := []float64{2.0 / 3, 4.0 / 3, 2.0 / 6, 4.0 / 6}; !floats.EqualApprox(p.Means.Values, want, 0.025) ||
		!floats.EqualApprox(p.LogLikelihoods, []float64{density(2, 0, math.Sqrt(3)), density(2, 0, math.Sqrt(6))}, 0.01) {
		t.Errorf("the means are %v, want %v; the log-likelihoods are %v", p.Means.Values, want, p.LogLikelihoods)
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	d, good := device(t, cpu.Options{}), observing(1)
	for _, o := range []Options{{Particles: -1}, {Scheme: "best"}, {Threshold: 2}, {Threshold: math.NaN()}} {
		if _, err := New(d, drifting(), o); err == nil {
			t.Errorf("%+v was taken", o)
		}
	}
	short := numbered()
	short.States = []string{"x", "y"}
	for want, c := range map[string]struct {
		*Model
		Batch
		Wanted
	}{
		"returns 1 values": {short, good, Wanted{}},
		"observes 2":       {drifting(), good, Wanted{}},
		"inputs [push]":    {drifting(), Batch{Series: datasets.NewSeries(2, []float64{1, 2})}, Wanted{}},
		"of series 3":      {numbered(), Batch{Series: good.Series, Filters: []Filter{{Series: 3}}}, Wanted{}},
		"1 values were":    {numbered(), Batch{Series: good.Series, Parameters: []float64{1}}, Wanted{}},
		"Quantiles must":   {numbered(), good, Wanted{Quantiles: []float64{5}}},
		"Paths must":       {numbered(), good, Wanted{Paths: 5}},
	} {
		if _, err := engine(t, c.Model, Options{Particles: 4}).Smooth(t.Context(), c.Batch, c.Wanted); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
