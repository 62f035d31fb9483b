package mcmc

import "testing"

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
