package particle

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
)

// The first state is so wide that 10,000 particles leave about 7 with any weight, unless the first reading is vague.
func TestAFilterThatCollapsesRunsAgainWithMore(t *testing.T) {
	m := written("state x; x[1] ~ normal(0, 2000); x[t] ~ normal(x[t-1], 1); y[t] ~ normal(x[t], sd[t])")
	b := Batch{Series: datasets.Series{Values: []float64{0, 3, math.Inf(1)}, Offsets: []int{0, 1, 2, 3}, Dim: 1}}
	b.Inputs = datasets.Series{Values: []float64{2000, 1, 1}, Offsets: b.Offsets, Dim: 1}
	want := -math.Log(2000 * math.Sqrt(2*math.Pi))
	check := func(name string, s Scores) {
		t.Helper()
		if s.Particles[0] != DefaultParticles || s.Particles[1] <= DefaultParticles || s.Particles[2] != 64*DefaultParticles {
			t.Errorf("%s: the particles are %v", name, s.Particles)
		}
		if s.Failures[0] != nil || s.Failures[1] != nil || s.Failures[2] == nil || !(math.Abs(s.LogLikelihoods[1]-want) < 3*s.LogLikelihoodErrors[1]) {
			t.Errorf("%s: got %v ± %v and %v, want %v", name, s.LogLikelihoods, s.LogLikelihoodErrors, s.Failures, want)
		}
	}
	e := engine(t, m, Options{})
	check("repeat", must(e.Repeat(t.Context(), b, 2, nil)).Scores)
	for name, p := range map[string]Posterior{
		"filter": must(e.Filter(t.Context(), b, Wanted{Quantiles: []float64{0.5}})),
		"smooth": must(e.Smooth(t.Context(), b, Wanted{Quantiles: []float64{0.5}, Paths: 2})),
	} {
		check(name, p.Scores)
		draws := p.Quantiles.At(1)
		if name == "smooth" {
			draws = slices.Concat(draws, p.Paths.At(2), p.Paths.At(3))
		}
		if !(math.Abs(p.Means.At(1)[0]-3) < 3*p.MeanErrors.At(1)[0] && slices.Min(draws) > -1 && slices.Max(draws) < 7) {
			t.Errorf("%s: got %v ± %v and %v", name, p.Means.At(1), p.MeanErrors.At(1), draws)
		}
	}
	if s := must(engine(t, m, Options{Particles: DefaultParticles}).Score(t.Context(), b)); s.Failures[1] == nil || slices.Max(s.Particles) != DefaultParticles {
		t.Errorf("a number that was chosen became %v, with %v", s.Particles, s.Failures)
	}
}

// A limit that did not fall with the particles would pass a seventh of these runs, whose means are 10 errors out.
func TestALargeFilterThatTrailsFails(t *testing.T) {
	w := walk{prior: 3, move: 0.015, sensor: 1, steps: 120, shift: 1.9}
	for i, f := range must(engine(t, w.model(), Options{Particles: 40_000}).Score(t.Context(), w.batch(16))).Failures {
		if f == nil {
			t.Errorf("run %d passes", i)
		}
	}
}
