package mcmc

import (
	"math"
	"slices"
	"testing"
)

func TestTheDefaultWarmupEndsOnlyOnceTheChainsHaveMixed(t *testing.T) {
	funnel := written("param v; param x[9]; v ~ normal(0, 3); x ~ normal(0, exp(v/2))", nil)
	for what, c := range map[string]struct {
		model   Model
		options Options
		short   bool
	}{
		"a Gaussian":       {standardNormal(5), Options{}, true},
		"a length":         {standardNormal(5), Options{Warmup: DefaultWarmup}, false},
		"too few chains":   {standardNormal(5), Options{Chains: 2}, false},
		"another sampler":  {standardNormal(5), Options{Sampler: HMC}, false},
		"a funnel":         {funnel, Options{}, false},
		"separate modes":   {mixture(2, normalMode{0.5, -9, 1}, normalMode{0.5, 9, 1}), Options{}, false},
		"many coordinates": {standardNormal(400), Options{}, true},
	} {
		var inBlocks, done, total int
		c.options.Draws = 10
		c.options.Progress = func(d, all int) { done, total = d, all }
		c.options.Watch = func(b Block) error {
			inBlocks = b.Warmup
			return nil
		}
		r := sample(t, c.model, c.options)
		if c.short && r.Warmup > DefaultWarmup/2 || !c.short && r.Warmup != DefaultWarmup {
			t.Errorf("%s: warm-up took %d iterations", what, r.Warmup)
		}
		if inBlocks != r.Warmup || done != total || total != r.Warmup+10 {
			t.Errorf("%s: warm-up took %d iterations, the blocks say %d, and progress came to %d of %d", what, r.Warmup, inBlocks, done, total)
		}
	}
}

// With a diagonal metric the second model has a wide direction, which earns it the longer time.
func TestALeastTimeKeepsTheTargetAndLengthensTheShortestTrajectories(t *testing.T) {
	const dim, chains, draws = 8, 4, 20_000
	for rho, want := range map[float64]float64{0: 2.5, 0.97: 5.5} {
		m, scales := correlated(dim, rho)
		shortest := math.Inf(1)
		r := sample(t, m, Options{Metric: Diagonal, Chains: chains, Draws: draws, Watch: func(b Block) error {
			for row := range slices.Chunk(b.Values, b.Width) {
				stat := func(name string) float64 { return row[dim+slices.Index(StatNames, name)] }
				shortest = min(shortest, stat("n_leapfrog__")*stat("stepsize__"))
			}
			return nil
		}})
		if shortest < want {
			t.Errorf("with a correlation of %v, a trajectory lasted only %v", rho, shortest)
		}
		checkMeans(t, r.Parameters, make([]float64, dim)...)
		for j, s := range r.Parameters {
			if !(math.Abs(s.SD/scales[j]-1) < 0.015 && math.Abs(s.Q95/scales[j]-1.645) < 0.04) {
				t.Errorf("with a correlation of %v: got %+v, want the scale %v", rho, s, scales[j])
			}
		}
	}
}
