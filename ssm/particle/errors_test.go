package particle

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

// walk is a random walk seen through noise. Its data may stray from the model.
type walk struct {
	prior, move, sensor float64 // standard deviations
	steps               int
	outlier, shift      float64 // are added to the middle step, and to each from there on
}

func (w walk) model() *Model {
	return written(fmt.Sprintf("state x; x[1] ~ normal(0, %v); x[t] ~ normal(x[t-1], %v); y[t] ~ normal(x[t], %v)", w.prior, w.move, w.sensor))
}

// batch returns that many filters of one series.
func (w walk) batch(filters int) Batch {
	r, x, y := rand.New(rand.NewPCG(8, 9)), 0.5, make([]float64, w.steps)
	for i := range y {
		if i == w.steps/2 {
			x += w.shift
		}
		y[i] = x + w.sensor*r.NormFloat64()
		x += w.move * r.NormFloat64()
	}
	y[w.steps/2] += w.outlier
	b := observing(y...)
	b.Filters = make([]Filter, filters)
	return b
}

func (w walk) exact(t *testing.T) (filtered, smoothed kalman.Posterior) {
	m := localLevel(w.move*w.move, w.sensor*w.sensor)
	m.InitialMean[0] = 0
	m.InitialCovariance.Set(0, 0, w.prior*w.prior)
	e, data := must(kalman.New(device(t, cpu.Options{}), m)), kalman.Data{Series: w.batch(0).Series}
	return must(e.Filter(t.Context(), data, kalman.Variances)), must(e.Smooth(t.Context(), data, kalman.Variances))
}

// tally is how some estimates stand to the truth.
type tally struct{ count, covered, claimed, actual float64 }

func (c *tally) add(got, standardError, want float64) {
	c.count++
	c.claimed += standardError * standardError
	c.actual += (got - want) * (got - want)
	if math.Abs(got-want) <= 2*standardError {
		c.covered++
	}
}

// check wants 95% coverage, within the noise of that many runs, from errors that are at most some times too wide.
func (c tally) check(t *testing.T, name string, runs int, widest float64) {
	t.Helper()
	share, ratio := c.covered/c.count, math.Sqrt(c.claimed/c.actual)
	if !(share > 0.95-2.5*math.Sqrt(0.95*0.05/float64(runs)) && ratio < widest) {
		t.Errorf("%s: %.3f are covered, by errors %.2f times the real ones", name, share, ratio)
	}
}

func tallies(got Posterior, want kalman.Posterior) (likelihoods, means tally) {
	for i, failure := range got.Failures {
		if failure != nil {
			continue
		}
		likelihoods.add(got.LogLikelihoods[i], got.LogLikelihoodErrors[i], want.Total())
		for j, mean := range want.Means.Values {
			means.add(got.Means.At(i)[j], got.MeanErrors.At(i)[j], mean)
		}
	}
	return likelihoods, means
}

func TestErrorsCoverTheKalmanAnswers(t *testing.T) {
	const runs = 100
	easy := walk{prior: 2, move: 0.5, sensor: 1, steps: 30}
	for name, c := range map[string]struct {
		walk
		Options
	}{
		"easy":         {easy, Options{Particles: 1000}},
		"multinomial":  {easy, Options{Particles: 500, Scheme: Multinomial, Threshold: 1}},
		"residual":     {easy, Options{Particles: 500, Scheme: Residual}},
		"long":         {walk{prior: 2, move: 0.5, sensor: 1, steps: 600}, Options{Particles: 300, Scheme: Stratified}},
		"little noise": {walk{prior: 3, move: 0.02, sensor: 1, steps: 120}, Options{Particles: 1000}},
		"static":       {walk{prior: 3, move: 1e-9, sensor: 1, steps: 40}, Options{Particles: 2000}},
		"outlier":      {walk{prior: 2, move: 0.5, sensor: 1, steps: 8, outlier: 5}, Options{Particles: 4000}},
		"exact sensor": {walk{prior: 1, move: 1, sensor: 0.05, steps: 6}, Options{Particles: 8000}},
	} {
		filtered, _ := c.exact(t)
		likelihoods, means := tallies(must(engine(t, c.model(), c.Options).Filter(t.Context(), c.batch(runs), Wanted{})), filtered)
		if likelihoods.count < 0.95*runs {
			t.Errorf("%s: only %v runs did not fail", name, likelihoods.count)
		}
		likelihoods.check(t, name+", likelihoods", runs, 1.6)
		means.check(t, name+", means", 2*runs, 1.6)
	}
}

func TestASmoothersErrorsCoverTheKalmanAnswers(t *testing.T) {
	b, _, smoothed := driftingData(t, 25)
	b.Filters = make([]Filter, 40)
	_, means := tallies(must(engine(t, drifting(), Options{Particles: 1600}).Smooth(t.Context(), b, Wanted{})), smoothed)
	means.check(t, "two states", 400, 1.3)

	slow := walk{prior: 1, move: 0.02, sensor: 1, steps: 40}
	_, smoothed = slow.exact(t)
	_, means = tallies(must(engine(t, slow.model(), Options{Particles: 1600}).Smooth(t.Context(), slow.batch(40), Wanted{})), smoothed)
	means.check(t, "little noise", 40, 2.5)
}

func TestUnitsChangeNoErrorOrFailure(t *testing.T) {
	m := written(`param unit > 0; unit ~ exponential(1); state x
		x[1] ~ normal(0, 2 * unit); x[t] ~ normal(x[t-1], 0.05 * unit); y[t] ~ normal(x[t], unit)`)
	e := engine(t, m, Options{Particles: 256})
	rapid.Check(t, func(r *rapid.T) {
		w := walk{move: 0.05, sensor: 1, steps: 40, shift: rapid.Float64Range(0, 5).Draw(r, "shift")}
		unit, first := math.Pow(10, float64(rapid.IntRange(-6, 6).Draw(r, "power"))), rapid.Uint64().Draw(r, "first")
		filter := func(unit float64) Posterior {
			b := w.batch(0)
			floats.Scale(unit, b.Values)
			b.Parameters, b.First = []float64{unit}, first
			return must(e.Filter(t.Context(), b, Wanted{}))
		}
		want, got := filter(1), filter(unit)
		if fmt.Sprint(got.Err()) != fmt.Sprint(want.Err()) {
			r.Fatalf("got %v, want %v", got.Err(), want.Err())
		}
		floats.Scale(1/unit, got.MeanErrors.Values)
		if want.Err() == nil && !(floats.EqualApprox(got.MeanErrors.Values, want.MeanErrors.Values, 1e-8) && math.Abs(got.TotalError()-want.TotalError()) < 1e-8) {
			r.Fatalf("got %v, want %v", got.MeanErrors.Values, want.MeanErrors.Values)
		}
	})
}

func TestRepeatsHaveAnErrorToo(t *testing.T) {
	w := walk{prior: 2, move: 0.5, sensor: 1, steps: 20}
	filtered, _ := w.exact(t)
	for _, times := range []int{2, 16} {
		r := must(engine(t, w.model(), Options{Particles: 128}).Repeat(t.Context(), w.batch(100), times, nil))
		var likelihoods tally
		for i, log := range r.LogLikelihoods {
			likelihoods.add(log, r.LogLikelihoodErrors[i], filtered.Total())
		}
		likelihoods.check(t, fmt.Sprint(times, " repeats"), 100, 1.7)
	}
}

func TestAFilterThatLosesTheStateFails(t *testing.T) {
	for name, c := range map[string]struct {
		walk
		Options
		reason   string
		from, to int // the step
	}{
		"shift":        {walk{prior: 5, move: 0.015, sensor: 1, steps: 240, shift: 2.5}, Options{Particles: 4000}, "may have lost", 120, 200},
		"static shift": {walk{prior: 1, move: 1e-9, sensor: 1, steps: 120, shift: 3}, Options{Particles: 2000}, "may have lost", 60, 100},
		"drift":        {walk{prior: 1, move: 1e-9, sensor: 100, steps: 400}, Options{Particles: 200, Scheme: Multinomial, Threshold: 1}, "may have lost x", 10, 200},
		"outlier":      {walk{prior: 2, move: 0.5, sensor: 1, steps: 10, outlier: 25}, Options{Particles: 10_000}, "weights collapsed", 5, 5},
		"exact sensor": {walk{prior: 1, move: 1, sensor: 1e-4, steps: 4}, Options{Particles: 10_000}, "weights collapsed", 0, 0},
	} {
		e, b := engine(t, c.model(), c.Options), c.batch(8)
		filtered, scores := must(e.Filter(t.Context(), b, Wanted{})), must(e.Score(t.Context(), b))
		for i, f := range filtered.Failures {
			if f == nil || f.Step < c.from || f.Step > c.to || !strings.Contains(f.Reason, c.reason) || *scores.Failures[i] != *f {
				t.Fatalf("%s: filtering fails with %v, and scoring with %v", name, f, scores.Failures[i])
			}
			if means := filtered.Means.At(i); !math.IsNaN(means[f.Step]) || f.Step > 0 && math.IsNaN(means[f.Step-1]) || filtered.LogLikelihoods[i] != impossible {
				t.Errorf("%s: a failure at step %d leaves %v", name, f.Step, means)
			}
		}
		b.Filters = nil
		if must(e.Smooth(t.Context(), b, Wanted{})).Err() == nil || must(e.Repeat(t.Context(), b, 3, nil)).Err() == nil {
			t.Errorf("%s: smoothing or repeating does not fail", name)
		}
		var err error
		for step, tracker := 0, e.NewTracker(nil, Wanted{}); step < c.steps && err == nil; step++ {
			_, err = tracker.Step(t.Context(), b.Values[step:][:1], nil)
		}
		if f, ok := errors.AsType[*ssm.Failure](err); !ok || *f != *filtered.Failures[0] {
			t.Errorf("%s: tracking fails with %v", name, err)
		}
		c.Unchecked = true
		if s := must(engine(t, c.model(), c.Options).Score(t.Context(), b)); s.Err() != nil || !math.IsNaN(s.TotalError()) {
			t.Errorf("%s: unchecked, the scores are %+v", name, s.Scores)
		}
	}
}

// The first reading leaves some dozens of values, and the second picks one, whose copies have even weights.
func TestCopiesOfOneParticleDoNotPassForMany(t *testing.T) {
	b := observing(0, 0.3)
	b.Inputs, b.Filters = datasets.NewSeries(1, []float64{1, 1e-3}), make([]Filter, 10)
	for _, f := range must(engine(t, written("state x; x[1] ~ normal(0, 300); x[t] = x[t-1]; y[t] ~ normal(x[t], sd[t])"), Options{Particles: 10_000}).Score(t.Context(), b)).Failures {
		if f == nil || f.Step != 1 {
			t.Errorf("got %v", f)
		}
	}
}

// The velocity's noise keeps the filter sound, but a path can only follow its ancestors.
func TestASmootherWhosePathsMergeFails(t *testing.T) {
	m := written("state x, v; x[1] ~ normal(0, 1); v[1] ~ normal(0, 1); x[t] = x[t-1] + v[t-1]; v[t] ~ normal(0.5 * v[t-1], 1); y[t] ~ normal(x[t], 1)")
	e, b := engine(t, m, Options{Particles: 500}), observing(make([]float64, 600)...)
	if err := must(e.Filter(t.Context(), b, Wanted{})).Err(); err != nil {
		t.Error(err)
	}
	if err := must(e.Smooth(t.Context(), b, Wanted{})).Err(); err == nil || !strings.Contains(err.Error(), "paths collapsed") {
		t.Errorf("got %v", err)
	}
}

func TestHealthyRunsDoNotFail(t *testing.T) {
	for _, name := range []string{"volatility", "corridor"} {
		m := written(string(must(os.ReadFile("../../examples/" + name + ".mote"))))
		table := must(tables.Read(t.Context(), "../../examples/"+name+".csv", datasets.TableOptions{Columns: m.Observed, Inputs: m.Inputs}))
		b := Batch{Series: table.Series, Inputs: table.Inputs, Filters: make([]Filter, 4)}
		if s := must(engine(t, m, Options{}).Score(t.Context(), b)); s.Err() != nil || !(s.LogLikelihoodErrors[0] < 0.3) || slices.Max(s.Particles) > DefaultParticles {
			t.Errorf("%s: got %v and %v", name, s.Err(), s.LogLikelihoodErrors)
		}
	}
	// Two positions that move by = keep few ancestors, and the errors are large, but they are right.
	tracking := written(`state x, u, y, v; x[1] ~ normal(0, 3); y[1] ~ normal(0, 3); u[1] ~ normal(0, 1); v[1] ~ normal(0, 1)
		x[t] = x[t-1] + u[t-1]; y[t] = y[t-1] + v[t-1]; u[t] ~ normal(u[t-1], 0.2); v[t] ~ normal(v[t-1], 0.2)
		east[t] ~ normal(x[t], 2); north[t] ~ normal(y[t], 2)`)
	e := engine(t, tracking, Options{Particles: 10_000})
	_, tracks, err := e.Simulate(t.Context(), slices.Repeat([]int{50}, 12), datasets.Series{}, nil)
	failures := must(e.Score(t.Context(), Batch{Series: must(tracks, err)})).Failures
	if failures = slices.DeleteFunc(failures, func(f *ssm.Failure) bool { return f == nil }); len(failures) > 2 {
		t.Errorf("tracking fails with %v", failures)
	}
	// A state that every particle agrees on has only the spread of rounding.
	clocked := written("state x, clock; x[1] ~ normal(0, 1); x[t] ~ normal(x[t-1], 1); clock[1] = 0.1; clock[t] = clock[t-1] + 0.1; y[t] ~ normal(x[t], 1)")
	long := walk{move: 1, sensor: 1, steps: 5000}.batch(1)
	if s := must(engine(t, clocked, Options{Particles: 2000}).Score(t.Context(), long)); s.Err() != nil || !(s.TotalError() > 1) {
		t.Errorf("a long run got %v and %v", s.Err(), s.TotalError())
	}
}

func TestASimulationThatOverflowsFails(t *testing.T) {
	m := written("state x; x[1] = 1; x[t] = 1e100 * x[t-1]; y[t] ~ normal(x[t], 1)")
	states, observed, err := engine(t, m, Options{}).Simulate(t.Context(), []int{3, 6}, datasets.Series{}, nil)
	failed, ok := errors.AsType[*ssm.SeriesError](err)
	if !ok || failed.Series != 1 || failed.Step != 4 || states.At(0)[2] != 1e200 || !math.IsNaN(observed.At(1)[4]) {
		t.Errorf("got %v, %v and %v", states.Values, observed.Values, err)
	}
}

func TestAFailedFilterIsNullInJSON(t *testing.T) {
	e, b := engine(t, walk{prior: 1, move: 1, sensor: 1}.model(), Options{Particles: 100}), observing(math.Inf(1))
	p := must(e.Filter(t.Context(), b, Wanted{}))
	for want, result := range map[string]any{`"Means":{"Values":[null]`: p, `"LogLikelihoodErrors":[null]`: p.Scores, `"Spreads":[null]`: must(e.Repeat(t.Context(), b, 2, nil))} {
		if text := string(must(json.Marshal(result))); !strings.Contains(text, want) || !strings.Contains(text, `"LogLikelihoods":[null]`) {
			t.Errorf("got %s, want %s", text, want)
		}
	}
}
