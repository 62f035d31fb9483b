package mcmc

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
)

// noisy estimates a likelihood, with a log-normal error that is greater where x[0] is above a mark.
type noisy struct {
	log         func(x []float64) float64
	noise, mark float64
	random      *rand.Rand
	adapts      int
}

func (n *noisy) Estimate(_ context.Context, points [][]float64) (logs []float64, _ error) {
	for _, x := range points {
		noise := n.noise
		if x[0] < n.mark {
			noise /= 2
		}
		logs = append(logs, n.log(x)+noise*n.random.NormFloat64()-noise*noise/2)
	}
	return logs, nil
}

func (n *noisy) Adapt(context.Context, [][]float64) error {
	n.adapts++
	return nil
}

func newNoisy(noise, mark float64, log func(x []float64) float64) *noisy {
	return &noisy{log: log, noise: noise, mark: mark, random: rand.New(rand.NewPCG(1, 2))}
}

func flat(dim int) Model { return Func(names(dim), func([]float64) float64 { return 0 }, nil) }

func checkNormals(t *testing.T, r *Result, means, sds []float64) {
	t.Helper()
	for i, s := range r.Parameters {
		if !(math.Abs(s.Mean-means[i]) < 4*s.MCSE && math.Abs(s.SD/sds[i]-1) < 0.08) || len(r.Warnings) > 0 {
			t.Errorf("got %+v, want %v ± %v; the warnings are %q", s, means[i], sds[i], r.Warnings)
		}
	}
}

func TestAnEstimatedLikelihoodKeepsItsTargetAtAnyScale(t *testing.T) {
	l := newNoisy(1.4, 1e5, func(x []float64) float64 {
		u, v := (x[0]-1e5)/300, (x[1]+0.5)/1e-3
		return -(u*u + v*v - 1.6*u*v) / (2 * 0.36)
	})
	adapts := 0
	r := sample(t, flat(2), Options{Likelihood: l, Draws: 3000, Thin: 3, Progress: func(done, _ int) {
		if done <= 1000 {
			adapts = l.adapts
		}
	}})
	checkNormals(t, r, []float64{1e5, -0.5}, []float64{300, 1e-3})
	if adapts == 0 || adapts != l.adapts || r.Metric != Dense {
		t.Errorf("%d of %d adaptations came in warm-up, and the metric is %s", adapts, l.adapts, r.Metric)
	}
}

func TestGreatNoiseDoesNotShrinkTheStep(t *testing.T) {
	l := newNoisy(8, math.Inf(-1), func([]float64) float64 { return 0 })
	r := sample(t, standardNormal(1), Options{Likelihood: l, Chains: 32, Draws: 100})
	if !(r.Parameters[0].SD > 0.5 && r.Step > 0.5 && len(r.Warnings) > 0) {
		t.Errorf("got %+v", r)
	}
}

func TestOnlyPossiblePointsAreEstimatedAndStartsAreRetried(t *testing.T) {
	positive := Func(names(1), func(x []float64) float64 { return math.Log(x[0]) * 0 }, nil)
	l := newNoisy(1, 0, func(x []float64) float64 {
		if x[0] <= 0 {
			t.Errorf("%v was estimated", x)
		}
		if math.Abs(x[0]-20) > 15 {
			return math.NaN()
		}
		return -(x[0] - 20) * (x[0] - 20) / 18
	})
	checkNormals(t, sample(t, positive, Options{Likelihood: l, Draws: 4000}), []float64{20}, []float64{3})
}
